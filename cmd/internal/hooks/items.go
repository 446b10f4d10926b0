package hooks

import (
	"slices"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/listener/inbox"
)

// told is what a session has had of an item.
type told struct {
	noticed bool
	nudges  int // turns started or prolonged for it
}

// items remembers what a session has had of each item that is owed.
type items map[inbox.Item]told

// within forgets whatever is no longer owed, so that a deferred card is news when it comes back.
func (m items) within(owed inbox.Owed) items {
	kept := items{}
	for _, it := range owed.Items() {
		kept[it] = m[it]
	}
	return kept
}

// pick returns the part of owed that wanted accepts.
func (m items) pick(owed inbox.Owed, wanted func(told) bool) inbox.Owed {
	owed.Cards = slices.DeleteFunc(slices.Clone(owed.Cards), func(card api.CardCounts) bool {
		return !wanted(m[inbox.CardItem(card)])
	})
	owed.Invites = slices.DeleteFunc(slices.Clone(owed.Invites), func(invite api.InviteCounts) bool {
		return !wanted(m[inbox.InviteItem(invite)])
	})
	return owed
}

// notice notes that owed has been named to the session.
func (m items) notice(owed inbox.Owed) {
	for _, it := range owed.Items() {
		m[it] = told{noticed: true, nudges: m[it].nudges}
	}
}

// nudge counts a turn for owed. A wake names nothing, so it is no notice.
func (m items) nudge(owed inbox.Owed) {
	for _, it := range owed.Items() {
		m[it] = told{noticed: m[it].noticed, nudges: m[it].nudges + 1}
	}
}
