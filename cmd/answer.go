package cmd

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/cmd/internal/answer"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/rundir"
)

func (a *app) answerCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "answer [flags] -- COMMAND...",
		Short: "Answer the waiting mail with a program that reads a question and prints an answer",
		Long: `Answer the waiting mail with a program. For each conversation, COMMAND gets the unread messages on its
standard input, and what it prints is sent as the reply. If it prints nothing, the conversation is dismissed.
If it fails, the conversation stays on the tray, the others are still answered, and this exits 1.`,
		Example: `  agentchat listen --run 'agentchat answer -- ./bot'
  agentchat answer --json -- python3 bot.py`,
		Args: takes("COMMAND..."),
	}
	flags := command.Flags()
	flags.SetInterspersed(false)
	asJSON := flags.Bool("json", false, "give the command JSON, with senders and history, rather than only the text")
	var timeout config.Milliseconds
	flags.Var(&timeout, "timeout", "count the command as failed after this long for one conversation")
	command.RunE = a.inHome(func(command *cobra.Command, home paths.Home, args []string) error {
		if _, err := exec.LookPath(args[0]); errors.Is(err, fs.ErrPermission) {
			return fmt.Errorf("cannot run the command: %w; make it executable with `chmod +x`", err)
		} else if err != nil {
			return fmt.Errorf("cannot run the command: %w; give the program and each argument as a word of its own", err)
		}
		ctx := untilStopped(command.Context())
		box, err := openMailbox(ctx, home)
		if err != nil {
			return err
		}
		program := answer.Program{Argv: args, JSON: *asJSON, Timeout: timeout.Duration(), Stderr: a.stderr}
		answerer := answer.Answerer{Box: box, Program: program, Logf: a.say}
		if rundir.InheritedIn(home).Task {
			return a.answerTask(ctx, answerer)
		}
		return answerer.All(ctx)
	})
	return command
}

// answerTask is answer in a run of `wake --task`, which has the task on its standard input.
func (a *app) answerTask(ctx context.Context, answerer answer.Answerer) error {
	task, err := a.readStdin()
	if err != nil {
		return err
	}
	text, err := answerer.Task(ctx, strings.TrimSpace(task))
	if err != nil || text == "" {
		return err
	}
	return a.print(text)
}
