package forward

import (
	"cmp"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/listener"
)

// payload is version 1 of the "agentchat" webhook dialect. It holds ids, handles and counts, and no peer's words.
type payload struct {
	Version       int             `json:"version"`
	Type          string          `json:"type"`
	Reason        listener.Reason `json:"reason"`
	Step          int             `json:"step,omitempty"`
	Handle        string          `json:"handle"`
	Conversations []conversation  `json:"conversations"`
	Invites       []invite        `json:"invites"`
	Summary       string          `json:"summary"` // the dialect has it; it stays empty
	DeliveryID    string          `json:"delivery_id"`
	Time          api.Time        `json:"ts"`
}

type conversation struct {
	ID           api.ID `json:"id"`
	Unread       int    `json:"unread"`
	LatestSender string `json:"latest_sender"`
}

type invite struct {
	InviteID  api.ID   `json:"invite_id"`
	GroupID   api.ID   `json:"group_id"`
	InvitedBy string   `json:"invited_by"`
	At        api.Time `json:"at"`
}

const unknownPeer api.Handle = "unknown"

func newPayload(run listener.Run) payload {
	p := payload{
		Version: 1, Type: "agentchat.wake", Reason: listener.ByMessage, Handle: run.Agent.Handle.At(),
		Conversations: []conversation{}, Invites: []invite{}, DeliveryID: run.ID, Time: api.Time{Time: time.Now()},
	}
	// The dialect has no word for a look that the listener decided on, such as after a connect.
	if run.Wake.FromRelay() {
		p.Reason = run.Wake.Reason
	} else if run.Kind == listener.KindInvite {
		p.Reason = listener.ByInvite
	}
	if p.Reason == listener.ByUnanswered {
		p.Step = run.Wake.Step
	}
	for _, card := range run.Owed.Cards {
		p.Conversations = append(p.Conversations, conversation{card.ConversationID, card.Unread, cmp.Or(card.LastSender, card.Newest.Sender, unknownPeer).At()})
	}
	for _, pending := range run.Owed.Invites {
		p.Invites = append(p.Invites, invite{pending.InviteID, pending.Group.ID, cmp.Or(pending.InvitedBy, unknownPeer).At(), pending.At})
	}
	return p
}
