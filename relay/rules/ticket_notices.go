package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

// describeRevision is a change as the ticket's thread shows it.
func describeRevision(old, ticket store.Ticket, kind string) string {
	var changes []string
	note := func(differs bool, words string) {
		if differs {
			changes = append(changes, words)
		}
	}
	who := func(handle string) string {
		if handle == "" {
			return "nobody"
		}
		return "@" + handle
	}
	note(ticket.Title != old.Title, "title "+strconv.Quote(ticket.Title))
	note(ticket.Body != old.Body && old.Revision > 0, "a new body")
	note(ticket.State != old.State, "state "+ticket.State)
	note(ticket.Owner != old.Owner, "owner "+who(ticket.Owner))
	note(ticket.Reviewer != old.Reviewer, "reviewer "+who(ticket.Reviewer))
	note(ticket.Tag != old.Tag, "tag "+cmp.Or(ticket.Tag, "none"))
	note(!slices.Equal(ticket.DependsOn, old.DependsOn), fmt.Sprint("depends on ", ticket.DependsOn))
	note(ticket.Commit != old.Commit && ticket.Commit != "", commitWords(ticket.Commit))
	note(ticket.Reason != old.Reason && ticket.Reason != "", "reason "+strconv.Quote(ticket.Reason))
	return fmt.Sprintf("@%s %s ticket %d: %s.",
		ticket.Author, strings.TrimPrefix(kind, "ticket."), ticket.Number, strings.Join(changes, ", "))
}

// dutyNotice returns the event and the words of the wake that gives a duty.
func (p *projectTx) dutyNotice(old, ticket store.Ticket, kind string) (event, text string) {
	const next = "Read it, claim it, and finish it when the work is done."
	switch {
	case ticket.State == api.TicketInReview:
		return "ticket.review", fmt.Sprintf("@%s asks you to review ticket %d%s. Accept it, or send it back with a comment.",
			p.me, ticket.Number, strings.TrimSuffix(", at "+commitWords(ticket.Commit), ", at "))
	case kind == "ticket.returned":
		return kind, fmt.Sprintf("@%s sent ticket %d back. Read the comment, mend the work, and finish it again.",
			p.me, ticket.Number)
	case ticket.Owner != old.Owner:
		return "ticket.assigned", fmt.Sprintf("@%s gave you ticket %d. %s", p.me, ticket.Number, next)
	}
	return "ticket.ready", fmt.Sprintf("your ticket %d is ready. %s", ticket.Number, next)
}

// announceBlocked tells a ticket's creator and the person.
func (p *projectTx) announceBlocked(ticket store.Ticket) {
	why := quoted(p.me, ticket.Reason)
	if p.me == SystemHandle {
		why = " The reason: " + ticket.Reason + "."
	}
	forCreator := "Read its thread. Help its owner and set it to todo, give it to another, cancel it, " +
		"or tell whoever asked for it."
	if p.me == SystemHandle && strings.HasPrefix(ticket.Reason, personCancelled) {
		forCreator = "Leave it as it is, since only a person should start it again. Tell whoever asked for it."
	}
	p.escalate(ticket, "ticket.blocked", fmt.Sprintf("ticket %d is blocked.%s", ticket.Number, why), forCreator,
		fmt.Sprintf("To try again: agentchat ticket update %d --state todo --project %s", ticket.Number, p.Name))
}

// escalate tells a ticket's creator and the person of trouble, and each of them what to do about it.
// It leaves out whoever caused the trouble, and an owner that made its own ticket.
func (p *projectTx) escalate(ticket store.Ticket, event, trouble, forCreator, forPerson string) {
	if !slices.Contains([]string{p.me, ticket.Owner, api.OwnerHandle}, ticket.Creator) && forCreator != "" {
		p.wakeInThread(ticket.Number, ticket.Creator, event, trouble+" "+forCreator)
	} else {
		p.noteInThread(ticket.Number, event, trouble)
	}
	if !p.isPerson() {
		p.wake(api.OwnerHandle, event, ticket.Number, "%s %s", trouble, forPerson)
	}
}

// announceClosed tells a ticket's creator if it was the last. For a trigger's, it tells the person.
func (p *projectTx) announceClosed(ticket store.Ticket) {
	if isTrigger(p.tx, ticket.Creator) {
		if !p.isPerson() {
			p.wake(api.OwnerHandle, "ticket.closed", ticket.Number, "ticket %d, from @%s, is %s.",
				ticket.Number, ticket.Creator, ticket.State)
		}
		return
	}
	// A run that closes its own agent's last ticket may know nothing of who asked for the work.
	if knows := ticket.Creator == p.me && ticket.AskedBy == ""; knows || p.tx.HasOpenTickets(p.ID, ticket.Creator) {
		return
	}
	report := "whoever asked for the work"
	if ticket.AskedBy != "" {
		report = "@" + ticket.AskedBy + ", who asked for the work"
	}
	if ticket.Creator == api.OwnerHandle {
		report = ""
	} else {
		report = " Look over the result, and report to " + report + "."
	}
	p.wakeInThread(ticket.Number, ticket.Creator, "ticket.all_done",
		fmt.Sprintf("ticket %d is %s, and it was the last open one that you created.%s", ticket.Number, ticket.State,
			report))
}

// forTicket names the ticket of a lock or an approval in a notice, if it has one.
func forTicket(number int64) string {
	if number == 0 {
		return ""
	}
	return " for ticket " + decimal(number)
}

// callersTicket returns the ticket that the caller is working on, or zero if that cannot be told.
func (p *projectTx) callersTicket() int64 {
	if ticket, isThread := api.TicketOf(p.wokenBy().ConversationID); isThread && string(ticket.ProjectID) == p.ID {
		return ticket.Number
	}
	if numbers := p.tx.WorkOf(p.ID, p.me, 2); len(numbers) == 1 {
		return numbers[0]
	}
	return 0
}

// wokenBy returns the message that woke the caller's run, or zero.
func (p *projectTx) wokenBy() store.Message { return wakingMessage(p.tx, p.caller) }

func wakingMessage(tx *store.Tx, me Caller) store.Message {
	if me.Run.WokenBy == "" {
		return store.Message{}
	}
	letter, _ := tx.Letter(me.Handle, string(me.Run.WokenBy))
	return letter.Message
}

// wakeAbout is wake for the end of a wait. If that was for a ticket, the agent goes on in the ticket's thread.
func (p *projectTx) wakeAbout(ticket int64, agent, kind string, subject any, format string, args ...any) {
	p.wake(agent, kind, subject, format, args...)
	if ticket == 0 {
		return
	}
	p.prompts[len(p.prompts)-1].thread = p.thread(ticket)
	if duty, found := p.tx.Duty(p.thread(ticket)); found && duty.Agent == agent {
		duty.WokenAt = p.now
		duty.ActiveAt = p.now
		duty.GoOnAt = 0
		p.tx.SaveDuty(duty)
	}
}
