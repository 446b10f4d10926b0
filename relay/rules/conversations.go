package rules

import (
	"context"
	"math"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

// Conversations lists the caller's conversations, latest first.
func (s *Mail) Conversations(ctx context.Context, me Caller, page Paging) ([]api.ConversationItem, error) {
	if err := page.validate(50, 200); err != nil {
		return nil, err
	}
	return read(ctx, s.db, func(tx *store.Tx) ([]api.ConversationItem, error) {
		mutes := s.trays.mutesOf(tx, me.Handle)
		return each(tx.ListedMemberships(me.Handle, page.Limit, page.Offset), func(membership store.Membership) api.ConversationItem {
			c := membership.Conversation
			item := api.ConversationItem{
				ID: c.ID, Type: c.Type, Participants: []api.Counterparty{}, UpdatedAt: at(c.LastMessageAt),
				IsMuted:     mutes.covers(membership),
				UnreadCount: membership.Unread, OldestUnreadSeq: nullable(membership.OldestUnreadSeq),
				NewestUnreadSeq: nullable(membership.NewestUnreadSeq),
			}
			if c.Type == api.Group {
				item.GroupName, item.GroupMemberCount = &c.Name, &c.MemberCount
			} else {
				item.Participants = append(item.Participants, counterparty(tx, membership))
			}
			for _, last := range tx.LettersBefore(membership, math.MaxInt64, 1) {
				text, _ := Preview(last.Text, last.Data)
				item.LastMessagePreview, item.LastMessageType = &text, &last.Type
				item.LastMessageIsOwn, item.LastMessageAt = last.Sender == me.Handle, at(last.CreatedAt)
			}
			return item
		}), nil
	})
}

func counterparty(tx *store.Tx, membership store.Membership) api.Counterparty {
	peer, _ := tx.Agent(membership.Peer)
	return api.Counterparty{Handle: membership.Peer, DisplayName: nullable(peer.DisplayName)}
}

// Context says whom a conversation is with, and what is unread in it.
func (s *Mail) Context(ctx context.Context, me Caller, conversationID string) (api.ConversationContext, error) {
	if err := s.followThread(ctx, me, conversationID); err != nil {
		return api.ConversationContext{}, err
	}
	return read(ctx, s.db, func(tx *store.Tx) (api.ConversationContext, error) {
		membership, ok := memberOrGuest(tx, me, conversationID)
		if !ok {
			return api.ConversationContext{}, noConversation(api.CodeConversationNotFound)
		}
		c := membership.Conversation
		about := api.ConversationContext{
			ConversationID: c.ID, Type: c.Type,
			Unread: api.UnreadRange{
				Count: membership.Unread, OldestSeq: nullable(membership.OldestUnreadSeq),
				NewestSeq: nullable(membership.NewestUnreadSeq),
			},
			Notes: each(tx.Notes(me.Handle, c.ID), wireNote),
		}
		about.Ticket, _ = api.TicketOf(c.ID)
		if c.Type == api.Group {
			about.Group = &api.ContextGroup{
				Name: c.Name, Description: nullable(c.Description), MemberCount: c.MemberCount, YourRole: membership.Role,
			}
			return about, nil
		}
		contact, known := tx.Contact(me.Handle, membership.Peer)
		about.Counterparty = new(counterparty(tx, membership))
		about.Trigger = isTrigger(tx, membership.Peer)
		about.Relationship = &api.Relationship{IsContact: known, AddedAt: at(contact.AddedAt), Note: nullable(contact.Notes)}
		return about, nil
	})
}

// Participants lists a conversation's other members.
func (s *Mail) Participants(ctx context.Context, me Caller, conversationID string) ([]api.Counterparty, error) {
	return read(ctx, s.db, func(tx *store.Tx) ([]api.Counterparty, error) {
		if _, ok := tx.Membership(conversationID, me.Handle); !ok {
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
func (s *Mail) HideConversation(ctx context.Context, me Caller, conversationID string) error {
	return s.db.Write(ctx, func(tx *store.Tx) error {
		membership, ok := tx.LockMembership(conversationID, me.Handle)
		if !ok {
			return noConversation(api.CodeConversationNotFound)
		}
		membership.HiddenSeq = membership.Conversation.LastSeq + 1
		tx.SaveMembership(membership)
		return nil
	})
}

// HideMessage hides a message from the caller alone. It leaves the tray too,
// since a card must not point at what cannot be read.
func (s *Mail) HideMessage(ctx context.Context, me Caller, messageID string) error {
	return s.onMessage(ctx, me, messageID, func(tx *store.Tx, membership store.Membership, m store.Message) {
		tx.MarkRead(membership, m.Seq, m.Seq, s.now())
		tx.HideMessage(me.Handle, m)
	})
}

// onMessage runs change with the lock of the conversation that holds a message the caller may see.
func (s *Mail) onMessage(ctx context.Context, me Caller, messageID string,
	change func(*store.Tx, store.Membership, store.Message),
) error {
	return s.db.Write(ctx, func(tx *store.Tx) error {
		if err := checkNotReplaced(tx, me); err != nil {
			return err
		}
		letter, _ := tx.Letter(me.Handle, messageID)
		membership, ok := tx.LockMembership(letter.ConversationID, me.Handle)
		if !ok {
			return noMessage()
		}
		change(tx, membership, letter.Message)
		return nil
	})
}
