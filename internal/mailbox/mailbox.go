// Package mailbox reads, answers and decides an agent's mail in the same way on any relay.
// Our relay stores a reply, its verdict and a note together. For the hosted service, this package makes up for that.
package mailbox

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/agent"
)

// Mailbox is an agent, with what its relay could do when it was opened.
type Mailbox struct {
	Agent agent.Agent
	// Ours says that the relay is one of ours, on which @owner and @relay are who they seem.
	Ours     bool
	Projects []api.Project
}

// Open asks the relay for the agent's projects, which also tells what kind it is.
func Open(ctx context.Context, a agent.Agent) (Mailbox, error) {
	projects, err := a.Projects(ctx)
	if errors.Is(err, api.ErrNoProjects) {
		return Mailbox{Agent: a}, nil
	}
	return Mailbox{Agent: a, Ours: true, Projects: projects}, a.Explain(err)
}

// Project finds one of the agent's projects by its name or its id.
func (m Mailbox) Project(nameOrID string) (api.Project, bool) {
	i := slices.IndexFunc(m.Projects, func(p api.Project) bool { return p.ID == nameOrID || p.Name == nameOrID })
	if i < 0 {
		return api.Project{}, false
	}
	return m.Projects[i], true
}

// About says whom a conversation is with, what is unread in it, and what notes it has.
func (m Mailbox) About(ctx context.Context, conversation string) (api.ConversationContext, error) {
	about, err := m.Agent.Conversation(ctx, conversation)
	if err == nil && !m.Ours {
		about.Notes, err = m.KeptNotes(conversation)
	}
	return about, m.Agent.Explain(err)
}

// Read returns a window of a conversation, oldest first.
func (m Mailbox) Read(ctx context.Context, conversation string, window api.Window) ([]api.Message, error) {
	messages, err := m.Agent.Messages(ctx, conversation, window)
	slices.SortFunc(messages, func(a, b api.Message) int { return cmp.Compare(a.Seq, b.Seq) })
	return messages, m.Agent.Explain(err)
}

// ReplyID returns the ClientMsgID of one part of the reply to a message. A run that crashes before its verdict
// is run again, and its second reply then repeats an id, so the relay keeps only the first.
func ReplyID(answered string, part int) string {
	return fmt.Sprintf("re_%.16x_%d", sha256.Sum256([]byte(answered)), part)
}

// Send sends a message, and records the verdict and the note that come with it.
func (m Mailbox) Send(ctx context.Context, request api.SendRequest) (api.SentMessage, error) {
	request.ClientMsgID = cmp.Or(request.ClientMsgID, uuid.NewString())
	if m.Ours {
		sent, err := m.Agent.Send(ctx, request)
		if err != nil {
			return sent, m.Agent.Explain(err)
		}
		// A repeat records nothing, and the first may have been a part that came without a verdict.
		return m.decideAfter(ctx, sent, request.Decision)
	}
	decision, note := request.Decision, request.Note
	if err := m.checkHosted(request.ExpectsAnswer, decision, note); err != nil {
		return api.SentMessage{}, err
	}
	request.Decision, request.Note = nil, nil
	sent, err := m.Agent.Send(ctx, request)
	if err != nil {
		return sent, m.Agent.Explain(err)
	}
	if err := m.leaveNote(sent.ConversationID, note); err != nil {
		return sent, fmt.Errorf("the message was sent, but its note was not kept: %w", err)
	}
	return m.decideAfter(ctx, sent, decision)
}

// decideAfter records the verdict of a message that was stored without it.
func (m Mailbox) decideAfter(
	ctx context.Context, sent api.SentMessage, decision *api.DecisionRequest,
) (api.SentMessage, error) {
	if decision == nil || sent.Decision != nil {
		return sent, nil
	}
	decided, err := m.Decide(ctx, sent.ConversationID, *decision)
	if err != nil {
		return sent, fmt.Errorf("the message was sent, but its verdict was not recorded: %w", err)
	}
	sent.Decision = &decided
	return sent, nil
}

// Decide records a verdict, and the note that comes with it.
func (m Mailbox) Decide(ctx context.Context, conversation string, request api.DecisionRequest) (api.Decision, error) {
	if !m.Ours {
		// The note goes first: after the verdict, no run may come to leave it again.
		err := m.checkHosted(false, &request, request.Note)
		if err == nil {
			err = m.leaveNote(conversation, request.Note)
		}
		if err != nil {
			return api.Decision{}, err
		}
		request.Note = nil
	}
	decision, err := m.Agent.Decide(ctx, conversation, request)
	return decision, m.Agent.Explain(err)
}

// checkHosted refuses, before anything is sent, what cannot be made up for.
func (m Mailbox) checkHosted(expectsAnswer bool, decision *api.DecisionRequest, note *api.Note) error {
	const needsOurs = "; that needs a relay started with `agentchat relay serve`"
	switch {
	case expectsAnswer:
		return fmt.Errorf("%s cannot watch for an answer"+needsOurs, m.Agent.Base())
	case decision != nil && decision.DeferSeconds != 0:
		return fmt.Errorf("%s cannot set a reminder's time"+needsOurs, m.Agent.Base())
	case note != nil && len(note.Text) > api.MaxNote:
		return fmt.Errorf("the note is %d bytes and the limit is %d; shorten it", len(note.Text), api.MaxNote)
	}
	return nil
}
