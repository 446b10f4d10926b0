package rules

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

const (
	maxTitle        = 200
	maxDependencies = 64
)

// ticketState takes "In progress" and "in-progress" for in_progress.
func ticketState(typed string) (string, error) {
	state := strings.NewReplacer(" ", "_", "-", "_").Replace(strings.ToLower(strings.TrimSpace(typed)))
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
func (s *Service) CreateTicket(ctx context.Context, me Caller, project string, change api.TicketChange) (api.Ticket, error) {
	return changeProject(ctx, s, me, project, func(p *projectTx) (api.Ticket, error) {
		ticket, err := p.edit(store.Ticket{Number: p.LastTicket + 1, State: api.TicketTodo}, change)
		if err != nil {
			return api.Ticket{}, err
		}
		p.LastTicket++
		return p.revise(store.Ticket{}, ticket, "ticket.created"), nil
	})
}

// UpdateTicket gives a ticket a new revision, unless the change changes nothing.
func (s *Service) UpdateTicket(ctx context.Context, me Caller, project string, number int64, change api.TicketChange) (api.Ticket, error) {
	return changeProject(ctx, s, me, project, func(p *projectTx) (api.Ticket, error) {
		old, err := p.ticket(number)
		if err != nil {
			return api.Ticket{}, err
		}
		ticket, err := p.edit(old, change)
		if err != nil {
			return api.Ticket{}, err
		}
		if ticket.Title == old.Title && ticket.Body == old.Body && ticket.Owner == old.Owner && ticket.State == old.State && slices.Equal(ticket.DependsOn, old.DependsOn) {
			return p.wireTicket(old), nil
		}
		return p.revise(old, ticket, "ticket.updated"), nil
	})
}

// ClaimTicket starts a ticket as the caller's. It must be unowned, or the caller's
// and not yet started, so of all agents and sessions that try, one wins.
func (s *Service) ClaimTicket(ctx context.Context, me Caller, project string, number int64) (api.Ticket, error) {
	return changeProject(ctx, s, me, project, func(p *projectTx) (api.Ticket, error) {
		old, err := p.ticket(number)
		switch {
		case err != nil:
			return api.Ticket{}, err
		case old.State == api.TicketDone:
			return api.Ticket{}, conflict(p.wireTicket(old), "ticket %d is done; take another", number)
		case old.Owner != "" && (old.Owner != p.me || old.State != api.TicketTodo):
			return api.Ticket{}, conflict(p.wireTicket(old), "@%s has ticket %d already; take another", old.Owner, number)
		}
		ticket := old
		ticket.Owner, ticket.State = p.me, api.TicketInProgress
		return p.revise(old, ticket, "ticket.claimed"), nil
	})
}

// edit returns ticket with a change applied, or what is wrong with that.
func (p *projectTx) edit(ticket store.Ticket, change api.TicketChange) (store.Ticket, error) {
	if change.IfRevision != nil && *change.IfRevision != ticket.Revision {
		return ticket, conflict(p.wireTicket(ticket), "ticket %d is at revision %d; read it before you try again", ticket.Number, ticket.Revision)
	}
	apply(&ticket.Title, change.Title)
	if change.Body.Set {
		ticket.Body = change.Body.Text
	}
	state, err := ticketState(change.State)
	ticket.State = cmp.Or(state, ticket.State)
	if err = cmp.Or(err, checkLine("title", ticket.Title, 1, maxTitle), checkSize("body", ticket.Body)); err != nil {
		return ticket, err
	}
	if apply(&ticket.Owner, change.Owner) && ticket.Owner != "" {
		if ticket.Owner, err = p.member(ticket.Owner); err != nil {
			return ticket, err
		}
	}
	if change.DependsOn != nil {
		ticket.DependsOn = slices.Compact(slices.Sorted(slices.Values(change.DependsOn)))
		err = p.checkDependencies(ticket)
	}
	return ticket, err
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
			return Invalid("ticket %d depends on %d, directly or through others, so this would make a cycle; remove that dependency first", number, ticket.Number)
		}
	}
	return nil
}

func (p *projectTx) ready(ticket store.Ticket) bool {
	return ticket.State == api.TicketTodo && len(p.tx.WaitingOn(p.ID, ticket.Number)) == 0
}

