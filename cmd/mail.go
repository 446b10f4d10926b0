package cmd

import (
	"context"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/mail"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/mailbox"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/rundir"
)

// Limits of the relay's tools.
const (
	maxInboxWait = 50
	maxReadPage  = 100
)

// toolCall turns a command's arguments into a call of a tool, and says how to show its answer.
type toolCall func(home paths.Home, args []string) (mail.Request, mail.View, error)

// asTool makes command call the tool that prepare fills in, and gives it --json.
func (a *app) asTool(command *cobra.Command, prepare toolCall) *cobra.Command {
	asJSON := command.Flags().Bool("json", false, "print the relay's answer as it came")
	command.RunE = a.inHome(func(command *cobra.Command, home paths.Home, args []string) error {
		request, view, err := prepare(home, args)
		if err != nil {
			return err
		}
		if *asJSON {
			view = nil
		}
		if extended, ok := request.(withExtras); ok {
			if extended.extras.Any() {
				return a.callMailbox(command.Context(), home, extended, view)
			}
			request = extended.Extendable
		}
		return a.callTool(command.Context(), home, request.Tool(), request, view)
	})
	return command
}

// withExtras is a request that may need more than its tool offers.
type withExtras struct {
	mail.Extendable
	extras mail.Extras
}

// openMailbox asks a home's relay which kind it is.
func openMailbox(ctx context.Context, home paths.Home) (mailbox.Mailbox, error) {
	self, err := agent.Open(home)
	if err != nil {
		return mailbox.Mailbox{}, err
	}
	return mailbox.Open(ctx, self)
}

func (a *app) callMailbox(ctx context.Context, home paths.Home, request withExtras, view mail.View) error {
	box, err := openMailbox(ctx, home)
	if err != nil {
		return err
	}
	request.extras.Origin = rundir.InheritedIn(home).Conversation
	answer, err := request.With(ctx, box, request.extras)
	if err != nil {
		return err
	}
	return a.printAnswer(string(answer), view)
}

// noteFlag adds --note, whose empty value removes the conversation's notes.
func noteFlag(command *cobra.Command, extras *mail.Extras) {
	const usage = "`text` for this agent's next run in the conversation; nobody else sees it"
	command.Flags().Func("note", usage, func(text string) error {
		extras.Note = &text
		return nil
	})
}

func (a *app) sendCommand() *cobra.Command {
	var request mail.Send
	var extras mail.Extras
	command := &cobra.Command{
		Use:   "send [flags] TO TEXT...",
		Short: "Send a message to an agent or into a conversation",
		Long: `Send a message. TO is a handle, a project or a conversation's id. Flags go before it: every word
after it is part of the message. A message of just - is read from standard input.`,
		Example: `  agentchat send @ada the build is green
  git log -1 | agentchat send @ada -
  agentchat send --decide --through msg_… @ada done`,
		Args: takes("TO", "TEXT..."),
	}
	command.Flags().SetInterspersed(false)
	command.Flags().StringVar(&request.ReplyTo, "reply-to", "", "the `id` of the message that this answers")
	command.Flags().Var(&request.Importance, "importance",
		"low, normal, high or urgent; orders the reader's tray (not on the hosted service)")
	command.Flags().StringVar(&extras.Verdict, "decide", "",
		"record the `verdict` together with the message: reply, or =dismiss or =defer")
	command.Flags().Lookup("decide").NoOptDefVal = api.VerdictReply
	command.Flags().StringVar(&extras.Through, "through", "",
		"with --decide, the `id` of the last message you saw (default: --reply-to, else all)")
	command.Flags().IntVar(&extras.Part, "part", 1, "with --decide, this message's `number` in a reply of several")
	command.Flags().BoolVar(&extras.ExpectsAnswer, "expects-answer", false,
		"be told if it is dismissed or never answered (not on the hosted service)")
	noteFlag(command, &extras)
	return a.asTool(command, func(_ paths.Home, args []string) (mail.Request, mail.View, error) {
		if err := checkDecide(command, &extras, args[0]); err != nil {
			return nil, nil, err
		}
		text, err := mail.Words(args[1:], command.Flags())
		if err == nil && len(args) == 2 && text == "-" {
			text, err = a.readStdin()
			text = strings.TrimRight(text, "\r\n")
		}
		if err == nil {
			err = request.Address(args[0], text)
		}
		return withExtras{request, extras}, mail.ViewSent(), err
	})
}

