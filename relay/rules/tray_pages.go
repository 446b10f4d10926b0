package rules

import (
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

const (
	trayInvites = 20
	// trayScan is how many conversations a later page looks through for its cards.
	trayScan = 500
)

// A cursor is one of these, and then the last id that has been dealt with.
const (
	cardsAfter   = "cards-"
	invitesAfter = "invites-"
)

// trayReader fills one page of an agent's tray. The first is in order of urgency, which any message changes.
// Later pages therefore start again and go by id, so that no card can move from ahead of the cursor to behind it.
type trayReader struct {
	*Trays
	tx         *store.Tx
	agent      string
	limit      int
	importance int64 // the least that is listed
}

func (r trayReader) firstPage(tray *api.Tray) {
	cards, deferred := r.cards(r.tx, r.agent)
	cards = slices.DeleteFunc(cards, func(c card) bool { return c.Importance < r.importance })
	for _, c := range cards[:min(len(cards), r.limit)] {
		tray.Conversations = append(tray.Conversations, r.wireCard(r.tx, c))
	}
	tray.Deferred = deferred
	tray.Truncated = len(cards) > r.limit

	invites := waitingInvites(r.tx, r.agent)
	tray.Invites = each(invites[:min(len(invites), trayInvites)], trayInvite)
	tray.InvitesTruncated = len(invites) > trayInvites

	switch {
	case tray.Truncated && !cards[r.limit].muted:
		tray.NextCursor = cardsAfter
	case tray.InvitesTruncated:
		tray.NextCursor = invitesAfter
	}
}

func (r trayReader) laterPage(tray *api.Tray, cursor string) error {
	if id, ok := strings.CutPrefix(cursor, cardsAfter); ok {
		r.laterCards(tray, id)
	} else if id, ok := strings.CutPrefix(cursor, invitesAfter); ok {
		r.laterInvites(tray, id)
	} else {
		return Invalid("cursor must be the next_cursor of an earlier page")
	}
	return nil
}

// laterCards goes on to the invites once the cards have run out.
func (r trayReader) laterCards(tray *api.Tray, after string) {
	memberships := r.tx.UnreadMembershipsAfter(r.agent, after, trayScan)
	mutes := r.mutesOf(r.tx, r.agent)
	for i, membership := range memberships {
		if c := r.card(r.tx, membership, mutes); !c.muted && !c.deferred() && c.Importance >= r.importance {
			tray.Conversations = append(tray.Conversations, r.wireCard(r.tx, c))
		}
		if len(tray.Conversations) == r.limit || i == trayScan-1 {
			tray.Truncated = true
			tray.NextCursor = cardsAfter + membership.Conversation.ID
			return
		}
	}
	r.laterInvites(tray, "")
}

func (r trayReader) laterInvites(tray *api.Tray, after string) {
	invites := r.tx.WaitingInvitesAfter(r.agent, after, trayInvites+1)
	if len(invites) > trayInvites {
		invites = invites[:trayInvites]
		tray.InvitesTruncated = true
		tray.NextCursor = invitesAfter + invites[trayInvites-1].Group.ID
	}
	tray.Invites = each(invites, trayInvite)
}