// revise stores ticket as the revision after old, and wakes each owner that this gives work, once.
func (p *projectTx) revise(old, ticket store.Ticket, kind string) api.Ticket {
	wasReady := p.ready(old)
	ticket.Revision, ticket.Author, ticket.CreatedAt = old.Revision+1, p.me, p.now
	p.tx.AddRevision(p.ID, ticket)
	wire := p.wireTicket(ticket)
	p.record(p.me, kind, ticket.Number, api.EventDetail{Ticket: new(brief(wire))})
	switch {
	case ticket.Owner == "" || ticket.Owner == p.me || ticket.State == api.TicketDone:
	case ticket.Owner != old.Owner && len(wire.WaitingOn) > 0:
		p.wake(ticket.Owner, "ticket.assigned", ticket.Number, "@%s gave you ticket %d. It waits on other tickets; you will be told when it is ready.", p.me, ticket.Number)
	case ticket.Owner != old.Owner:
		p.wake(ticket.Owner, "ticket.assigned", ticket.Number, "@%s gave you ticket %d. Read it, and keep its state up to date.", p.me, ticket.Number)
	case wire.Ready && !wasReady:
		p.announceReady(ticket)
	}
	if ticket.State == api.TicketDone && old.State != api.TicketDone {
		p.finishedTicket = true
		for _, number := range wire.NeededBy {
			if next, _ := p.tx.Ticket(p.ID, number); p.ready(next) {
				p.record(SystemHandle, "ticket.ready", number, api.EventDetail{Ticket: new(brief(p.wireTicket(next)))})
				// Its owner is woken even if it finished the last one itself: that run may be about to end.
				p.announceReady(next)
			}
		}
	}
	return wire
}

func (p *projectTx) announceReady(ticket store.Ticket) {
	if ticket.Owner != "" {
		p.wake(ticket.Owner, "ticket.ready", ticket.Number, "your ticket %d is ready. Read it, claim it, and mark it done when it is.", ticket.Number)
	}
}

// Ticket reads a ticket.
func (s *Service) Ticket(ctx context.Context, me Caller, project string, number int64) (api.Ticket, error) {
	return readProject(ctx, s, me, project, func(p *projectTx) (api.Ticket, error) {
		ticket, err := p.ticket(number)
		return p.wireTicket(ticket), err
	})
}

// Tickets lists tickets by number, without their bodies.
func (s *Service) Tickets(ctx context.Context, me Caller, project string, pick api.TicketFilter, listing Listing) (page api.List[api.Ticket], err error) {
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
			func(t store.Ticket) api.Ticket { return brief(p.wireTicket(t)) }, func(t store.Ticket) string { return decimal(t.Number) }), nil
	})
}

// TicketRevisions lists a ticket's revisions, oldest first.
func (s *Service) TicketRevisions(ctx context.Context, me Caller, project string, number int64, listing Listing) (api.List[api.TicketRevision], error) {
	return readProject(ctx, s, me, project, func(p *projectTx) (page api.List[api.TicketRevision], _ error) {
		after, size, pageErr := listing.numbered()
		if _, err := p.ticket(number); err != nil || pageErr != nil {
			return page, cmp.Or(err, pageErr)
		}
		return pageOf(p, p.tx.TicketRevisions(p.ID, number, after, size), size, wireRevision, func(t store.Ticket) string { return decimal(t.Revision) }), nil
	})
}

func wireRevision(t store.Ticket) api.TicketRevision {
	return api.TicketRevision{
		Revision: t.Revision, Title: t.Title, Body: t.Body, Owner: t.Owner, State: t.State,
		DependsOn: append([]int64{}, t.DependsOn...), UpdatedBy: t.Author, UpdatedAt: at(t.CreatedAt),
	}
}

func (p *projectTx) wireTicket(t store.Ticket) api.Ticket {
	waiting := append([]int64{}, p.tx.WaitingOn(p.ID, t.Number)...)
	return api.Ticket{
		Number: t.Number, TicketRevision: wireRevision(t), Ready: t.State == api.TicketTodo && len(waiting) == 0,
		WaitingOn: waiting, NeededBy: append([]int64{}, p.tx.NeededBy(p.ID, t.Number)...),
	}
}

func brief(ticket api.Ticket) api.Ticket {
	ticket.Body = ""
	return ticket
}
