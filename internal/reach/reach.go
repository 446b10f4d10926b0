// Package reach works out how far a run may go from where it was woken. The bridge enforces it.
package reach

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/mailbox"
)

// Reach is fixed when a run starts. It is one of the constants, or the id of the one project that the run is for.
type Reach string

const (
	// Everything is for a run that a trusted peer woke, in a direct conversation.
	Everything Reach = "everything"
	// Conversation is for any other: that conversation, and the projects that all its members are in.
	Conversation Reach = "conversation"
)

// Project returns the id of the project that the run is for, or "".
func (r Reach) Project() string {
	if r == Everything || r == Conversation {
		return ""
	}
	return string(r)
}

// firstUnread is how many messages are looked at to find who woke a run.
const firstUnread = 50

// Of returns the reach of a run for a conversation. It goes by the oldest unread message that is not
// the agent's own; Admits keeps the run from later ones that would have given it another.
func Of(ctx context.Context, box mailbox.Mailbox, conversation string, trusted []api.Handle) (Reach, error) {
	if _, isProject := box.Project(conversation); isProject {
		return Reach(conversation), nil
	}
	if ticket, isThread := api.TicketOf(conversation); isThread && box.Ours {
		return Reach(ticket.ProjectID), nil
	}
	about, err := box.About(ctx, conversation)
	if err != nil {
		return "", err
	}
	peer := about.Peer()
	fromRelay := box.Ours && peer == api.RelayHandle
	fromTrigger := box.Ours && about.Trigger
	if !fromRelay && !fromTrigger && !Trusts(box, trusted, peer) {
		return Conversation, nil
	}
	window := api.Window{Limit: 1}
	if oldest := about.Unread.OldestSeq; oldest != nil {
		window = api.Window{Limit: firstUnread, AfterSeq: new(*oldest - 1)}
	}
	messages, err := box.Read(ctx, conversation, window)
	if err != nil {
		return "", err
	}
	for _, m := range messages {
		switch {
		case fromRelay && projectOf(m) != "":
			return ofNotice(box, m), nil
		case fromRelay, m.Sender != string(peer):
		case fromTrigger:
			return ofTrigger(box, m), nil
		case m.Marks().Narrow:
			return Conversation, nil
		default:
			return Everything, nil
		}
	}
	return Conversation, nil
}

// Trusts reports whether a peer is one of the trusted, or the owner of one of our relays.
func Trusts(box mailbox.Mailbox, trusted []api.Handle, peer api.Handle) bool {
	return peer != "" && (slices.Contains(trusted, peer) || box.Ours && peer == api.OwnerHandle)
}

// Admits reports whether a message in the conversation that woke a run is for that run.
// One that is not waits for a run of its own.
func (r Reach) Admits(box mailbox.Mailbox, m api.Message) bool {
	switch {
	case m.Sender == string(box.Agent.Handle):
		return true
	case r == Everything:
		// Or a stranger could borrow a trusted peer's reach, by way of that peer's run.
		return !m.Marks().Narrow
	case box.Ours && strings.HasPrefix(m.Sender, api.TriggerPrefix) && m.Marks().Source != "":
		return ofTrigger(box, m) == r
	case box.Ours && m.Sender == api.RelayHandle:
		return projectOf(m) == "" || ofNotice(box, m) == r
	}
	return true
}

// ofNotice returns the reach of the run for one of the relay's messages about a project, which the agent may since have left.
func ofNotice(box mailbox.Mailbox, m api.Message) Reach {
	if project, member := box.Project(projectOf(m)); member {
		return Reach(project.ID)
	}
	return Conversation
}

// ofTrigger returns the reach of the run for a trigger's message. It goes by what the trigger was when it sent that.
func ofTrigger(box mailbox.Mailbox, m api.Message) Reach {
	marks := m.Marks()
	if project, member := box.Project(marks.Project); member {
		return Reach(project.ID)
	}
	if marks.Narrow {
		return Conversation
	}
	return Everything
}

// projectOf returns the name of the project that one of the relay's own messages is about, or "".
func projectOf(m api.Message) string {
	var prompt api.Prompt
	_ = json.Unmarshal(m.Content.Data, &prompt)
	return prompt.Project
}
