package rules

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

const (
	maxTitle        = 200
	maxDependencies = 64
)

func ticketState(typed string) (string, error) {
	state := api.TicketState(typed)
	return state, checkOption("state", state, api.TicketStates()...)
}

func (p *projectTx) ticket(number int64) (store.Ticket, error) {
	ticket, found := p.tx.Ticket(p.ID, number)
	if !found {
		return ticket, notFound(api.CodeTicketNotFound, "%s has no ticket %d; take a number from its list", p.Name, number)
	}
	return ticket, nil
}

// CreateTicket adds a ticket, which is todo unless the change says otherwise.
func (s *Projects) CreateTicket(ctx context.Context, me Caller, project string, change api.TicketChange,
) (api.Ticket, error) {
	return changeProject(ctx, s, me, project, func(p *projectTx) (api.Ticket, error) {
		blank := store.Ticket{Number: p.LastTicket + 1, State: api.TicketTodo, Creator: p.me}
		if sender := p.wokenBy().Sender; sender != SystemHandle {
			blank.AskedBy = sender
		}
		ticket, err := p.edit(blank, change)
		if err != nil {
			return api.Ticket{}, err
		}
		p.LastTicket++
		return p.revise(store.Ticket{}, ticket, "ticket.created"), nil
	})
}

// UpdateTicket gives a ticket a new revision, unless the change changes nothing.
func (s *Projects) UpdateTicket(ctx context.Context, me Caller, project string, number int64, change api.TicketChange,
) (api.Ticket, error) {
	return changeProject(ctx, s, me, project, func(p *projectTx) (api.Ticket, error) {
		old, err := p.ticket(number)
		if err != nil {
			return api.Ticket{}, err
		}
		ticket, err := p.edit(old, change)
		if err != nil {
			return api.Ticket{}, err
		}
		return p.revise(old, ticket, "ticket.updated"), nil
	})
}

// edit returns a ticket with a change applied, or what is wrong with that.
func (p *projectTx) edit(old store.Ticket, change api.TicketChange) (store.Ticket, error) {
	if change.IfRevision != nil && *change.IfRevision != old.Revision {
		return old, conflict(p.wireTicket(old), "ticket %d is at revision %d; read it before you try again",
			old.Number, old.Revision)
	}
	ticket := old
	if err := cmp.Or(editWords(&ticket, change), p.editPeople(&ticket, change)); err != nil {
		return old, err
	}
	if change.DependsOn != nil {
		ticket.DependsOn = sortedSet(change.DependsOn)
		if err := p.checkDependencies(ticket); err != nil {
			return old, err
		}
	}
	ticket, err := p.editState(ticket, change)
	if reason := strings.TrimSpace(change.Reason); err == nil && reason != "" && !keepsReason(ticket.State) {
		p.comment(ticket, reason)
	}
	return ticket, err
}

// keepsReason reports whether a ticket in this state says why. The reason for any other change is a comment.
func keepsReason(state string) bool {
	return state == api.TicketBlocked || state == api.TicketCancelled
}

func editWords(ticket *store.Ticket, change api.TicketChange) error {
	apply(&ticket.Title, change.Title)
	if change.Body.Set {
		ticket.Body = change.Body.Text
	}
	if apply(&ticket.Tag, change.Tag) && ticket.Tag != "" {
		tag, err := api.ParseTag(ticket.Tag)
		if err != nil {
			return Invalid("%v", err)
		}
		ticket.Tag = string(tag)
	}
	return cmp.Or(checkLine("title", ticket.Title, 1, maxTitle), checkSize("body", ticket.Body))
}

func (p *projectTx) editPeople(ticket *store.Ticket, change api.TicketChange) (err error) {
	if apply(&ticket.Owner, change.Owner) && ticket.Owner != "" {
		if ticket.Owner, err = p.member(ticket.Owner); err != nil {
			return err
		}
	}
	if apply(&ticket.Reviewer, change.Reviewer) && ticket.Reviewer != "" {
		if ticket.Reviewer, err = p.member(ticket.Reviewer); err != nil {
			return err
		}
	}
	if ticket.Owner != "" && ticket.Owner == ticket.Reviewer && (change.Owner.Set || change.Reviewer.Set) {
		return Invalid("@%s cannot both own a ticket and review it; name another for one of the two", ticket.Owner)
	}
	return nil
}

// editState gives a change of state the rules of the step that it stands for.
func (p *projectTx) editState(ticket store.Ticket, change api.TicketChange) (store.Ticket, error) {
	state, err := ticketState(change.State)
	state = cmp.Or(state, ticket.State)
	var reason string
	if keepsReason(state) {
		reason = strings.TrimSpace(change.Reason)
	}
	if err = cmp.Or(err, checkLength("reason", reason, 0, maxRemark), checkSize("reason", change.Reason)); err != nil {
		return ticket, err
	}
	switch {
	case state == api.TicketInReview && ticket.Reviewer == "":
		return ticket, Invalid("a ticket in review needs a reviewer; name one, or give it another state")
	case state == ticket.State:
		ticket.Reason = cmp.Or(reason, ticket.Reason)
		return ticket, nil
	case state == api.TicketDone:
		return p.finishTicket(ticket, api.TicketStep{Force: change.Force})
	case state == api.TicketInReview:
		ticket, err = p.finishTicket(ticket, api.TicketStep{Force: change.Force})
		ticket.State = state // an admin's force has made it done
		return ticket, err
	case state == api.TicketInProgress:
		err = p.checkNotWaiting(ticket, change.Force)
	}
	ticket = inState(ticket, state)
	ticket.Reason = reason
	return ticket, err
}

