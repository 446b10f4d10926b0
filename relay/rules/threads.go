package rules

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

// A ticket's thread is a conversation that every member of its project can read and write in. Unlike a group's,
// its messages go into the trays of only those that they are for, who are stored as the message's mentions.
// The conversation, and each member's membership in it, are made when they are first needed.

// IsThreadID reports whether id has the form that this relay gives tickets' threads.
func IsThreadID(id string) bool {
	_, isThread := api.TicketOf(id)
	return isThread
}

func (p *projectTx) thread(number int64) string {
	return api.TicketRef{ProjectID: api.ID(p.ID), Number: number}.Thread()
}

// openThread returns the thread of a ticket in the locked project, with memberships for agents.
func (p *projectTx) openThread(id string, agents ...string) store.Conversation {
	if _, found := p.tx.Conversation(id); !found {
		ticket, _ := api.TicketOf(id)
		name := fmt.Sprintf("%s ticket %d", p.Name, ticket.Number)
		p.tx.AddConversation(store.Conversation{ID: id, Type: api.Group, Name: name, CreatedAt: p.now})
	}
	p.tx.AddReaders(id, agents, p.now)
	thread, _ := p.tx.Conversation(id)
	return thread
}

// enterThread opens the project and the ticket that a thread is of, for a member of that project.
func (s *Projects) enterThread(tx *store.Tx, me Caller, id string) (*projectTx, store.Ticket, bool) {
	ref, _ := api.TicketOf(id)
	p, found := s.openProject(tx, string(ref.ProjectID), me.Handle)
	if !found || !p.isOpen() || !p.takesPart(me.Handle) {
		return nil, store.Ticket{}, false
	}
	ticket, found := tx.Ticket(p.ID, ref.Number)
	return p, ticket, found
}

// followThread gives the caller a membership in a conversation, if that is a thread which it may read.
func (s *Mail) followThread(ctx context.Context, me Caller, id string) error {
	if !IsThreadID(id) {
		return nil
	}
	needsMembership, err := read(ctx, s.db, func(tx *store.Tx) (bool, error) {
		if _, isMember := tx.Membership(id, me.Handle); isMember {
			return false, nil
		}
		_, _, may := s.projects.enterThread(tx, me, id)
		return may, nil
	})
	if err != nil || !needsMembership {
		return err
	}
	return s.db.Write(ctx, func(tx *store.Tx) error {
		tx.LockConversation(id)
		if p, _, may := s.projects.enterThread(tx, me, id); may {
			p.openThread(id, me.Handle)
		}
		return nil
	})
}

// routeInThread is a send's membership and recipients in a locked thread. A reply is also for whoever it answers.
func (s *Mail) routeInThread(tx *store.Tx, me Caller, request api.SendRequest,
) (store.Membership, []store.Recipient, error) {
	id := request.ConversationID
	p, ticket, may := s.projects.enterThread(tx, me, id)
	if !may {
		return store.Membership{}, nil, noConversation(api.CodeGroupNotFound)
	}
	to := p.addressees(ticket, request.Content.Text)
	before, _ := tx.Membership(id, me.Handle)
	if request.Decision != nil && request.Decision.Decision == api.VerdictReply && before.PreviewSeq != 0 {
		answered, _ := tx.MessageAt(id, before.PreviewSeq)
		to = append(to, answered.Sender)
	}
	if to = p.others(to); len(to) == 0 && request.ExpectsAnswer {
		asker := ticket.Creator
		if isTrigger(tx, asker) {
			asker = api.OwnerHandle
		}
		if to = p.others([]string{asker}); len(to) == 0 {
			return store.Membership{}, nil, Invalid("this question is for nobody; mention who is to answer it")
		}
	}
	if slices.Contains(to, api.OwnerHandle) {
		// Adding it takes its lock, which is too early here to do for every message.
		if owner, found := tx.Agent(api.OwnerHandle); !found || owner.RemovedAt != 0 {
			s.accounts.addOwner(tx)
		}
	}
	p.openThread(id, append(to, me.Handle)...)
	membership, _ := tx.Membership(id, me.Handle)
	return membership, among(s.recipients(tx, id, me.Handle), to), nil
}

