package rules

import (
	"fmt"
	"slices"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

// timerDependents goes on through the tickets that depend on one, of which there may be any number.
// Its subject is that ticket's thread, and its step the last of them that has been seen to.
const timerDependents = "dependents"

// updateDependents starts the tickets that waited only for one that is now closed, or stops them if it is open again.
func (p *projectTx) updateDependents(ticket store.Ticket, after int64) {
	numbers := p.tx.NeededByAfter(p.ID, ticket.Number, after, projectBatch)
	for _, number := range numbers {
		next, _ := p.tx.Ticket(p.ID, number)
		if ticket.State == api.TicketCancelled && !api.TicketClosed(next.State) {
			text := fmt.Sprintf("Ticket %d, which this one depends on, was cancelled.", ticket.Number)
			p.noteInThread(number, "ticket.updated", text)
		}
		if p.ready(next) {
			p.record(SystemHandle, "ticket.ready", number, api.EventDetail{Ticket: new(brief(p.wireTicket(next)))})
		}
		if next.State == api.TicketTodo {
			p.assignDuty(next, next, "ticket.ready")
		}
	}
	if len(numbers) == projectBatch {
		p.projects.continueLater(p.tx, store.Timer{
			Kind: timerDependents, Subject: p.thread(ticket.Number), Step: slices.Max(numbers),
		})
	}
}

func (s *Projects) fireDependents(tx *store.Tx, timer store.Timer) {
	ref, _ := api.TicketOf(timer.Subject)
	s.ifProject(tx, string(ref.ProjectID), SystemHandle, func(p *projectTx) {
		ticket, _ := tx.Ticket(p.ID, ref.Number)
		p.updateDependents(ticket, timer.Step)
	})
}
