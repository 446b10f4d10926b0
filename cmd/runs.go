package cmd

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/doctor"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/mailbox"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/listener/control"
	"github.com/agentchat-go/agentchat/listener/history"
)

func (a *app) runsCommand() *cobra.Command {
	command := &cobra.Command{Use: "runs", Short: "List the latest runs: when, why, and how each ended", Args: takes()}
	limit := command.Flags().IntP("limit", "n", 20, "show this many; the last 200 are kept")
	asJSON := jsonFlag(command)
	command.RunE = a.inHome(func(command *cobra.Command, home paths.Home, _ []string) error {
		if err := checkRange("limit", *limit, 1, math.MaxInt32); err != nil {
			return err
		}
		records, err := history.Of(home).Read()
		if err != nil {
			return err
		}
		runs := doctor.WithChains(command.Context(), home, records[max(0, len(records)-*limit):])
		if len(runs) == 0 && !*asJSON {
			a.say("no runs yet; `%s` asks a running listener for one", home.Command("wake"))
		}
		return a.report(*asJSON, runs, doctor.DescribeRuns(runs...), true)
	})
	command.AddCommand(a.continueCommand())
	return command
}

func (a *app) continueCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "continue CHAIN",
		Short: "Let a chain of runs go on, after the relay has held it",
		Long: `Let a chain of runs go on. Our relay holds one that has had many runs with no ticket finished and no commit made.
Its stored messages then wake their recipients, and the count starts again.
Run this as @owner, or in the home of any agent that has had a run in the chain.`,
		Args: takes("CHAIN"),
	}
	asJSON := jsonFlag(command)
	command.RunE = a.inHome(func(command *cobra.Command, home paths.Home, args []string) error {
		id := strings.Trim(args[0], " :.,")
		if !api.ValidID(id) {
			return fmt.Errorf("%.40q is not a chain's id; `%s` shows them", args[0], home.Command("runs"))
		}
		self, err := agent.Open(home)
		if err != nil {
			return err
		}
		if box, err := mailbox.Open(command.Context(), self); err != nil {
			return err
		} else if !box.Ours {
			return fmt.Errorf("%s follows no chains; that needs a relay started with `agentchat relay serve`", self.Base())
		}
		chain, err := self.ContinueChain(command.Context(), id)
		if err != nil {
			return self.Explain(err)
		}
		text := "it was not held; its count of runs starts again: "
		if chain.Held {
			text, chain.Held = "released ", false
		}
		return a.report(*asJSON, chain, text+doctor.DescribeChain(chain)+"\n", true)
	})
	return command
}

func (a *app) wakeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "wake",
		Short: "Ask the running listener for one run now, and show how it ended",
		Long:  "Ask the running listener for one run now, even if nothing is owed, and show how it ended.\nThe run counts against the caps. It exits 1 unless the run ended well.",
		Args:  takes(),
	}
	asJSON := jsonFlag(command)
	command.RunE = a.inHome(func(command *cobra.Command, home paths.Home, _ []string) error {
		record, err := control.Wake(untilStopped(command.Context()), home, "")
		if errors.Is(err, context.Canceled) {
			return fmt.Errorf("stopped waiting; if the run had started, `%s` will show it", home.Command("runs"))
		}
		if err != nil {
			return err
		}
		return a.report(*asJSON, record, doctor.DescribeRuns(doctor.Run{Record: record}), record.State == api.RunOK)
	})
	return command
}
