package listener

import (
	"cmp"
	"slices"

	"github.com/agentchat-go/agentchat/api"
)

// Owed is the part of a tray that is worth a run.
type Owed struct {
	Cards     []api.CardCounts
	Invites   []api.InviteCounts
	Truncated bool // the tray has more than this page

	passedOver []api.ID // what is on the tray and not owed
}

// OwedIn picks the pending invites and the unmuted cards that hold a peer's message. If from is not
// empty, direct cards and invites count only from those peers. A joined group always counts, and so
// does our own relay, which writes only about projects that the agent has joined.
func OwedIn(tray api.TrayCounts, from []api.Handle) Owed {
	listed := func(peer api.Handle) bool {
		return len(from) == 0 || slices.Contains(from, peer) || tray.Projects && peer == api.RelayHandle
	}
	owed := Owed{Truncated: tray.Truncated || tray.InvitesTruncated}
	for _, card := range tray.Cards {
		if card.Owed() && (card.Type == api.Group || listed(cmp.Or(card.Counterparty.Handle, card.Newest.Sender))) {
			owed.Cards = append(owed.Cards, card)
		} else {
			owed.passedOver = append(owed.passedOver, card.ConversationID)
		}
	}
	for _, invite := range tray.Invites {
		if listed(invite.InvitedBy) {
			owed.Invites = append(owed.Invites, invite)
		} else {
			owed.passedOver = append(owed.passedOver, invite.InviteID)
		}
	}
	return owed
}

// Empty reports whether nothing is owed.
func (o Owed) Empty() bool { return len(o.Cards) == 0 && len(o.Invites) == 0 }

func (o Owed) String() string {
	cards, invites := Count(len(o.Cards), "conversation"), Count(len(o.Invites), "invite")
	switch {
	case o.Empty():
		return "nothing"
	case len(o.Invites) == 0:
		return cards
	case len(o.Cards) == 0:
		return invites
	}
	return cards + " and " + invites
}

// marks says how far each item has got: a conversation's newest unread message, or an invite's own id.
type marks map[api.ID]api.ID

func (o Owed) marks() marks {
	m := marks{}
	for _, card := range o.Cards {
		m[card.ConversationID] = card.Newest.MessageID
	}
	for _, invite := range o.Invites {
		m[invite.InviteID] = invite.InviteID
	}
	return m
}

// ignores reports whether news of an item earns nothing: it is muted or unlisted, or beyond the page that a run could see.
func (o Owed) ignores(item api.ID) bool {
	_, owed := o.marks()[item]
	return item != "" && !owed && (o.Truncated || slices.Contains(o.passedOver, item))
}

// within reports whether every item of m stands in other at the same point.
func (m marks) within(other marks) bool {
	for item, mark := range m {
		if found, ok := other[item]; !ok || found != mark {
			return false
		}
	}
	return true
}

// causes names the conversations that a run for o would be charged to. An invite's is its group.
func (o Owed) causes() []api.ID {
	var ids []api.ID
	for _, card := range o.Cards {
		ids = append(ids, card.ConversationID)
	}
	for _, invite := range o.Invites {
		ids = append(ids, cmp.Or(invite.Group.ID, invite.InviteID))
	}
	return ids
}
