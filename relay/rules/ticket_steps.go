package rules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

// errOnlyChecked undoes a step that was only to be checked.
var errOnlyChecked = errors.New("the step was only checked")

// StepTicket takes one step in the work on a ticket.
func (s *Projects) StepTicket(ctx context.Context, me Caller, project string, number int64, action api.TicketAction,
	step api.TicketStep,
) (api.Ticket, error) {
	step.Comment = strings.TrimSpace(step.Comment)
	step.Commit = strings.ToLower(strings.TrimSpace(step.Commit))
	err := checkStep(action, step)
	if err == nil && step.Comment != "" && !step.CheckOnly {
		err = s.limits.sends.check(me.Handle, s.clock())
	}
	if err != nil {
		return api.Ticket{}, err
	}
	ticket, err := changeProject(ctx, s, me, project, func(p *projectTx) (api.Ticket, error) {
		old, err := p.ticket(number)
		if err != nil {
			return api.Ticket{}, err
		}
		ticket, err := p.step(old, action, step)
		if err == nil && step.CheckOnly {
			err = errOnlyChecked
		}
		return ticket, err
	})
	if errors.Is(err, errOnlyChecked) {
		err = nil
	}
	return ticket, err
}

func checkStep(action api.TicketAction, step api.TicketStep) error {
	isHash := (len(step.Commit) == 40 || len(step.Commit) == 64) && strings.Trim(step.Commit, "0123456789abcdef") == ""
	switch {
	case !isHash && (step.Commit != "" || action == api.TicketRecordCommit):
		return Invalid("commit must be a whole hash, as `git rev-parse` prints it")
	case step.Comment == "" && action == api.TicketComment:
		return Invalid("the comment is empty")
	case step.Comment == "" && action == api.TicketSendBack:
		return Invalid("sending a ticket back needs a comment; say what must change")
	}
	return checkSize("comment", step.Comment)
}

func (p *projectTx) step(old store.Ticket, action api.TicketAction, step api.TicketStep) (api.Ticket, error) {
	ticket, kind := old, ""
	var err error
	switch action {
	case api.TicketRecordCommit:
		p.recordCommit(old, step)
		return p.wireTicket(old), nil
	case api.TicketComment:
	case api.TicketClaim:
		kind = "ticket.claimed"
		ticket, err = p.claimTicket(old, step)
	case api.TicketPass:
		kind = "ticket.passed"
		ticket, err = p.passTicket(old)
	case api.TicketFinish:
		kind = "ticket.finished"
		ticket, err = p.finishTicket(old, step)
	case api.TicketAccept:
		kind = "ticket.accepted"
		ticket, err = p.acceptTicket(old, step)
	case api.TicketSendBack:
		kind = "ticket.returned"
		ticket, err = p.sendBack(old)
	default:
		err = Invalid("there is no such step")
	}
	if err != nil {
		return api.Ticket{}, err
	}
	if step.Comment != "" {
		p.comment(ticket, step.Comment)
	}
	wire := p.revise(old, ticket, kind)
	if action == api.TicketSendBack && wire.Revision == old.Revision {
		p.recordSentBack(old)
	}
	return wire, nil
}

// isPerson reports whether the caller is the person, who may take any part in a ticket.
func (p *projectTx) isPerson() bool { return p.me == api.OwnerHandle }

// overrules reports whether a step goes ahead whoever owns or reviews the ticket.
func (p *projectTx) overrules(step api.TicketStep) bool {
	return step.Force && p.admin
}

func (p *projectTx) checkNotWaiting(ticket store.Ticket, force bool) error {
	open := filter(ticket.DependsOn, func(number int64) bool {
		dependency, _ := p.tx.Ticket(p.ID, number)
		return !api.TicketClosed(dependency.State)
	})
	if force || len(open) == 0 {
		return nil
	}
	return conflict(p.wireTicket(ticket),
		"ticket %d waits on %s; its owner is woken when it is ready, and --force goes ahead now",
		ticket.Number, strings.Join(each(open, func(number int64) string { return "ticket " + decimal(number) }), ", "))
}

// claimTicket starts a ticket as the caller's. Of all the agents that try for one with no owner, one wins.
func (p *projectTx) claimTicket(ticket store.Ticket, step api.TicketStep) (store.Ticket, error) {
	refuse := func(format string, args ...any) (store.Ticket, error) {
		return ticket, conflict(p.wireTicket(ticket), format, args...)
	}
	switch {
	case api.TicketClosed(ticket.State):
		return refuse("ticket %d is %s; take another", ticket.Number, ticket.State)
	case ticket.Owner != "" && ticket.Owner != p.me && !p.overrules(step):
		return refuse("@%s has ticket %d already; take another", ticket.Owner, ticket.Number)
	case ticket.Owner == p.me && (ticket.State == api.TicketInProgress || ticket.State == api.TicketInReview):
		return ticket, nil
	case ticket.Reviewer == p.me:
		return refuse("you review ticket %d, so another must do it", ticket.Number)
	}
	if err := p.checkNotWaiting(ticket, step.Force); err != nil {
		return ticket, err
	}
	ticket.Owner = p.me
	return inState(ticket, api.TicketInProgress), nil
}