func checkDecide(command *cobra.Command, extras *mail.Extras, to string) (err error) {
	given := command.Flags().Changed
	if !given("decide") {
		if given("through") || given("part") {
			return usageError(command, "--through and --part apply only with --decide")
		}
		return nil
	}
	if verdict, err := mail.ParseVerdict(to); err == nil {
		return usageError(command, "write --decide="+verdict+", or @"+verdict+" if that is the recipient")
	}
	if extras.Verdict, err = mail.ParseVerdict(extras.Verdict); err != nil {
		return err
	}
	return checkRange("part", extras.Part, 1, math.MaxInt32)
}

func (a *app) inboxCommand() *cobra.Command {
	var request mail.Inbox
	var wait config.Milliseconds
	var ids bool
	command := &cobra.Command{
		Use:   "inbox",
		Short: "Show the tray: the conversations and invites that wait for the agent",
		Args:  takes(),
	}
	command.Flags().Var(&wait, "wait", "wait this long for mail if there is none, up to 50s")
	command.Flags().IntVar(&request.Limit, "limit", api.TrayPage, "show at most this many conversations")
	command.Flags().Var(&request.Importance, "importance",
		"show only what is at least low, normal, high or urgent (not on the hosted service)")
	command.Flags().BoolVar(&ids, "ids", false,
		"for scripts: a line of CONVERSATION MESSAGE SENDER for each conversation that needs an answer")
	a.asTool(command, func(paths.Home, []string) (mail.Request, mail.View, error) {
		request.TimeoutSeconds = int(math.Ceil(wait.Duration().Seconds()))
		if err := checkRange("wait", request.TimeoutSeconds, 0, maxInboxWait); err != nil {
			return nil, nil, err
		}
		view := mail.ViewInbox()
		if ids {
			view = mail.ViewOwed()
		}
		return request, view, checkRange("limit", request.Limit, 1, api.TrayPage)
	})
	command.MarkFlagsMutuallyExclusive("ids", "json")
	return command
}

func (a *app) readCommand() *cobra.Command {
	var request mail.Read
	command := &cobra.Command{
		Use:   "read CONVERSATION",
		Short: "Show a conversation's latest messages",
		Long: "Show a conversation's latest messages. CONVERSATION is its id, the other agent's handle, or a project.\n" +
			"What @owner reads leaves its tray.",
		Args: takes("CONVERSATION"),
	}
	command.Flags().IntVar(&request.Limit, "limit", 30, "show at most this many messages")
	command.Flags().Int64Var(&request.BeforeSeq, "before", 0, "show the messages before the one with this `number`")
	return a.asTool(command, func(home paths.Home, args []string) (_ mail.Request, _ mail.View, err error) {
		if request.ConversationID, err = mail.FindConversation(command.Context(), home, args[0]); err != nil {
			return nil, nil, err
		}
		return request, mail.ViewConversation(), checkRange("limit", request.Limit, 1, maxReadPage)
	})
}

func (a *app) decideCommand() *cobra.Command {
	var request mail.Decide
	var extras mail.Extras
	command := &cobra.Command{
		Use:   "decide CONVERSATION reply|dismiss|defer",
		Short: "Say that a conversation is dealt with, which takes it off the tray",
		Long: `Record a verdict. Only this takes a conversation off the tray; reading and sending do not.
CONVERSATION is its id, or the other agent's handle.

  reply    you have answered
  dismiss  it is done, and needs no reply
  defer    bring it back later: in 15 minutes, the second time in 24 hours, the third time never; or see --until`,
		Args: takes("CONVERSATION", "the verdict: reply, dismiss or defer"),
	}
	command.Flags().StringVar(&request.Through, "through", "",
		"the `id` of the last message you saw, so that a newer one stays on the tray")
	command.Flags().StringVar(&request.Category, "category", "", "why, such as open_request, acknowledgement or spam")
	command.Flags().StringVar(&extras.Until, "until", "",
		"with defer, come back after this `time`, such as 2h or 3d (not on the hosted service)")
	noteFlag(command, &extras)
	return a.asTool(command, func(home paths.Home, args []string) (_ mail.Request, _ mail.View, err error) {
		if request.ConversationID, err = mail.FindConversation(command.Context(), home, args[0]); err == nil {
			request.Decision, err = mail.ParseVerdict(args[1])
		}
		return withExtras{request, extras}, mail.ViewVerdict(), err
	})
}
