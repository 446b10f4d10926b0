package rules

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

const (
	columnPage    = 20
	linkedTickets = 100
)

func (v *viewer) findProject(fits func(viewedProject) bool) (viewedProject, bool) {
	i := slices.IndexFunc(v.projects, fits)
	if i < 0 {
		return viewedProject{}, false
	}
	return v.projects[i], true
}

func (v *viewer) chosenProject() (viewedProject, bool) {
	return v.findProject(func(p viewedProject) bool {
		return v.Project == "" || strings.EqualFold(p.Name, strings.TrimSpace(v.Project))
	})
}

// ticketOf finds the ticket whose thread a conversation is, if the viewer may see its project.
func (v *viewer) ticketOf(conversation string) (p viewedProject, number int64, found bool) {
	ref, _ := api.TicketOf(conversation)
	p, found = v.findProject(func(p viewedProject) bool { return p.ID == string(ref.ProjectID) })
	return p, ref.Number, found
}

func (v *viewer) board(offset int) *api.Board {
	board := &api.Board{Members: []string{}, Columns: []api.Column{}, Linked: []api.Ticket{}}
	p, found := v.chosenProject()
	if !found {
		return board
	}
	board.Project, board.Members = p.Name, v.members(p.ID)
	byState := map[string][]int64{}
	for _, label := range filter(v.tx.TicketLabels(p.ID), v.wantsTicket) {
		byState[label.State] = append(byState[label.State], label.Number)
	}
	for _, state := range api.TicketStates() {
		if api.TicketClosed(state) {
			slices.Reverse(byState[state])
		}
		page := pageOfAll(byState[state], offset, columnPage)
		board.Columns = append(board.Columns, api.Column{
			State: state, Total: int64(page.Total), Tickets: each(page.Items, p.card),
		})
		board.Next = cmp.Or(board.Next, page.Next)
	}
	p.link(board)
	return board
}

// wantsTicket folds case itself, since SQLite does that only for ASCII.
func (v *viewer) wantsTicket(t store.TicketLabel) bool {
	text, number := strings.ToLower(t.Title+" #"+t.Tag), strconv.FormatInt(t.Number, 10)
	for word := range strings.FieldsSeq(strings.ToLower(v.Search)) {
		if !strings.Contains(text, word) && strings.TrimPrefix(word, "#") != number {
			return false
		}
	}
	return (v.State == "" || v.State == t.State) && (v.whose.Picks(t.Owner) || v.whose.Picks(t.Reviewer))
}

// ticketPage is nil for a ticket that is not there to be seen.
func (v *viewer) ticketPage() *api.TicketPage {
	p, found := v.chosenProject()
	if !found || v.Ticket == 0 {
		return nil
	}
	row, found := v.tx.Ticket(p.ID, v.Ticket)
	if !found {
		return nil
	}
	ticket := p.wireTicket(row)
	related := slices.Concat(ticket.DependsOn, ticket.NeededBy)
	return &api.TicketPage{
		Ticket: ticket, Project: p.Name, Members: v.members(p.ID),
		Cost: wireCost(v.tx.ThreadSpend(v.scope(), ticket.Thread).RunTotals),
		Related: each(related[:min(len(related), linkedTickets)], func(number int64) api.Ticket {
			return brief(p.card(number))
		}),
	}
}

func (p viewedProject) card(number int64) api.Ticket {
	ticket, _ := p.tx.Ticket(p.ID, number)
	if start, cut := Preview(ticket.Body, ""); cut {
		ticket.Body = start + "…"
	}
	return p.wireTicket(ticket)
}

// link follows dependencies off a page, both ways, so that a chain of waiting tickets is seen whole.
func (p viewedProject) link(board *api.Board) {
	var queue []api.Ticket
	seen := map[int64]bool{}
	for _, column := range board.Columns {
		for _, ticket := range column.Tickets {
			if seen[ticket.Number] = true; !api.TicketClosed(ticket.State) {
				queue = append(queue, ticket)
			}
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, number := range slices.Concat(queue[0].WaitingOn, p.tx.UnfinishedDependents(p.ID, queue[0].Number)) {
			if seen[number] {
				continue
			}
			if board.LinkedCut = len(board.Linked) == linkedTickets; board.LinkedCut {
				return
			}
			ticket := brief(p.card(number))
			seen[number], queue, board.Linked = true, append(queue, ticket), append(board.Linked, ticket)
		}
	}
}
