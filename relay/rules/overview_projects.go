package rules

import (
	"slices"
	"strconv"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

const (
	locksPage     = 40
	shownPaths    = 5
	approvalsPage = 10 // each has all of its paths, since they are what is approved
	columnPage    = 20
	linkedTickets = 100
)

// acrossProjects makes one page of the projects' rows, taken in the order of the projects.
func acrossProjects[Row, Item any](v *viewer, offset, size int, count func(viewedProject) int64,
	fetch func(project string, limit, offset int) []Row, convert func(viewedProject, Row) Item,
) *api.Part[Item] {
	part, skip, total := &api.Part[Item]{Items: []Item{}}, offset, 0
	for _, p := range v.projects {
		rows := int(count(p))
		if room := size - len(part.Items); room > 0 && skip < rows {
			for _, row := range fetch(p.ID, room, skip) {
				part.Items = append(part.Items, convert(p, row))
			}
		}
		skip, total = max(skip-rows, 0), total+rows
	}
	if total > offset+size {
		part.Next = strconv.Itoa(offset + size)
	}
	return part
}

func (v *viewer) locks(offset int) *api.Part[api.LockView] {
	count := func(p viewedProject) int64 { return p.Locks + p.Waiters }
	return acrossProjects(v, offset, locksPage, count, v.tx.LocksFrom, func(p viewedProject, lock store.Lock) api.LockView {
		view := api.LockView{Lock: wireLock(lock), Project: p.Name, MorePaths: max(len(lock.Paths)-shownPaths, 0), Waiters: []string{}, Behind: []string{}}
		view.Paths = view.Paths[:len(view.Paths)-view.MorePaths]
		if p.Waiters == 0 {
			return view
		}
		waitsFor := func(a, b store.Lock) bool {
			return a.State == api.LockWaiting && (b.State != api.LockWaiting || b.Seq < a.Seq)
		}
		for _, other := range p.overlapping(lock) {
			if waitsFor(other, lock) && !slices.Contains(view.Waiters, other.Agent) {
				view.Waiters = append(view.Waiters, other.Agent)
			} else if waitsFor(lock, other) && !slices.Contains(view.Behind, other.Agent) {
				view.Behind = append(view.Behind, other.Agent)
			}
		}
		return view
	})
}

func (v *viewer) approvals(offset int) *api.Part[api.ApprovalView] {
	count := func(p viewedProject) int64 { return p.Approvals }
	return acrossProjects(v, offset, approvalsPage, count, v.tx.PendingApprovals, func(p viewedProject, approval store.Approval) api.ApprovalView {
		may := p.mayDecide(v.me.Handle, approval)
		return api.ApprovalView{Approval: wireApproval(approval), Project: p.Name, CanDecide: may}
	})
}

func (v *viewer) board(offset int) *api.Board {
	board := &api.Board{Columns: []api.Column{}, Linked: []api.Ticket{}}
	i := slices.IndexFunc(v.projects, func(p viewedProject) bool {
		return v.Project == "" || strings.EqualFold(p.Name, strings.TrimSpace(v.Project))
	})
	if i < 0 {
		return board
	}
	p := v.projects[i]
	board.Project = p.Name
	for _, state := range api.TicketStates() {
		column := api.Column{State: state, Total: v.tx.CountTickets(p.ID, state)}
		column.Tickets = each(v.tx.TicketsIn(p.ID, state, columnPage, offset), p.card)
		if board.Columns = append(board.Columns, column); column.Total > int64(offset+columnPage) {
			board.Next = strconv.Itoa(offset + columnPage)
		}
	}
	p.link(board)
	return board
}

func (p viewedProject) card(ticket store.Ticket) api.Ticket {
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
			row, _ := p.tx.Ticket(p.ID, number)
			ticket := brief(p.wireTicket(row))
			seen[number], queue, board.Linked = true, append(queue, ticket), append(board.Linked, ticket)
		}
	}
}
