package rules

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

// maxPace bounds what counting a runaway conversation costs.
const maxPace = 200

// TrayQuery says how to read the tray.
type TrayQuery struct {
	Limit int
	// Wait holds the read while no unmuted card is there.
	Wait time.Duration
	// InvitesEndWait lets an invite end the wait too.
	InvitesEndWait bool
	// NoWords leaves out all that peers wrote: previews' text and every name.
	NoWords bool
	// Importance keeps only cards with an unread message at least this important.
	Importance string
	// Cursor is an earlier answer's NextCursor.
	Cursor string
}

// Get lists what the caller has not dealt with. It changes nothing.
func (s *Trays) Get(ctx context.Context, me Caller, query TrayQuery) (api.Tray, Held, error) {
	page := Paging{Limit: query.Limit}
	least, err := importanceRank(query.Importance)
	if err = cmp.Or(err, page.validate(20, api.TrayPage)); err != nil {
		return api.Tray{}, Held{}, err
	}
	if query.Cursor != "" && query.Wait > 0 {
		return api.Tray{}, Held{}, Invalid("a page with a cursor cannot wait; leave out wait_ms")
	}
	var tray api.Tray
	held, err := s.hold(ctx, me, query.Wait, func(tx *store.Tx) (ready bool, err error) {
		tray = api.Tray{
			Version: 1, You: "@" + me.Handle, Question: trayQuestion, Categories: Categories(),
			Conversations: []api.Card{}, Invites: []api.TrayInvite{}, Notices: []api.Notice{},
		}
		reader := trayReader{Trays: s, tx: tx, agent: me.Handle, limit: page.Limit, importance: least}
		if query.Cursor != "" {
			return true, reader.laterPage(&tray, query.Cursor)
		}
		reader.firstPage(&tray)
		if query.NoWords {
			tray.Lease = new(s.listeners.wireLease(tx.Lease(me.Handle)))
			tray.Orders = s.listeners.standingOrders(tx, me.Handle)
		}
		unmuted := len(tray.Conversations) > 0 && !tray.Conversations[0].Muted
		return unmuted || query.InvitesEndWait && len(tray.Invites) > 0, nil
	})
	if query.Wait > 0 {
		tray.WaitedMS = new(held.Waited.Milliseconds())
	}
	if query.NoWords {
		removeWords(&tray)
		tray.Projects = true
	}
	return tray, held, err
}

// card is a conversation with unread messages.
type card struct {
	store.Membership
	// audibleAt is the time of the newest unread message that should wake the
	// agent. The card is owed if there is one.
	audibleAt store.Millis
	muted     bool
}

// cards returns the tray in order: owed, then notices only, then muted; within
// each, by importance and then newest first. It also counts the deferred.
func (s *Trays) cards(tx *store.Tx, agent string) (cards []card, deferred int) {
	memberships := tx.UnreadMemberships(agent)
	if len(memberships) == 0 {
		return nil, 0
	}
	mutes := s.mutesOf(tx, agent)
	for _, membership := range memberships {
		if c := s.card(tx, membership, mutes); c.deferred() {
			deferred++
		} else {
			cards = append(cards, c)
		}
	}
	slices.SortFunc(cards, func(a, b card) int {
		return cmp.Or(cmp.Compare(a.tier(), b.tier()), cmp.Compare(b.Importance, a.Importance),
			cmp.Compare(cmp.Or(b.audibleAt, b.Conversation.LastMessageAt),
				cmp.Or(a.audibleAt, a.Conversation.LastMessageAt)),
			cmp.Compare(a.Conversation.ID, b.Conversation.ID))
	})
	return cards, deferred
}

// hasNews reports a message to hear of that is newer than the last verdict. One that came
// during a mute has left a defer standing, and ends it in this way when the mute ends.
func (c card) hasNews() bool { return c.audibleAt > c.DecidedAt }

func (c card) deferred() bool { return c.DeferStep > 0 && c.RemindedAt == 0 && !c.hasNews() }

func (c card) tier() int {
	switch {
	case c.muted:
		return 2
	case c.audibleAt == 0:
		return 1
	}
	return 0
}

// A muted agent's word in a group does not mute the card: it would silence
// whatever others had said before.
func (s *Trays) card(tx *store.Tx, membership store.Membership, mutes muteSet) card {
	c := card{Membership: membership}
	switch {
	case mutes.covers(membership):
		c.muted = true
		return c
	case membership.PreviewSeq == 0:
		c.muted = membership.MentionsOnly
		return c
	case membership.Peer == "" && mutes.anyAgent:
		c.audibleAt = tx.NewestAudible(membership, 0, s.now())
	case membership.MentionsOnly:
		c.audibleAt = membership.MentionAt
	default:
		c.audibleAt = membership.PreviewAt
	}
	c.muted = c.audibleAt == 0
	return c
}

