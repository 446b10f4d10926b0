package cmd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/leaf/eventlog"
	"github.com/agentchat-go/agentchat/internal/leaf/paths"
	"github.com/agentchat-go/agentchat/internal/leaf/settings"
	"github.com/agentchat-go/agentchat/listener"
)

func (a *app) runsCommand() *cobra.Command {
	command := &cobra.Command{Use: "runs", Short: "List the latest runs: when, why, and how each ended", Args: takes()}
	limit := command.Flags().IntP("limit", "n", 20, "show this many; the last 200 are kept")
	asJSON := jsonFlag(command)
	command.RunE = a.inHome(func(_ *cobra.Command, home paths.Home, _ []string) error {
		if err := checkRange("limit", *limit, 1, math.MaxInt32); err != nil {
			return err
		}
		records, err := listener.History(home)
		if err != nil {
			return err
		}
		records = append([]listener.Record{}, records[max(0, len(records)-*limit):]...)
		if len(records) == 0 && !*asJSON {
			a.say("no runs yet; `%s` asks a running listener for one", home.Command("wake"))
		}
		return a.report(*asJSON, records, describeRuns(records...), true)
	})
	return command
}

func describeRuns(records ...listener.Record) string {
	var text strings.Builder
	for _, r := range records {
		fmt.Fprintf(&text, "%s  %s  %s, woken by %s", r.StartedAt.Local().Format(time.DateTime), r.ShortID(), r.Ending(), r.Why())
		if r.ConversationID != "" {
			fmt.Fprintf(&text, ", for %s", r.ConversationID)
		}
		if r.Usage != nil {
			fmt.Fprintf(&text, "; %d tokens in, %d cached, %d out", r.Usage.InputTokens, r.Usage.CachedTokens, r.Usage.OutputTokens)
		}
		if r.Usage != nil && r.Usage.CostUSD != nil {
			fmt.Fprintf(&text, ", $%.4f", *r.Usage.CostUSD)
		}
		text.WriteString("\n")
		if r.Stderr != "" {
			text.WriteString("    " + strings.ReplaceAll(r.Stderr, "\n", "\n    ") + "\n")
		}
	}
	return text.String()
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
		record, err := listener.RequestRun(untilStopped(command.Context()), home)
		if errors.Is(err, context.Canceled) {
			return fmt.Errorf("stopped waiting; if the run had started, `%s` will show it", home.Command("runs"))
		}
		if err != nil {
			return err
		}
		return a.report(*asJSON, record, describeRuns(record), record.State == listener.OK)
	})
	return command
}

// printLine prints one item of a stream: as a line of JSON, or as text.
func (a *app) printLine(asJSON bool, value any, text string) error {
	if !asJSON {
		return a.print(text + "\n")
	}
	line, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return a.print(string(line))
}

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
		if errors.Is(err, fs.ErrNotExist) {
			a.say("no listener has logged anything in %s; `%s` checks why", home, home.Command("doctor"))
			return nil
		}
		return err
	})
	return command
}

func (a *app) watchCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "watch",
		Short: "Show the agent's frames and the runs they would start, without content",
		Long:  "Show the agent's frames and the runs they would start. It shows no content, runs nothing and\nacknowledges nothing, so it is safe beside a listener.",
		Args:  takes(),
	}
	var limit settings.Milliseconds
	command.Flags().Var(&limit, "for", "stop after this long")
	asJSON := jsonFlag(command)
	command.RunE = a.inHome(func(command *cobra.Command, home paths.Home, _ []string) error {
		agent, err := listener.OpenAgent(home)
		if err != nil {
			return err
		}
		ctx, stop := context.WithCancel(untilStopped(command.Context()))
		defer stop()
		if command.Flags().Changed("for") {
			time.AfterFunc(limit.Duration(), stop)
		}
		var from []api.Handle
		if status, _ := listener.Inspect(home); status != nil {
			from = status.From
		}
		return listener.Watch(ctx, agent, from, func(seen listener.Sighting) {
			if a.printLine(*asJSON, seen, seen.At.Format("15:04:05.000  ")+seen.String()) != nil {
				stop()
			}
		})
	})
	return command
}
