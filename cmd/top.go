package cmd

import (
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/top"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/schedule"
	"github.com/agentchat-go/agentchat/relay"
)

func (a *app) topCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "top",
		Short: "Watch and steer agents, runs, mail, locks, tickets and approvals, live",
		Long: `Watch and steer agents, runs, mail, locks, tickets and approvals, live.
It shows what the home's agent may see. @owner sees the whole relay. Press ? for its keys.`,
		Example: `  agentchat top --all
  agentchat top --json | jq .totals`,
		Args: takes(),
	}
	all := command.Flags().BoolP("all", "a", false, "show the whole of this machine's relay, as @owner")
	command.Flags().String("data", "", "the relay's `folder`, which implies --all (default $AGENTCHAT_RELAY_DATA, else ~/.agentchat-relay)")
	asJSON := command.Flags().Bool("json", false, "print one snapshot as JSON")

	show := func(source top.Source, data string) error {
		if *asJSON {
			overview, err := source.Overview(command.Context(), api.OverviewQuery{Zone: schedule.LocalZone(time.Now())})
			if err != nil {
				return err
			}
			return a.printJSON(overview)
		}
		if !isTerminal(a.stdin) || !isTerminal(a.stdout) {
			return errors.New("top needs a terminal; add --json for one snapshot")
		}
		return top.Run(untilStopped(command.Context()), source, data, a.stdin, a.stdout)
	}
	asOperator := a.inData(func(_ *cobra.Command, data string, _ []string) error {
		return show(relay.NewOperator(data), paths.UnusualRelayData(data))
	})
	asAgent := a.inHome(func(_ *cobra.Command, home paths.Home, _ []string) error {
		agent, err := agent.Open(home)
		if err != nil {
			return err
		}
		return show(top.AsAgent(agent), "")
	})
	command.RunE = func(command *cobra.Command, args []string) error {
		if *all || command.Flags().Changed("data") {
			return asOperator(command, args)
		}
		return asAgent(command, args)
	}
	return command
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
