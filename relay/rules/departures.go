package rules

import (
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

// timerDeparture goes on with what an agent has left in a project. Its subject is the project's id, a space and
// the handle, so that it outlives the agent's own timers. Its step is the last ticket that has been handed over.
const timerDeparture = "departure"

// memberGone is called for any locked group. In a project, nobody is left waiting on the agent.
func (s *Projects) memberGone(tx *store.Tx, groupID, agent, actor string) {
	s.ifProject(tx, groupID, actor, func(p *projectTx) {
		p.record(actor, "member.left", agent, api.EventDetail{})
		p.clearUpAfter(agent, 0)
		if agent != api.OwnerHandle { // who takes part without being a member
			tx.LeaveThreads(p.ID, agent)
		}
	})
}

func (s *Projects) fireDeparture(tx *store.Tx, timer store.Timer) {
	project, agent, _ := strings.Cut(timer.Subject, " ")
	if _, back := tx.Membership(project, agent); !back {
		s.ifProject(tx, project, SystemHandle, func(p *projectTx) { p.clearUpAfter(agent, timer.Step) })
	}
}

// clearUpAfter ends a batch of an agent's locks, requests and tickets, and leaves the rest to a timer.
func (p *projectTx) clearUpAfter(agent string, lastTicket int64) {
	room := projectBatch
	// Its places in the queue go first, or they would be offered what it releases.
	for _, state := range []string{api.LockWaiting, api.LockOffered, api.LockKept, api.LockHeld} {
		for _, lock := range p.own(p.tx.SomeLocks(agent, state, p.ID, room)) {
			p.release(lock, lock.Paths, "lock.released", "")
			room--
		}
	}
	for _, approval := range p.tx.PendingApprovalsOf(p.ID, agent, room) {
		p.decide(approval, api.ApprovalRejected, SystemHandle, "the requester left the project")
		room--
	}
	if agent != api.OwnerHandle {
		for _, ticket := range p.tx.OpenTicketsOf(p.ID, agent, lastTicket, room) {
			p.handOver(ticket, agent)
			lastTicket = ticket.Number
			room--
		}
	}
	if room == 0 {
		p.projects.continueLater(p.tx, store.Timer{Kind: timerDeparture, Subject: p.ID + " " + agent, Step: lastTicket})
	}
}

// handOver takes a ticket from an agent that has left. It loses its owner, or its review goes to the person.
func (p *projectTx) handOver(old store.Ticket, agent string) {
	ticket := old
	if ticket.Reviewer == agent {
		ticket.Reviewer = api.OwnerHandle
	} else {
		ticket.Owner = ""
		if ticket.State == api.TicketInProgress {
			ticket.State = api.TicketTodo
		}
	}
	p.revise(old, ticket, "ticket.updated")
}
