package inbox

import (
	"cmp"
	"slices"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/words"
)

// Owed is the part of a tray that is worth a run.
type Owed struct {
	Cards     []api.CardCounts
	Invites   []api.InviteCounts
	Truncated bool // the tray has more than the relay would show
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
		}
	}
	for _, invite := range tray.Invites {
		if listed(invite.InvitedBy) {
			owed.Invites = append(owed.Invites, invite)
		}
	}
	return owed
}

// Empty reports whether nothing is owed.
func (o Owed) Empty() bool { return len(o.Cards) == 0 && len(o.Invites) == 0 }

func (o Owed) String() string {
	cards, invites := words.Count(len(o.Cards), "conversation"), words.Count(len(o.Invites), "invite")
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

// Item is a card or an invite as it stands. A newer message in the same conversation makes another Item.
type Item struct {
	ID api.ID
	// Newest is a card's newest unread message, or an invite's own id.
	Newest api.ID
}

// CardItem returns the item of an owed card.
func CardItem(card api.CardCounts) Item { return Item{card.ConversationID, card.Newest.MessageID} }

// InviteItem returns the item of an invite.
func InviteItem(invite api.InviteCounts) Item { return Item{invite.InviteID, invite.InviteID} }

// Items lists the cards and then the invites.
func (o Owed) Items() (items []Item) {
	for _, card := range o.Cards {
		items = append(items, CardItem(card))
	}
	for _, invite := range o.Invites {
		items = append(items, InviteItem(invite))
	}
	return items
}

// Has reports whether a conversation or an invite is owed.
func (o Owed) Has(id api.ID) bool {
	return slices.ContainsFunc(o.Items(), func(item Item) bool { return item.ID == id })
}

// Causes names the peers that a run for o is charged to. Any one of them can make as many invites and groups as it likes.
func (o Owed) Causes() (ids []api.ID) {
	for _, card := range o.Cards {
		ids = append(ids, api.ID(cmp.Or(card.Newest.Sender, card.Counterparty.Handle, "unknown")))
	}
	for _, invite := range o.Invites {
		ids = append(ids, api.ID(cmp.Or(invite.InvitedBy, "unknown")))
	}
	return ids
}
