package hooks

import (
	"slices"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/listener"
)

// item is a conversation at its newest unread message, or an invite. A newer message makes a new item.
type item struct{ id, mark api.ID }

// told is what a session has had of an item.
type told struct {
	noticed bool
	nudges  int // turns started or prolonged for it
}

// items remembers what a session has had of each item that is owed.
type items map[item]told

func cardItem(card api.CardCounts) item       { return item{card.ConversationID, card.Newest.MessageID} }
func inviteItem(invite api.InviteCounts) item { return item{id: invite.InviteID} }

func itemsOf(owed listener.Owed) (all []item) {
	for _, card := range owed.Cards {
		all = append(all, cardItem(card))
	}
	for _, invite := range owed.Invites {
		all = append(all, inviteItem(invite))
	}
	return all
}

// within forgets whatever is no longer owed, so that a deferred card is news when it comes back.
func (m items) within(owed listener.Owed) items {
	kept := items{}
	for _, it := range itemsOf(owed) {
		kept[it] = m[it]
	}
	return kept
}

// pick returns the part of owed that wanted accepts.
func (m items) pick(owed listener.Owed, wanted func(told) bool) listener.Owed {
	owed.Cards = slices.DeleteFunc(slices.Clone(owed.Cards), func(card api.CardCounts) bool { return !wanted(m[cardItem(card)]) })
	owed.Invites = slices.DeleteFunc(slices.Clone(owed.Invites), func(invite api.InviteCounts) bool { return !wanted(m[inviteItem(invite)]) })
	return owed
}

// notice notes that owed has been named to the session.
func (m items) notice(owed listener.Owed) {
	for _, it := range itemsOf(owed) {
		m[it] = told{noticed: true, nudges: m[it].nudges}
	}
}

// nudge counts a turn for owed. A wake names nothing, so it is no notice.
func (m items) nudge(owed listener.Owed) {
	for _, it := range itemsOf(owed) {
		m[it] = told{noticed: m[it].noticed, nudges: m[it].nudges + 1}
	}
}
