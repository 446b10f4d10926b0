package rules

import (
	"slices"
	"strconv"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

const (
	locksPage      = 40
	shownPaths     = 5
	approvalsPage  = 10 // each has all of its paths and its diff, since they are what is approved
	shownDecisions = 10
)

// acrossProjects makes one page of the picked agents' rows, taken in the order of the projects.
func acrossProjects[Row, Item any](v *viewer, offset, size int, count func(store.ProjectCounts) int64,
	fetch func(project string, whose store.Whose, limit, offset int) []Row, convert func(viewedProject, Row) Item,
) *api.Part[Item] {
	counts := v.tx.ProjectCounts(each(v.projects, func(p viewedProject) string { return p.ID }), v.whose)
	part, skip := &api.Part[Item]{Items: []Item{}}, offset
	for _, p := range v.projects {
		rows := int(count(counts[p.ID]))
		if room := size - len(part.Items); room > 0 && skip < rows {
			for _, row := range fetch(p.ID, v.whose, room, skip) {
				part.Items = append(part.Items, convert(p, row))
			}
		}
		skip = max(skip-rows, 0)
		part.Total += rows
	}
	if part.Total > offset+size {
		part.Next = strconv.Itoa(offset + size)
	}
	return part
}

func (v *viewer) locks(offset int) *api.Part[api.LockView] {
	count := func(c store.ProjectCounts) int64 { return c.Locks + c.Waiters }
	return acrossProjects(v, offset, locksPage, count, v.tx.LocksFrom, v.lock)
}

func (v *viewer) lock(p viewedProject, lock store.Lock) api.LockView {
	view := api.LockView{
		Lock: wireLock(lock), Project: p.Name, MorePaths: max(len(lock.Paths)-shownPaths, 0),
		HeldAt: at(lock.HeldAt), Renewed: v.renewed(lock), Waiters: []string{}, Behind: []string{},
	}
	view.Paths = view.Paths[:len(view.Paths)-view.MorePaths]
	if lock.HeldAt == 0 && lock.State == api.LockHeld { // from before the relay noted that
		view.HeldAt = view.CreatedAt
	}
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
}

// renewed is false once a run's listener has gone, or any holder has missed two renewals.
func (v *viewer) renewed(lock store.Lock) bool {
	orphaned := strings.HasPrefix(lock.Session, api.RunSession) && !v.team.served(lock.Agent)
	renewedAt := lock.ExpiresAt - max(lock.TTL, api.SessionLease.Milliseconds())
	return lock.State == api.LockHeld && isRenewed(lock) && !orphaned && v.now-renewedAt < 2*api.RenewEvery.Milliseconds()
}

func (v *viewer) approvals(offset int) *api.Part[api.ApprovalView] {
	count := func(c store.ProjectCounts) int64 { return c.Approvals }
	return acrossProjects(v, offset, approvalsPage, count, v.tx.PendingApprovals, func(p viewedProject, row store.Approval) api.ApprovalView {
		approval := wireApproval(row)
		approval.Diff = api.Diff(v.tx.ApprovalDiff(p.ID, row.Number))
		return api.ApprovalView{
			Approval: approval, Project: p.Name, CanDecide: p.mayDecide(v.me.Handle, row), Warning: approval.Caveat(),
		}
	})
}

func (v *viewer) decisions() (latest []api.ApprovalView) {
	for _, p := range v.projects {
		for _, row := range v.tx.Decisions(p.ID, v.whose, shownDecisions) {
			row.Paths = slices.Clone(row.Paths[:min(len(row.Paths), shownPaths)])
			row.Protected = nil
			row.Unlocked = nil
			latest = append(latest, api.ApprovalView{Approval: wireApproval(row), Project: p.Name})
		}
	}
	slices.SortStableFunc(latest, func(a, b api.ApprovalView) int { return b.DecidedAt.Compare(a.DecidedAt.Time) })
	return latest[:min(len(latest), shownDecisions)]
}