// addressees returns whom the caller's words in a thread are for: those that they mention, and whoever the ticket
// is with.
func (p *projectTx) addressees(ticket store.Ticket, text string) []string {
	mentioned, _ := resolveMentions(text, p.me, p.projects.mail.recipients(p.tx, p.ID, p.me))
	if mentionedNames(text)[api.OwnerHandle] {
		mentioned = append(mentioned, api.OwnerHandle)
	}
	switch {
	case ticket.State == api.TicketInReview:
		mentioned = append(mentioned, ticket.Reviewer)
	case ticket.State == api.TicketInProgress, ticket.State == api.TicketBlocked, p.ready(ticket):
		mentioned = append(mentioned, ticket.Owner)
	}
	return mentioned
}

// others returns those of handles that take part in the project and are not the caller, in order and each once.
func (p *projectTx) others(handles []string) []string {
	members := each(p.tx.Members(p.ID), func(m store.Member) string { return m.Handle })
	return filter(sortedSet(handles), func(handle string) bool {
		return handle != p.me && (handle == api.OwnerHandle || slices.Contains(members, handle))
	})
}

func among(recipients []store.Recipient, handles []string) []store.Recipient {
	return filter(recipients, func(r store.Recipient) bool { return slices.Contains(handles, r.Handle) })
}

// recipientsOf returns the members that a stored message is for.
func (s *Mail) recipientsOf(tx *store.Tx, m store.Message) []store.Recipient {
	recipients := s.recipients(tx, m.ConversationID, m.Sender)
	if IsThreadID(m.ConversationID) {
		return among(recipients, strings.Fields(m.Mentions))
	}
	return recipients
}

// deliverInThread is deliver for a message that is for only some of its conversation's members.
func deliverInThread(tx *store.Tx, p posting) {
	tx.Withhold(p.message)
	if len(p.recipients) > 0 {
		tx.DeliverLate(p.delivery(), p.message.CreatedAt)
		startLadder(tx, p.message.CreatedAt, handlesOf(p.recipients)...)
	}
}

func handlesOf(recipients []store.Recipient) []string {
	return each(recipients, func(r store.Recipient) string { return r.Handle })
}

// comment writes the caller's words in a ticket's thread.
func (p *projectTx) comment(ticket store.Ticket, text string) {
	p.changed = true
	p.prompts = append(p.prompts, prompt{
		to: p.others(p.addressees(ticket, text)), thread: p.thread(ticket.Number), chained: true,
		message: store.Message{Sender: p.me, Text: text},
	})
}

// noteInThread records something in a ticket's thread, and puts it in no tray.
func (p *projectTx) noteInThread(number int64, event, text string) {
	p.changed = true
	p.prompts = append(p.prompts, prompt{thread: p.thread(number), message: store.Message{
		Type: api.MessageSystem, Text: text, Data: p.promptData(event, number),
	}})
}

// wakeInThread is wake in a ticket's thread.
func (p *projectTx) wakeInThread(number int64, agent, event, text string) {
	p.wake(agent, event, number, "%s", text)
	p.prompts[len(p.prompts)-1].thread = p.thread(number)
}

// postInThread sends a prompt that is for a thread.
func (p *projectTx) postInThread(one prompt, place link) {
	m, readers := one.message, one.to
	if m.Sender != "" {
		readers = append(slices.Clip(readers), m.Sender)
	}
	thread := p.openThread(one.thread, readers...)
	m.Sender = cmp.Or(m.Sender, SystemHandle)
	m.Type = cmp.Or(m.Type, api.MessageText)
	m.Importance = normalImportance
	var recipients []store.Recipient
	if len(one.to) > 0 {
		recipients = among(p.projects.mail.recipients(p.tx, thread.ID, m.Sender), one.to)
	}
	posted := p.projects.mail.compose(thread, m, recipients)
	posted.postIn(p.tx, place)
	if one.ofDuty {
		p.tx.NoteWake(posted.message)
	}
}

// withdrawal takes messages of a thread out of an agent's tray, since they no longer ask for anything.
type withdrawal struct {
	agent, thread string
	from, through int64
}

func (p *projectTx) withdraw(w withdrawal) {
	if membership, isMember := p.tx.Membership(w.thread, w.agent); isMember {
		p.tx.MarkRead(membership, w.from, w.through, p.now)
	}
}
