package cmd

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/listener/history"
	"github.com/agentchat-go/agentchat/listener/transcript"
)

func (a *app) showRunCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "show [ID]",
		Short: "Tell the story of a run: what it said, tried, sent and changed",
		Long: `Tell the story of a run: why it woke, what the model said, each tool call with a short result, what was
denied, the messages sent, the files changed, and what it cost.

ID is the start of a run's id. Without it, the run is the one that started last: for @owner, of any agent
on this machine.`,
		Example: `  agentchat runs show
  agentchat runs show 5ea1ff2a --follow`,
		Args: takesUpTo("ID"),
	}
	follow := command.Flags().BoolP("follow", "f", false, "go on showing a run in flight until it ends")
	asJSON := command.Flags().Bool("json", false, "print each event as a line of JSON")
	command.RunE = a.inHome(func(command *cobra.Command, home paths.Home, args []string) error {
		found, err := a.findRun(home, runID(append(args, "")[0]))
		if err != nil {
			return err
		}
		home, record := found.home, found.Record
		show := func(entry transcript.Entry) error { return a.printLine(*asJSON, entry, entry.String()) }
		if !*follow {
			return a.showSoFar(home, record, show)
		}
		if err := transcript.Follow(untilStopped(command.Context()), home, record, show); !errors.Is(err, context.Canceled) {
			return err
		}
		return nil
	})
	return command
}

func (a *app) showSoFar(home paths.Home, record history.Record, show func(transcript.Entry) error) error {
	entries, err := transcript.Read(home, record)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := show(entry); err != nil {
			return err
		}
	}
	if entries[len(entries)-1].Kind != transcript.Ended {
		a.say("the run is in flight; `%s` follows it", home.Command("runs", "show", record.ShortID(), "--follow"))
	}
	return nil
}