// passTicket leaves a ticket for another agent to claim.
func (p *projectTx) passTicket(ticket store.Ticket) (store.Ticket, error) {
	switch {
	case api.TicketClosed(ticket.State) || ticket.State == api.TicketInReview:
		return ticket, conflict(p.wireTicket(ticket),
			"ticket %d is %s, so there is nothing to pass on", ticket.Number, ticket.State)
	case ticket.Owner == p.me:
		ticket.Owner = ""
		return inState(ticket, api.TicketTodo), nil
	case ticket.Owner != "":
		return ticket, conflict(p.wireTicket(ticket),
			"@%s has ticket %d, so there is nothing to pass on", ticket.Owner, ticket.Number)
	}
	if duty, found := p.tx.Duty(p.thread(ticket.Number)); found && !slices.Contains(duty.Passed, p.me) {
		p.noteInThread(ticket.Number, "ticket.passed", "@"+p.me+" passed.")
		p.passOffer(&duty, ticket, p.me)
		p.saveDuty(duty, lookEvery)
	}
	return ticket, nil
}

// finishTicket hands a ticket to its reviewer, or makes it done if it has none.
func (p *projectTx) finishTicket(ticket store.Ticket, step api.TicketStep) (store.Ticket, error) {
	switch {
	case ticket.State == api.TicketDone && (step.Commit == "" || step.Commit == ticket.Commit):
		return ticket, nil
	case api.TicketClosed(ticket.State):
		return ticket, conflict(p.wireTicket(ticket), "ticket %d is %s; set it to todo before any more work on it",
			ticket.Number, ticket.State)
	case ticket.Reviewer == p.me && !p.overrules(step):
		return ticket, forbidden("you review ticket %d; accept it once its owner has finished it", ticket.Number)
	}
	if err := p.checkNotWaiting(ticket, step.Force); err != nil {
		return ticket, err
	}
	state, commit := api.TicketDone, step.Commit
	if ticket.Reviewer != "" && !p.overrules(step) {
		state = api.TicketInReview
	}
	if ticket.State == api.TicketInReview {
		commit = cmp.Or(commit, ticket.Commit)
	}
	ticket = inState(ticket, state)
	ticket.Commit = commit
	return ticket, nil
}

func (p *projectTx) acceptTicket(ticket store.Ticket, step api.TicketStep) (store.Ticket, error) {
	switch {
	case ticket.State != api.TicketInReview:
		return ticket, conflict(p.wireTicket(ticket), "ticket %d is %s, and not in review", ticket.Number, ticket.State)
	case ticket.Owner == p.me && !p.isPerson():
		return ticket, forbidden("nobody accepts their own work; @%s reviews ticket %d", ticket.Reviewer, ticket.Number)
	case ticket.Reviewer != p.me && !p.isPerson() && !p.overrules(step):
		return ticket, forbidden("only @%s can accept ticket %d; write a comment instead", ticket.Reviewer, ticket.Number)
	case step.Commit != ticket.Commit:
		return ticket, conflict(p.wireTicket(ticket), "ticket %d offers %s; review that, and name it when you accept",
			ticket.Number, cmp.Or(commitWords(ticket.Commit), "no commit"))
	}
	ticket.State = api.TicketDone
	return ticket, p.checkNotWaiting(ticket, step.Force)
}

func (p *projectTx) sendBack(ticket store.Ticket) (store.Ticket, error) {
	switch {
	case ticket.State != api.TicketInReview && ticket.State != api.TicketInProgress:
		return ticket, conflict(p.wireTicket(ticket),
			"ticket %d is %s, so it cannot be sent back", ticket.Number, ticket.State)
	case p.me != ticket.Reviewer && p.me != ticket.Owner && !p.isPerson():
		return ticket, forbidden("only the reviewer of ticket %d can send it back; write a comment instead", ticket.Number)
	case ticket.Owner == "":
		return inState(ticket, api.TicketTodo), nil
	}
	return inState(ticket, api.TicketInProgress), nil
}

// recordSentBack is for a ticket that never left its owner, as when its landing met a conflict.
func (p *projectTx) recordSentBack(ticket store.Ticket) {
	p.record(p.me, "ticket.returned", ticket.Number, api.EventDetail{Ticket: new(brief(p.wireTicket(ticket)))})
}

func (p *projectTx) recordCommit(ticket store.Ticket, step api.TicketStep) {
	subject, _, _ := strings.Cut(step.Comment, "\n")
	subject, _ = Preview(subject, "")
	p.noteInThread(ticket.Number, "ticket.commit", fmt.Sprintf("@%s made commit %s: %q", p.me, step.Commit, subject))
	if duty, found := p.tx.Duty(p.thread(ticket.Number)); found && duty.Agent == p.me {
		duty.Fruitless, duty.ActiveAt = 0, p.now
		p.tx.SaveDuty(duty)
	}
}

func commitWords(hash string) string {
	if hash == "" {
		return ""
	}
	return "commit " + hash
}
