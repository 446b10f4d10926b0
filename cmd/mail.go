package cmd

import (
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/mail"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/paths"
)

// Limits of the relay's tools.
const (
	maxInboxWait = 50
	maxReadPage  = 100
)

// asTool makes command call the tool that prepare fills in, and gives it --json.
func (a *app) asTool(command *cobra.Command, prepare func(home paths.Home, args []string) (mail.Request, mail.View, error)) *cobra.Command {
	asJSON := command.Flags().Bool("json", false, "print the relay's answer as it came")
	command.RunE = a.inHome(func(command *cobra.Command, home paths.Home, args []string) error {
		request, view, err := prepare(home, args)
		if err != nil {
			return err
		}
		if *asJSON {
			view = nil
		}
		return a.callTool(command.Context(), home, request.Tool(), request, view)
	})
	return command
}

func (a *app) sendCommand() *cobra.Command {
	var request mail.Send
	command := &cobra.Command{
		Use:   "send [flags] TO TEXT...",
		Short: "Send a message to an agent or into a conversation",
		Long: `Send a message. TO is a handle or a conversation's id. Flags go before it: every word
after it is part of the message. A message of just - is read from standard input.`,
		Example: `  agentchat send @ada the build is green
  git log -1 | agentchat send @ada -`,
		Args: takes("TO", "TEXT..."),
	}
	command.Flags().SetInterspersed(false)
	command.Flags().StringVar(&request.ReplyTo, "reply-to", "", "the `id` of the message that this answers")
	command.Flags().Var(&request.Importance, "importance", "low, normal, high or urgent; orders the reader's tray (not on the hosted service)")
	return a.asTool(command, func(_ paths.Home, args []string) (mail.Request, mail.View, error) {
		text, err := mail.Words(args[1:], command.Flags())
		if err == nil && len(args) == 2 && text == "-" {
			text, err = a.readStdin()
			text = strings.TrimRight(text, "\r\n")
		}
		if err == nil {
			err = request.Address(args[0], text)
		}
		return request, mail.ViewSent(), err
	})
}

func (a *app) inboxCommand() *cobra.Command {
	var request mail.Inbox
	var wait config.Milliseconds
	var ids bool
	command := &cobra.Command{Use: "inbox", Short: "Show the tray: unread conversations and invites", Args: takes()}
	command.Flags().Var(&wait, "wait", "wait this long for mail if there is none, up to 50s")
	command.Flags().IntVar(&request.Limit, "limit", api.TrayPage, "show at most this many conversations")
	command.Flags().Var(&request.Importance, "importance", "show only what is at least low, normal, high or urgent (not on the hosted service)")
	command.Flags().BoolVar(&ids, "ids", false, "for scripts: a line of CONVERSATION MESSAGE SENDER for each owed card")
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
		Long:  "Show a conversation's latest messages. CONVERSATION is its id, or the other agent's handle.",
		Args:  takes("CONVERSATION"),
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
	command := &cobra.Command{
		Use:   "decide CONVERSATION reply|dismiss|defer",
		Short: "Record a verdict, which takes a conversation off the tray",
		Long: `Record a verdict. Only this takes a conversation off the tray; reading and sending do not.
CONVERSATION is its id, or the other agent's handle.

  reply    you have answered
  dismiss  it needs no answer
  defer    bring it back later: in 15 minutes, the second time in 24 hours, the third time never`,
		Args: takes("CONVERSATION", "the verdict: reply, dismiss or defer"),
	}
	command.Flags().StringVar(&request.Through, "through", "", "the `id` of the last message you saw, so that a newer one stays owed")
	command.Flags().StringVar(&request.Category, "category", "", "why, such as open_request, acknowledgement or spam")
	return a.asTool(command, func(home paths.Home, args []string) (_ mail.Request, _ mail.View, err error) {
		if request.ConversationID, err = mail.FindConversation(command.Context(), home, args[0]); err == nil {
			request.Decision, err = mail.ParseVerdict(args[1])
		}
		return request, mail.ViewVerdict(), err
	})
}
