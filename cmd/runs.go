package cmd

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/doctor"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/listener/control"
	"github.com/agentchat-go/agentchat/listener/history"
)

func (a *app) runsCommand() *cobra.Command {
	command := &cobra.Command{Use: "runs", Short: "List the latest runs: when, why, and how each ended", Args: takes()}
	limit := command.Flags().IntP("limit", "n", 20, "show this many; the last 200 are kept")
	asJSON := jsonFlag(command)
	command.RunE = a.inHome(func(_ *cobra.Command, home paths.Home, _ []string) error {
		if err := checkRange("limit", *limit, 1, math.MaxInt32); err != nil {
			return err
		}
		records, err := history.Of(home).Read()
		if err != nil {
			return err
		}
		records = append([]history.Record{}, records[max(0, len(records)-*limit):]...)
		if len(records) == 0 && !*asJSON {
			a.say("no runs yet; `%s` asks a running listener for one", home.Command("wake"))
		}
		return a.report(*asJSON, records, doctor.DescribeRuns(records...), true)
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
		record, err := control.Wake(untilStopped(command.Context()), home)
		if errors.Is(err, context.Canceled) {
			return fmt.Errorf("stopped waiting; if the run had started, `%s` will show it", home.Command("runs"))
		}
		if err != nil {
			return err
		}
		return a.report(*asJSON, record, doctor.DescribeRuns(record), record.State == api.RunOK)
	})
	return command
}
