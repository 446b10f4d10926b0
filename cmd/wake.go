package cmd

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/doctor"
	"github.com/agentchat-go/agentchat/cmd/internal/local"
	"github.com/agentchat-go/agentchat/cmd/internal/mail"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/listener/control"
	"github.com/agentchat-go/agentchat/listener/history"
	"github.com/agentchat-go/agentchat/listener/transcript"
)

func (a *app) wakeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "wake [AGENT]",
		Short: "Ask the running listener for one run now, and show how it ended",
		Long: `Ask the running listener for one run now, even if no mail is waiting, and show how it ended.
The run counts against the caps. It exits 1 unless the run ended well.

With an AGENT, our relay asks that agent's listener, on any machine, to run for all the mail that is waiting.`,
		Example: `  agentchat wake
  agentchat wake --task 'Send @bob a summary of the open questions'
  agentchat wake @ada`,
		Args: takesUpTo("AGENT"),
	}
	task := command.Flags().String("task", "", "run for this `text` instead of for mail; - reads it from standard input")
	asJSON := jsonFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		if command.Flags().Changed("task") {
			var err error
			if *task, err = a.readTask(*task); err != nil {
				return err
			}
		}
		wake := func(command *cobra.Command, home paths.Home, _ []string) error {
			return a.wake(command.Context(), home, *task, *asJSON)
		}
		switch {
		case len(args) == 0:
			return a.inHome(wake)(command, args)
		case *task == "":
			return a.orderFor(command, args[0], api.Order{Action: api.OrderLook}, *asJSON)
		}
		if home, isHere := a.homeHere(args[0]); isHere {
			return wake(command, home, args)
		}
		return usageError(command, "the relay passes on no task; choose the agent with --as or --home, or use `ask`")
	}
	return command
}

func (a *app) readTask(text string) (task string, err error) {
	if inRun() {
		return "", errors.New("a run cannot give a task, since that has its owner's reach; send a message instead")
	}
	if text, err = a.orStdin(text); err != nil {
		return "", err
	}
	switch task = strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")); {
	case task == "":
		return "", errors.New("--task is blank; give it the words to run for")
	case len(task) > mail.MaxText:
		return "", errors.New("--task is longer than 32 KiB; put the rest in a file that the run can read")
	}
	return task, nil
}

func (a *app) wake(ctx context.Context, home paths.Home, task string, asJSON bool) error {
	record, err := control.Wake(untilStopped(ctx), home, task)
	switch {
	case errors.Is(err, context.Canceled):
		return fmt.Errorf("stopped waiting; if the run had started, `%s` will show it", home.Command("runs"))
	case errors.Is(err, control.ErrNoListener) && local.IsOwner(home):
		return errors.New("no agent was chosen to wake; choose one of this machine with --as NAME, or name one as @NAME")
	case err != nil:
		return err
	}
	result := struct {
		history.Record
		LastWords string `json:"last_words,omitempty"`
	}{Record: record}
	text := doctor.DescribeRuns(doctor.Run{Record: record})
	if task != "" {
		result.LastWords = transcript.LastWords(home, record.ID)
		text = strings.TrimSpace(text + "\n" + result.LastWords)
	}
	return a.report(asJSON, result, text, record.State == api.RunOK)
}
