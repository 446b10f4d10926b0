package rules

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/termtext"
	"github.com/agentchat-go/agentchat/relay/store"
)

// receiptLife is how long a redelivery is recognised. Senders retry, or let a person redeliver, for some days.
const receiptLife = 30 * 24 * time.Hour

// input is one time that a trigger is set off.
type input struct {
	source  api.Source
	text    string // the whole message
	event   string
	dropped outcome // if that could be told without the database

	id        string // that its sender gave it
	digest    string // of a script's whole output
	ifChanged bool
	caller    Caller // that fired it with a key, perhaps from a run
}

type outcome struct {
	result api.TriggerResult
	detail string
}

func (in input) drop(result api.TriggerResult, detail string) input {
	in.dropped = outcome{result, detail}
	return in
}

// handleInput passes an input on for a locked trigger, or drops it, and records which.
func (s *Triggers) handleInput(tx *store.Tx, t trigger, in input) store.TriggerDelivery {
	before, ended := t.Trigger, in.dropped
	if ended.result == "" {
		ended = s.passOn(tx, &t, in)
	}
	// Empty output counts too, so that a failure which went away and came back is news again.
	if in.digest != "" && (ended.result == api.TriggerSent || ended.result == api.TriggerEmpty) {
		t.InputDigest = in.digest
	}
	if t.Trigger != before {
		tx.SaveTrigger(t.Trigger)
	}
	return s.recordDelivery(tx, t, in.event, ended)
}

func (s *Triggers) passOn(tx *store.Tx, t *trigger, in input) outcome {
	receipt := hashKey(fmt.Sprint(t.Name, " ", t.CreatedAt, " ", in.id))
	switch {
	case in.id != "" && tx.HasReceipt(receipt):
		return outcome{api.TriggerDuplicate, "a delivery with this id was sent before"}
	case in.ifChanged && in.digest == t.InputDigest:
		return outcome{result: api.TriggerUnchanged}
	}
	if t.spec.Ticket {
		tx.LockConversation(tx.ProjectID(t.spec.Project))
	}
	project, err := s.findTarget(tx, *t)
	if err != nil {
		return outcome{api.TriggerFailed, s.Refusal(err).Message}
	}
	if in.source == api.SourceSchedule {
		if what := stillWaiting(tx, *t, project); what != "" {
			return outcome{api.TriggerUnanswered, what}
		}
	}
	if s.limits.triggerSends.take(t.Name, s.clock()) > 0 {
		return outcome{result: api.TriggerRateLimited}
	}
	if in.id != "" {
		tx.AddReceipt(receipt, s.now())
	}
	if t.spec.Ticket {
		return outcome{api.TriggerSent, s.openTicketFor(tx, t, project, in)}
	}
	return outcome{api.TriggerSent, s.sendFor(tx, *t, project, in)}
}

// findTarget checks that a trigger's agent and project can take what it sends, and returns the project's id.
func (s *Triggers) findTarget(tx *store.Tx, t trigger) (project string, err error) {
	if t.spec.Project != "" {
		project = tx.ProjectID(t.spec.Project)
		if group, found := tx.Conversation(project); !found || group.DeletedAt != 0 {
			return "", notFound(api.CodeProjectNotFound,
				"this relay has no project of that name; `agentchat project list` names them")
		}
	}
	for _, handle := range []string{t.spec.To, t.spec.Reviewer} {
		if handle == "" || handle == api.OwnerHandle {
			continue
		}
		if _, err := agentNotTrigger(tx, Caller{}, handle); err != nil {
			return "", err
		}
		if _, member := tx.Membership(project, handle); project != "" && !member {
			return "", Invalid("@%s is not a member of %s; add it to the project", handle, t.spec.Project)
		}
	}
	if tx.Blocked(t.spec.To, t.handle()) {
		return "", Invalid("@%s has blocked @%s; it must lift the block", t.spec.To, t.handle())
	}
	return project, nil
}

// sendFor writes a trigger's message. Its marks decide how far the run that it wakes may reach.
func (s *Triggers) sendFor(tx *store.Tx, t trigger, project string, in input) (detail string) {
	marks := api.Marks{Source: in.source, Narrow: in.source == api.SourceOutside || project != "", Project: project}
	membership := s.mail.lockDirect(tx, t.handle(), t.spec.To)
	place := s.chains.linkTo(tx, in.caller, chainOfRun(tx, in.caller))
	posted := s.postAsTrigger(tx, membership, store.Message{Text: in.text, Metadata: string(marks.Metadata())}, place)
	detail = "to @" + t.spec.To
	if why := notWoken(s.mail.willWake(posted, posted.recipients[0]), t); why != "" && t.spec.To != api.OwnerHandle {
		detail += ", not woken then: " + why
	}
	return detail
}

