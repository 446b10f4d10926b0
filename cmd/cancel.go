package cmd

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/doctor"
	"github.com/agentchat-go/agentchat/cmd/internal/local"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/listener/control"
)

func (a *app) cancelCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "cancel [@AGENT] [ID]",
		Short: "End a run and all its processes",
		Long: `End a run and all its processes. Its conversation then waits for a new message, or for "agentchat wake".
The start of the run's id is enough, and is needed only if several are in flight.

With an @AGENT, or as @owner, our relay passes this on to a listener on any machine.`,
		Args: takesUpTo("@AGENT", "ID"),
	}
	asJSON := jsonFlag(command)
	command.RunE = a.inHome(func(command *cobra.Command, home paths.Home, args []string) error {
		var name, id string
		if len(args) == 2 || len(args) == 1 && namesAgent(args[0]) {
			name, args = args[0], args[1:]
		}
		if len(args) > 0 {
			// An empty variable must not cancel whichever run there is.
			if id = runID(args[0]); !api.ValidID(id) {
				return fmt.Errorf("%.40q is not a run's id; `%s` shows them", args[0], home.Command("status"))
			}
		}
		order := api.Order{Action: api.OrderCancel, Run: api.ID(id)}
		if name != "" {
			return a.orderFor(command, name, order, *asJSON)
		}
		if found, err := a.findRun(home, id); id != "" && err == nil && found.State == "" {
			home = found.home
		}
		record, err := control.Cancel(command.Context(), home, id)
		switch {
		case errors.Is(err, control.ErrNoListener) && local.IsOwner(home):
			return a.order(command, home, order, *asJSON)
		case errors.Is(err, control.ErrNoListener):
			return fmt.Errorf("%w, so no run is in flight; name another agent as @NAME", err)
		case err != nil:
			return err
		}
		return a.report(*asJSON, record, doctor.DescribeRuns(doctor.Run{Record: record}), true)
	})
	return command
}

// namesAgent tells a handle from the start of a run's id. A word such as ada could be either.
func namesAgent(word string) bool {
	handle, err := api.ParseHandle(word)
	_, isHere := local.HomeOf(handle)
	return strings.HasPrefix(word, "@") || err == nil && (isHere || strings.Trim(string(handle), "0123456789abcdef-") != "")
}