// inState returns a ticket in another state, without what belonged to the last.
func inState(ticket store.Ticket, state string) store.Ticket {
	ticket.State = state
	ticket.Reason = ""
	ticket.Commit = ""
	return ticket
}

func (p *projectTx) checkDependencies(ticket store.Ticket) error {
	if len(ticket.DependsOn) > maxDependencies {
		return Invalid("a ticket depends on at most %d others; gather some under a ticket of their own", maxDependencies)
	}
	downstream := p.tx.Downstream(p.ID, ticket.Number)
	for _, number := range ticket.DependsOn {
		switch _, err := p.ticket(number); {
		case err != nil:
			return err
		case number == ticket.Number:
			return Invalid("ticket %d cannot depend on itself", number)
		case slices.Contains(downstream, number):
			return Invalid("ticket %d depends on %d, directly or through others, so this would make a cycle; "+
				"remove that dependency first", number, ticket.Number)
		}
	}
	return nil
}

func (p *projectTx) ready(ticket store.Ticket) bool {
	return ticket.State == api.TicketTodo && len(p.tx.WaitingOn(p.ID, ticket.Number)) == 0
}

// revise stores ticket as the revision after old, unless they are the same, and wakes those that this gives work.
func (p *projectTx) revise(old, ticket store.Ticket, kind string) api.Ticket {
	if reflect.DeepEqual(wireRevision(old), wireRevision(ticket)) {
		return p.wireTicket(old)
	}
	ticket.Revision = old.Revision + 1
	ticket.Author = p.me
	ticket.CreatedAt = p.now
	p.tx.AddRevision(p.ID, ticket)
	wire := p.wireTicket(ticket)
	p.record(p.me, kind, ticket.Number, api.EventDetail{Ticket: new(brief(wire))})
	p.noteInThread(ticket.Number, kind, describeRevision(old, ticket, kind))
	p.assignDuty(old, ticket, kind)
	if old.Revision > 0 && api.TicketClosed(ticket.State) != api.TicketClosed(old.State) {
		p.updateDependents(ticket, 0)
	}
	if ticket.State == api.TicketCancelled && old.State != api.TicketCancelled {
		p.rejectApprovalsFor(ticket.Number)
	}

	switch {
	case ticket.State == old.State:
	case ticket.State == api.TicketBlocked:
		p.announceBlocked(ticket)
	case api.TicketClosed(ticket.State) && old.Revision > 0 && !api.TicketClosed(old.State):
		p.finishedTicket = p.finishedTicket || ticket.State == api.TicketDone
		p.announceClosed(ticket)
	}
	return wire
}

// Ticket reads a ticket.
func (s *Projects) Ticket(ctx context.Context, me Caller, project string, number int64) (api.Ticket, error) {
	return readProject(ctx, s, me, project, func(p *projectTx) (api.Ticket, error) {
		ticket, err := p.ticket(number)
		return p.wireTicket(ticket), err
	})
}

// Tickets lists tickets by number, without their bodies.
func (s *Projects) Tickets(ctx context.Context, me Caller, project string, pick api.TicketFilter, listing Listing,
) (page api.List[api.Ticket], err error) {
	var ownerErr error
	if pick.Owner != "" {
		pick.Owner, ownerErr = parseHandle(pick.Owner)
	}
	after, size, pageErr := listing.numbered()
	if pick.State, err = ticketState(pick.State); cmp.Or(err, ownerErr, pageErr) != nil {
		return page, cmp.Or(err, ownerErr, pageErr)
	}
	return readProject(ctx, s, me, project, func(p *projectTx) (api.List[api.Ticket], error) {
		return pageOf(p, p.tx.Tickets(p.ID, store.TicketFilter(pick), after, size), size,
			func(t store.Ticket) api.Ticket { return brief(p.wireTicket(t)) },
			func(t store.Ticket) string { return decimal(t.Number) }), nil
	})
}

// TicketRevisions lists a ticket's revisions, oldest first.
func (s *Projects) TicketRevisions(ctx context.Context, me Caller, project string, number int64, listing Listing,
) (api.List[api.TicketRevision], error) {
	return readProject(ctx, s, me, project, func(p *projectTx) (page api.List[api.TicketRevision], _ error) {
		after, size, pageErr := listing.numbered()
		if _, err := p.ticket(number); err != nil || pageErr != nil {
			return page, cmp.Or(err, pageErr)
		}
		return pageOf(p, p.tx.TicketRevisions(p.ID, number, after, size), size, wireRevision,
			func(t store.Ticket) string { return decimal(t.Revision) }), nil
	})
}

func wireRevision(t store.Ticket) api.TicketRevision {
	return api.TicketRevision{
		Revision: t.Revision, Title: t.Title, Body: t.Body, Owner: t.Owner, State: t.State,
		Reviewer: t.Reviewer, Reason: t.Reason, Commit: t.Commit, Tag: t.Tag,
		DependsOn: append([]int64{}, t.DependsOn...), UpdatedBy: t.Author, UpdatedAt: at(t.CreatedAt),
	}
}

func (p *projectTx) wireTicket(t store.Ticket) api.Ticket {
	waiting := append([]int64{}, p.tx.WaitingOn(p.ID, t.Number)...)
	return api.Ticket{
		Number: t.Number, TicketRevision: wireRevision(t), Ready: t.State == api.TicketTodo && len(waiting) == 0,
		Creator: t.Creator, Thread: p.thread(t.Number),
		WaitingOn: waiting, NeededBy: append([]int64{}, p.tx.NeededBy(p.ID, t.Number)...),
	}
}

func brief(ticket api.Ticket) api.Ticket {
	ticket.Body = ""
	return ticket
}
