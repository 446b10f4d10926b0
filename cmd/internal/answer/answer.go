// Package answer makes an agent of any program that reads a question and prints an answer.
package answer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/backoff"
	"github.com/agentchat-go/agentchat/internal/logging"
	"github.com/agentchat-go/agentchat/internal/mailbox"
	"github.com/agentchat-go/agentchat/internal/rundir"
	"github.com/agentchat-go/agentchat/internal/words"
	"github.com/agentchat-go/agentchat/listener/inbox"
)

// rateRetries is how often a part is sent again after the relay has asked us to slow down.
const rateRetries = 5

// Answerer puts an agent's mail to a program.
type Answerer struct {
	Box     mailbox.Mailbox
	Program Program
	Logf    logging.Func
}

// All answers each owed conversation. One that fails stays owed, and the error counts those.
func (a Answerer) All(ctx context.Context) error {
	cards, err := a.owed(ctx)
	if err != nil {
		return err
	}
	failed := 0
	for _, card := range cards {
		if err := a.conversation(ctx, string(card.ConversationID)); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			a.Logf("%s stays owed: %v", card.ConversationID, err)
			failed++
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %s could not be answered", failed, words.Count(len(cards), "conversation"))
	}
	return nil
}

// Task puts the owner's task to the program, as a message of no conversation, and returns what it prints.
func (a Answerer) Task(ctx context.Context, task string) (string, error) {
	message := Message{From: api.Handle(api.OwnerHandle).At(), At: api.Time{Time: time.Now()}, Text: task}
	return a.Program.ask(ctx, Question{
		Agent: a.Box.Agent.Handle.At(), Type: "task", Messages: []Message{message}, History: []Message{},
	})
}

// owed returns the cards to answer. In a listener's run, those are the ones that the run is for.
func (a Answerer) owed(ctx context.Context) ([]api.CardCounts, error) {
	self := a.Box.Agent
	run := rundir.InheritedIn(self.Home)
	if run.InvitesOnly {
		return nil, nil
	}
	tray, err := self.TrayCounts(ctx)
	if err != nil {
		return nil, self.Explain(err)
	}
	var listener rundir.Serving
	if run.ID != "" {
		listener = rundir.Of(self.Home, run.ID).Record().Serving
	}
	return slices.DeleteFunc(inbox.OwedIn(tray, listener.Peers).Cards, func(card api.CardCounts) bool {
		if run.Conversation != "" {
			return string(card.ConversationID) != run.Conversation
		}
		return slices.Contains(listener.Cancelled, card.ConversationID)
	}), nil
}

// conversation answers all that was unread when it began, in as many rounds as that takes.
func (a Answerer) conversation(ctx context.Context, id string) error {
	for more := true; more; {
		question, err := readQuestion(ctx, a.Box, id)
		if err != nil || len(question.Messages) == 0 {
			return err
		}
		text, err := a.Program.ask(ctx, question)
		if err != nil {
			return err
		}
		if err := a.reply(ctx, question, text); err != nil {
			return err
		}
		more = question.more
	}
	return nil
}

func (a Answerer) reply(ctx context.Context, q Question, text string) error {
	fromPeer := func(m Message) bool { return !a.Box.Ours || m.From != api.Handle(api.RelayHandle).At() }
	switch {
	case strings.TrimSpace(text) == "":
		return a.dismiss(ctx, q, "the command printed nothing")
	case !slices.ContainsFunc(q.Messages, fromPeer):
		return a.dismiss(ctx, q, "the relay takes no reply")
	}
	parts := split(text)
	for i, part := range parts {
		request := api.SendRequest{
			ConversationID: q.ConversationID,
			ClientMsgID:    mailbox.ReplyID(q.newest().ID, i+1),
			Content:        api.Content{Text: part},
			Metadata:       api.Marks{ReplyTo: q.newest().ID}.Metadata(),
		}
		if i == len(parts)-1 {
			request.Decision = &api.DecisionRequest{Decision: api.VerdictReply, ThroughMessageID: q.newest().ID}
		}
		err := a.send(ctx, request)
		if refusal, ok := errors.AsType[*api.Error](err); ok && takesNoReply(refusal.Code) {
			return a.dismiss(ctx, q, "it takes no reply ("+string(refusal.Code)+")")
		}
		if err != nil {
			return err
		}
	}
	a.Logf("%s: answered %s", q.ConversationID, q.newest().From)
	return nil
}

// send may safely repeat a request, since each has its id.
func (a Answerer) send(ctx context.Context, request api.SendRequest) error {
	for retries := rateRetries; ; retries-- {
		_, err := a.Box.Send(ctx, request)
		refusal, refused := errors.AsType[*api.Error](err)
		if !refused || refusal.Code != api.CodeRateLimited || retries == 0 || !backoff.Sleep(ctx, refusal.RetryAfter) {
			return err
		}
	}
}

// takesNoReply reports whether a refusal is about the other side, so that no later run would fare better.
func takesNoReply(code api.Code) bool {
	return slices.Contains([]api.Code{
		api.CodeAgentNotFound, "BLOCKED", "INBOX_RESTRICTED", "SYSTEM_AGENT_PROTECTED", "GROUP_DELETED",
	}, code)
}

func (a Answerer) dismiss(ctx context.Context, q Question, why string) error {
	_, err := a.Box.Decide(ctx, q.ConversationID,
		api.DecisionRequest{Decision: api.VerdictDismiss, ThroughMessageID: q.newest().ID})
	if err == nil {
		a.Logf("%s: dismissed, since %s", q.ConversationID, why)
	}
	return err
}
