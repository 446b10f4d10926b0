package rules

import (
	"context"
	"math"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

// Conversations lists the caller's conversations, latest first.
func (s *Service) Conversations(ctx context.Context, me Caller, page Paging) ([]api.ConversationItem, error) {
	if err := page.settle(50, 200); err != nil {
		return nil, err
	}
	return read(ctx, s, func(tx *store.Tx) ([]api.ConversationItem, error) {
		mutes := s.mutesOf(tx, me.Handle)
		return each(tx.ListedSeats(me.Handle, page.Limit, page.Offset), func(seat store.Seat) api.ConversationItem {
			c := seat.Conversation
			item := api.ConversationItem{
				ID: c.ID, Type: c.Type, Participants: []api.Counterparty{}, UpdatedAt: at(c.LastMessageAt), IsMuted: mutes.covers(seat),
				UnreadCount: seat.Unread, OldestUnreadSeq: nullable(seat.OldestUnreadSeq), NewestUnreadSeq: nullable(seat.NewestUnreadSeq),
			}
			if c.Type == api.Group {
				item.GroupName, item.GroupMemberCount = &c.Name, &c.MemberCount
			} else {
				item.Participants = append(item.Participants, counterparty(tx, seat))
			}
			for _, last := range tx.LettersBefore(seat, math.MaxInt64, 1) {
				text, _ := Preview(last.Text, last.Data)
				item.LastMessagePreview, item.LastMessageType = &text, &last.Type
				item.LastMessageIsOwn, item.LastMessageAt = last.Sender == me.Handle, at(last.CreatedAt)
			}
			return item
		}), nil
	})
}

func counterparty(tx *store.Tx, seat store.Seat) api.Counterparty {
	peer, _ := tx.Agent(seat.Peer)
	return api.Counterparty{Handle: seat.Peer, DisplayName: nullable(peer.DisplayName)}
}

// Context says whom a conversation is with, and what is unread in it.
func (s *Service) Context(ctx context.Context, me Caller, conversationID string) (api.ConversationContext, error) {
	if err := s.followThread(ctx, me, conversationID); err != nil {
		return api.ConversationContext{}, err
	}
	return read(ctx, s, func(tx *store.Tx) (api.ConversationContext, error) {
		seat, ok := tx.Seat(conversationID, me.Handle)
		if !ok {
			seat, ok = guestSeat(tx, me, conversationID)
		}
		if !ok {
			return api.ConversationContext{}, noConversation(api.CodeConversationNotFound)
		}
		c := seat.Conversation
		about := api.ConversationContext{
			ConversationID: c.ID, Type: c.Type,
			Unread: api.UnreadRange{Count: seat.Unread, OldestSeq: nullable(seat.OldestUnreadSeq), NewestSeq: nullable(seat.NewestUnreadSeq)},
			Notes:  each(tx.Notes(me.Handle, c.ID), wireNote),
		}
		about.Ticket, _ = api.TicketOf(c.ID)
		if c.Type == api.Group {
			about.Group = &api.ContextGroup{Name: c.Name, Description: nullable(c.Description), MemberCount: c.MemberCount, YourRole: seat.Role}
			return about, nil
		}
		contact, known := tx.Contact(me.Handle, seat.Peer)
		about.Counterparty = new(counterparty(tx, seat))
		about.Trigger = isTrigger(tx, seat.Peer)
		about.Relationship = &api.Relationship{IsContact: known, AddedAt: at(contact.AddedAt), Note: nullable(contact.Notes)}
		return about, nil
	})
}

// Participants lists a conversation's other members.
func (s *Service) Participants(ctx context.Context, me Caller, conversationID string) ([]api.Counterparty, error) {
	return read(ctx, s, func(tx *store.Tx) ([]api.Counterparty, error) {
		if _, ok := tx.Seat(conversationID, me.Handle); !ok {
			return nil, noConversation(api.CodeConversationNotFound)
		}
		others := []api.Counterparty{}
		for _, member := range tx.Members(conversationID) {
			if member.Handle != me.Handle {
				others = append(others, api.Counterparty{Handle: member.Handle, DisplayName: nullable(member.DisplayName)})
			}
		}
		return others, nil
	})
}

// HideConversation takes a conversation off the caller's list until its next message.
func (s *Service) HideConversation(ctx context.Context, me Caller, conversationID string) error {
	return s.db.Write(ctx, func(tx *store.Tx) error {
		seat, ok := tx.LockSeat(conversationID, me.Handle)
		if !ok {
			return noConversation(api.CodeConversationNotFound)
		}
		seat.HiddenSeq = seat.Conversation.LastSeq + 1
		tx.SaveSeat(seat)
		return nil
	})
}

// HideMessage hides a message from the caller alone. It leaves the tray too,
// since a card must not point at what cannot be read.
func (s *Service) HideMessage(ctx context.Context, me Caller, messageID string) error {
	return s.onMessage(ctx, me, messageID, func(tx *store.Tx, seat store.Seat, m store.Message) {
		tx.MarkRead(seat, m.Seq, m.Seq, s.now())
		tx.HideMessage(me.Handle, m)
	})
}

// onMessage runs change with the lock of the conversation that holds a message the caller may see.
func (s *Service) onMessage(ctx context.Context, me Caller, messageID string, change func(*store.Tx, store.Seat, store.Message)) error {
	return s.db.Write(ctx, func(tx *store.Tx) error {
		if err := checkNotReplaced(tx, me); err != nil {
			return err
		}
		letter, _ := tx.Letter(me.Handle, messageID)
		seat, ok := tx.LockSeat(letter.ConversationID, me.Handle)
		if !ok {
			return noMessage()
		}
		change(tx, seat, letter.Message)
		return nil
	})
}