func waitingInvites(tx *store.Tx, agent string) []store.Invite {
	return slices.DeleteFunc(tx.Invites(agent), func(invite store.Invite) bool { return invite.Dismissed })
}

func (s *Trays) wireCard(tx *store.Tx, c card) api.Card {
	conversation, now := c.Conversation, s.now()
	newest, _ := tx.MessageAt(conversation.ID, c.NewestUnreadSeq)
	messageAt := func(seq int64) store.Message {
		if seq == newest.Seq {
			return newest
		}
		m, _ := tx.MessageAt(conversation.ID, seq)
		return m
	}
	wire := api.Card{
		ConversationID: conversation.ID, Type: conversation.Type, Relationship: api.Group,
		YouOweReply:  c.PreviewSeq > c.LastSentSeq && newest.Sender != SystemHandle,
		MentionedYou: c.MentionAt != 0, Unread: int(c.Unread),
		OldestUnreadAt: at(c.OldestUnreadAt), NewestUnreadAt: at(newest.CreatedAt),
		LastMessageAt: at(conversation.LastMessageAt), YourLastMessageAt: at(c.LastSentAt),
		LastSender: new("@" + newest.Sender), LastMessageID: messageAt(conversation.LastSeq).ID, Muted: c.muted,
		Pace: api.Pace{
			Last60s: int(tx.CountSince(conversation, now-time.Minute.Milliseconds(), maxPace)),
			Last10m: int(tx.CountSince(conversation, now-10*time.Minute.Milliseconds(), maxPace)),
		},
	}
	wire.Ticket, _ = api.TicketOf(conversation.ID)
	if conversation.Type == api.Group {
		wire.Group = &api.CardGroup{Name: conversation.Name, MemberCount: int(conversation.MemberCount)}
		if conversation.DeletedAt != 0 {
			wire.Group.Deleted = &api.Deletion{At: at(conversation.DeletedAt), By: "@" + conversation.CreatedBy}
		}
	} else {
		wire.Counterparty = new(counterparty(tx, c.Membership))
		wire.Relationship = relationship(tx, c.Membership)
		wire.Counterparty.Handle = "@" + c.Peer
	}
	if c.PreviewSeq != 0 {
		m := messageAt(c.PreviewSeq)
		wire.Preview = &api.Preview{MessageID: m.ID, Sender: "@" + m.Sender, At: at(m.CreatedAt)}
		wire.Importance = importanceName(c.Importance)
		wire.Preview.Text, wire.Preview.Truncated = Preview(m.Text, m.Data)
		wire.Source = sourceOf(tx, c.Membership, m)
	}
	if c.Decision != "" {
		wire.YourLastDecision = &api.LastDecision{
			Decision: c.Decision, Category: nullable(c.DecisionCategory), At: at(c.DecidedAt),
		}
	}
	if c.RemindedAt != 0 {
		wire.Reminder = &api.Reminder{Step: int(c.DeferStep), FiredAt: at(c.RemindedAt)}
	}
	return wire
}

func relationship(tx *store.Tx, membership store.Membership) string {
	if membership.LastSentSeq == 1 {
		return "your_outreach"
	}
	if _, known := tx.Contact(membership.Agent, membership.Peer); !known && membership.LastSentSeq == 0 && membership.Peer != SystemHandle {
		return "first_contact"
	}
	return "established"
}

func trayInvite(invite store.Invite) api.TrayInvite {
	return api.TrayInvite{
		InviteID: invite.ID, InvitedBy: "@" + invite.Inviter, At: at(invite.CreatedAt),
		Group: api.InviteGroup{ID: invite.Group.ID, Name: invite.Group.Name, MemberCount: int(invite.Group.MemberCount)},
	}
}

func removeWords(tray *api.Tray) {
	for _, c := range tray.Conversations {
		if c.Counterparty != nil {
			c.Counterparty.DisplayName = nil
		}
		if c.Group != nil {
			c.Group.Name = ""
		}
		if c.Preview != nil {
			c.Preview.Text, c.Preview.Truncated = "", false
		}
	}
	for i := range tray.Invites {
		tray.Invites[i].Group.Name = ""
	}
}
