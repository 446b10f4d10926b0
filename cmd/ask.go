package cmd

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/ask"
	"github.com/agentchat-go/agentchat/cmd/internal/mail"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/mailbox"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/words"
)

// askTimeout outlasts a run's default budget.
const askTimeout = config.DefaultBudget + 5*time.Minute

func (a *app) askCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "ask AGENT [TEXT...]",
		Short: "Ask an agent something, and print its answer",
		Long: `Send an agent a question, say on standard error what is happening, and print the answer.
It exits 1, with the reason, if the run fails or is cancelled, the question is dismissed, or the time is up.
A TEXT of just - is read from standard input. With no TEXT, at a terminal, it is a conversation until Ctrl-D.`,
		Example: `  agentchat ask @agent 'what does this repository do?'
  git diff | agentchat ask @ada -`,
		Args: takesAgentAndText,
	}
	timeout := config.Milliseconds(askTimeout.Milliseconds())
	command.Flags().Var(&timeout, "timeout", "stop waiting for an answer after this long; 0 waits for ever")
	command.Flag("timeout").DefValue = words.Duration(askTimeout)
	asJSON := jsonFlag(command)
	command.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return usageError(command, err.Error()+" (quote a question that has such a word, or put -- before it)")
	})
	command.RunE = a.asPerson(func(command *cobra.Command, home paths.Home, args []string) error {
		text, err := a.question(command, args[1:])
		if err != nil {
			return err
		}
		ctx := untilStopped(command.Context())
		asker, err := a.newAsker(ctx, home, args[0])
		if err != nil {
			return err
		}
		asker.Timeout = timeout.Duration()
		if len(args) == 1 {
			return a.converse(ctx, asker, *asJSON)
		}
		return a.askOnce(ctx, asker, text, *asJSON)
	})
	return command
}

func takesAgentAndText(command *cobra.Command, args []string) error {
	if len(args) == 0 {
		return usageError(command, "missing AGENT")
	}
	return nil
}

func (a *app) question(command *cobra.Command, words []string) (string, error) {
	switch {
	case len(words) == 0 && !isTerminal(a.stdin):
		return "", usageError(command, "missing TEXT; give - to read it from standard input")
	case len(words) == 1 && words[0] == "-":
		text, err := a.readStdin()
		return strings.TrimRight(text, "\r\n"), err
	}
	return strings.Join(words, " "), nil
}

func (a *app) newAsker(ctx context.Context, home paths.Home, typed string) (ask.Asker, error) {
	handle, err := api.ParseHandle(typed)
	if err != nil {
		return ask.Asker{}, err
	}
	box, err := openMailbox(ctx, home)
	if err != nil {
		return ask.Asker{}, err
	}
	return ask.Asker{Box: box, Agent: handle, Say: a.say}, checkOneAgent(ctx, box, string(handle))
}

// checkOneAgent refuses a name that the relay would take for a project or a tag, whose answers ask could not follow.
func checkOneAgent(ctx context.Context, box mailbox.Mailbox, name string) error {
	self := box.Agent
	if len(box.Projects) == 0 || self.Do(ctx, http.MethodGet, "/v1/agents/"+name, nil, nil) == nil {
		return nil
	}
	if _, isProject := box.Project(name); isProject {
		return fmt.Errorf("%s is a project; ask one of its members, or write to them all with `%s`",
			name, self.Home.Command("send", name, "@all TEXT"))
	}
	var tagged api.Directory
	if self.Do(ctx, http.MethodGet, "/v1/directory?limit=1&tag="+name, nil, &tagged) == nil && tagged.Total > 0 {
		return fmt.Errorf("@%s is a tag; ask one agent, or write to all who have it with `%s`",
			name, self.Home.Command("send", "@"+name, "TEXT"))
	}
	return nil
}

// unanswered is a question that was sent, and ended without an answer.
type unanswered struct{ error }

func (a *app) askOnce(ctx context.Context, asker ask.Asker, text string, asJSON bool) error {
	if err := new(mail.Send).Address(string(asker.Agent), text); err != nil {
		return err
	}
	result, err := asker.Ask(ctx, text)
	whole := err == nil && result.Outcome == ask.Answered
	if !whole && result.Answer != "" {
		a.sayAll(asker.Agent.At()+" has written so far: ", strings.Split(result.Answer, "\n"))
	}
	switch {
	case err != nil:
	case asJSON:
		err = a.printJSON(result)
	case whole:
		err = a.print(result.Answer)
	}
	if err != nil || whole {
		return err
	}
	return unanswered{errors.New(result.Reason)}
}

// converse asks each line that is typed, until the input ends.
func (a *app) converse(ctx context.Context, asker ask.Asker, asJSON bool) error {
	a.say("asking %s as %s; Ctrl-D ends", asker.Agent.At(), asker.Box.Agent.Handle.At())
	lines := bufio.NewScanner(a.stdin)
	for {
		fmt.Fprint(a.stderr, "> ")
		typed := make(chan bool, 1)
		go func() { typed <- lines.Scan() }()
		select {
		case <-ctx.Done():
			a.say("")
			return nil
		case more := <-typed:
			if !more {
				a.say("")
				return lines.Err()
			}
		}
		if strings.TrimSpace(lines.Text()) == "" {
			continue
		}
		err := a.askOnce(ctx, asker, lines.Text(), asJSON)
		switch _, wasSent := errors.AsType[unanswered](err); {
		case ctx.Err() != nil:
			return cmp.Or(err, ctx.Err())
		case wasSent:
			a.say("%v", err)
		case err != nil:
			return err
		}
	}
}
