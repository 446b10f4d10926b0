package cmd

import (
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/doctor"
	"github.com/agentchat-go/agentchat/internal/paths"
)

func (a *app) runsCommand() *cobra.Command {
	command := &cobra.Command{Use: "runs", Short: "List the latest runs: when, why, and how each ended", Args: takes()}
	limit := command.Flags().IntP("limit", "n", 20, "show this many; the last 200 are kept")
	asJSON := jsonFlag(command)
	command.RunE = a.inHome(func(command *cobra.Command, home paths.Home, _ []string) error {
		if err := checkRange("limit", *limit, 1, math.MaxInt32); err != nil {
			return err
		}
		runs, err := doctor.LatestRuns(command.Context(), a.homesOfRuns(home, ""), *limit)
		if err != nil {
			return err
		}
		if len(runs) == 0 && !*asJSON {
			a.say("%s", noRunsYet(home))
		}
		return a.report(*asJSON, runs, doctor.DescribeRuns(runs...), true)
	})
	command.AddCommand(a.showRunCommand(), a.cancelCommand(), a.continueCommand())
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
		box, err := openMailbox(command.Context(), home)
		if err != nil {
			return err
		}
		self := box.Agent
		if !box.Ours {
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
