package forward

import (
	"cmp"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/listener/run"
)

// payload is version 1 of the "agentchat" webhook dialect. It holds ids, handles and counts, and no peer's words.
type payload struct {
	Version       int            `json:"version"`
	Type          string         `json:"type"`
	Reason        api.WakeReason `json:"reason"`
	Step          int            `json:"step,omitempty"`
	Handle        string         `json:"handle"`
	Conversations []conversation `json:"conversations"`
	Invites       []invite       `json:"invites"`
	Summary       string         `json:"summary"` // the dialect has it; it stays empty
	DeliveryID    string         `json:"delivery_id"`
	Time          api.Time       `json:"ts"`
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

func newPayload(spec run.Spec) payload {
	p := payload{
		Version: 1, Type: "agentchat.wake", Reason: api.WakeMessage, Handle: spec.Agent.Handle.At(),
		Conversations: []conversation{}, Invites: []invite{}, DeliveryID: spec.ID, Time: api.Time{Time: time.Now()},
	}
	// The dialect has no word for a look that the listener decided on, such as after a connect.
	if spec.Wake.Reason.FromRelay() {
		p.Reason = spec.Wake.Reason
	} else if spec.Kind == run.KindInvite {
		p.Reason = api.WakeInvite
	}
	if p.Reason == api.WakeUnanswered {
		p.Step = spec.Wake.Step
	}
	for _, card := range spec.Owed.Cards {
		sender := cmp.Or(card.LastSender, card.Newest.Sender, unknownPeer)
		p.Conversations = append(p.Conversations, conversation{card.ConversationID, card.Unread, sender.At()})
	}
	for _, pending := range spec.Owed.Invites {
		inviter := cmp.Or(pending.InvitedBy, unknownPeer)
		p.Invites = append(p.Invites, invite{pending.InviteID, pending.Group.ID, inviter.At(), pending.At})
	}
	return p
}
