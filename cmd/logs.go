package cmd

import (
	"errors"
	"io/fs"
	"math"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/cmd/internal/eventlog"
	"github.com/agentchat-go/agentchat/cmd/internal/local"
	"github.com/agentchat-go/agentchat/internal/paths"
)

func (a *app) logsCommand() *cobra.Command {
	command := &cobra.Command{Use: "logs", Short: "Show the listener's log", Args: takes()}
	follow := command.Flags().BoolP("follow", "f", false, "keep showing new lines")
	lines := command.Flags().IntP("lines", "n", 50, "start this many lines from the end")
	asJSON := jsonFlag(command)
	command.RunE = a.inHome(func(command *cobra.Command, home paths.Home, _ []string) error {
		if err := checkRange("lines", *lines, 0, math.MaxInt32); err != nil {
			return err
		}
		err := eventlog.Tail(untilStopped(command.Context()), home.Log(), *lines, *follow, func(line string) error {
			return a.printLine(*asJSON, eventlog.Parse(line), line)
		})
		switch {
		case !errors.Is(err, fs.ErrNotExist):
			return err
		case local.IsOwner(home):
			a.say("@owner has no log; `%s` shows an agent's, and `%s` names a team's",
				paths.Command("--as", "NAME", "logs"), paths.Command("team", "status"))
		default:
			a.say("no listener has logged anything in %s; `%s` checks why", home, home.Command("doctor"))
		}
		return nil
	})
	return command
}
