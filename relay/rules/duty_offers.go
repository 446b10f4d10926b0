package rules

import (
	"fmt"
	"slices"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

const (
	// offerPatience is how long an offer waits for its run before it goes to another agent that is free.
	offerPatience = 5 * time.Minute

	nobodyClaims = "it has no owner, and no listener claims such tickets"
)

func offerWords(ticket store.Ticket) string {
	return fmt.Sprintf("ticket %d is ready and has no owner. Read it. Claim it and do the work, or pass.",
		ticket.Number)
}

// claimants returns the agents whose listeners take a ticket and that have not passed.
// Those that name its tag come first.
func (p *projectTx) claimants(duty store.Duty, ticket store.Ticket) (free []string, anyBusy bool) {
	var generalists []string
	for _, listener := range p.tx.ListenersIn(p.ID) {
		terms := decodeTerms(listener.Terms)
		byTag := slices.Contains(terms.Claim, api.ID(ticket.Tag))
		held := terms.Hold.Reason != "" && (terms.Hold.Until.IsZero() || terms.Hold.Until.After(p.projects.clock()))
		switch {
		case !byTag && !slices.Contains(terms.Claim, api.AnyTag), held:
		case listener.Agent == ticket.Reviewer, slices.Contains(duty.Passed, listener.Agent):
		case listener.Busy:
			anyBusy = true
		case byTag:
			free = append(free, listener.Agent)
		default:
			generalists = append(generalists, listener.Agent)
		}
	}
	return append(free, generalists...), anyBusy
}

// offerTicket moves an offer to one free agent, or to nobody if there is none.
func (p *projectTx) offerTicket(duty *store.Duty, ticket store.Ticket) {
	p.withdrawWake(duty)
	free, _ := p.claimants(*duty, ticket)
	duty.Agent = ""
	duty.Fruitless = 0
	duty.GoOnAt = 0
	if len(free) > 0 {
		duty.Agent = free[0]
		duty.AbsentAt = 0
		duty.Unserved = ""
		duty.UnservedAt = 0
		p.wakeFor(duty, "ticket.offered", offerWords(ticket))
	}
}

// passOffer records that an agent will not take a ticket, and asks the next if it had the offer.
func (p *projectTx) passOffer(duty *store.Duty, ticket store.Ticket, agent string) {
	duty.Passed = append(duty.Passed, agent)
	if duty.Agent == agent {
		p.offerTicket(duty, ticket)
	}
}

// seekOwner is a look at a ticket that is on offer to nobody. It returns when to look again.
func (l *dutyCheck) seekOwner() time.Duration {
	l.offerTicket(&l.duty, l.ticket)
	if l.duty.Agent != "" {
		return lookEvery
	}
	remedy := fmt.Sprintf("To give it one: agentchat ticket update %d --owner @HANDLE --project %s", l.duty.Number, l.Name)
	switch _, anyBusy := l.claimants(l.duty, l.ticket); {
	case anyBusy:
		l.noteServed()
		return lookEvery
	case len(l.duty.Passed) > 0:
		l.noteUnserved(0, "it has no owner, and the agents that claim such tickets have passed", true, remedy)
	default:
		// Its creator may have meant it for a backlog, which is not worth a run for each ticket.
		l.noteUnserved(absencePatience, nobodyClaims, false, remedy)
	}
	if l.duty.Unserved != "" {
		return lookSeldom
	}
	return lookEvery
}

// offerLapsed reports that the offer has left the agent that had it at the start of this look.
func (l *dutyCheck) offerLapsed(present bool) bool {
	if l.duty.Agent == "" || l.duty.WokenAt == l.now {
		return true
	}
	if present && l.now-l.duty.ActiveAt < offerPatience.Milliseconds() {
		return false
	}
	if free, _ := l.claimants(l.duty, l.ticket); present && len(free) == 0 {
		return false
	}
	l.offerTicket(&l.duty, l.ticket)
	return true
}