// lockDirect returns a sender's membership in its conversation with a peer, which it opens if need be.
func (s *Mail) lockDirect(tx *store.Tx, from, to string) store.Membership {
	membership, found := tx.LockMembership(directID(from, to), from)
	if found {
		return membership
	}
	if to == api.OwnerHandle {
		s.accounts.addOwner(tx)
	}
	return s.openDirect(tx, from, to)
}

func (s *Triggers) postAsTrigger(tx *store.Tx, membership store.Membership, m store.Message, place link) posting {
	m.Sender = membership.Agent
	m.Type = api.MessageText
	m.Importance = cmp.Or(m.Importance, normalImportance)
	posted := s.mail.compose(membership.Conversation, m, s.mail.recipients(tx, membership.Conversation.ID, membership.Agent))
	posted.postIn(tx, place)
	return posted
}

// openTicketFor adds a ticket to a locked project. A stranger's words go only in its body,
// since titles are shown to runs that other things woke.
func (s *Triggers) openTicketFor(tx *store.Tx, t *trigger, project string, in input) (detail string) {
	p, _ := s.projects.openProject(tx, project, t.handle())
	p.caller = in.caller
	p.expire()
	p.LastTicket++
	firstLine, _, _ := strings.Cut(t.spec.Text, "\n")
	ticket := store.Ticket{
		Number: p.LastTicket, State: api.TicketTodo, Creator: t.handle(), Body: in.text,
		Title: fmt.Sprintf("%.*s", maxTitle, cmp.Or(termtext.Line(firstLine), "From @"+t.handle())),
		Owner: t.spec.To, Reviewer: t.spec.Reviewer, Tag: t.spec.Tag,
	}
	if in.source == api.SourceSchedule {
		ticket.Creator = api.OwnerHandle
	}
	p.revise(store.Ticket{}, ticket, "ticket.created")
	p.finish()
	t.LastTicket = ticket.Number
	return fmt.Sprintf("as ticket %d of %s", ticket.Number, p.Name)
}

// recordDelivery counts a drop that is like the one before it, so that a check made every minute pushes out nothing.
// The owner is told of the first failure in a row.
func (s *Triggers) recordDelivery(tx *store.Tx, t trigger, event string, ended outcome) store.TriggerDelivery {
	recent := tx.TriggerDeliveries(t.Name, keptDeliveries)
	d := store.TriggerDelivery{
		Seq: 1, Count: 1, CreatedAt: s.now(), Result: string(ended.result), Event: event, Detail: ended.detail,
	}
	if len(recent) > 0 {
		last := recent[0]
		d.Seq = last.Seq + 1
		same := d.Result == last.Result && d.Event == last.Event && d.Detail == last.Detail
		if same && ended.result != api.TriggerSent {
			d.Seq, d.Count = last.Seq, last.Count+1
		}
	}
	tx.SaveTriggerDelivery(t.Name, d, keptDeliveries)
	if ended.result == api.TriggerFailed && !wasFailing(recent) {
		text := fmt.Sprintf("Trigger %s could not deliver: %s. To see it: agentchat trigger show %[1]s", t.Name,
			ended.detail)
		s.mail.tell(tx, api.OwnerHandle, store.Message{Text: text})
	}
	return d
}

func wasFailing(recent []store.TriggerDelivery) bool {
	for _, d := range recent {
		if result := api.TriggerResult(d.Result); result == api.TriggerSent || result == api.TriggerFailed {
			return result == api.TriggerFailed
		}
	}
	return false
}

// sourceOf says whose words a card stands for, if a trigger passed them on. Newest is its newest unread message.
func sourceOf(tx *store.Tx, membership store.Membership, newest store.Message) api.Source {
	if ref, isThread := api.TicketOf(membership.Conversation.ID); isThread {
		if ticket, _ := tx.Ticket(string(ref.ProjectID), ref.Number); isTrigger(tx, ticket.Creator) {
			return api.SourceOutside
		}
	} else if isTrigger(tx, newest.Sender) {
		return api.Message{Metadata: []byte(newest.Metadata)}.Marks().Source
	}
	return ""
}
