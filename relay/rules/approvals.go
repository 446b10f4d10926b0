package rules

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

// changed checks a change, and describes its paths as a lock of the caller's.
func changed(me Caller, change api.ChangeSet) (store.Lock, error) {
	want, err := wanted(me, change.Origin, change.Paths, 1, api.MaxChangedPaths)
	return want, cmp.Or(err, checkLine("digest", change.Digest, 1, 200))
}

// adoptFor gives a session the agent's locks on a change's paths, and lists those that it then has.
func (p *projectTx) adoptFor(want store.Lock) []store.Lock {
	return each(p.standing(want).mine, func(lock store.Lock) store.Lock { return p.adopt(lock, want.Session) })
}

// approvers lists the members who may decide an agent's requests. @owner may decide any, member or not.
func (p *projectTx) approvers(requester string) (handles []string) {
	for _, member := range p.tx.Members(p.ID) {
		byDefault := len(p.Approvers) == 0 && member.Role == api.RoleAdmin
		if member.Handle != requester && (byDefault || slices.Contains(p.Approvers, member.Handle)) {
			handles = append(handles, member.Handle)
		}
	}
	return handles
}

// RequestApproval approves a change at once if the caller holds its locks and none of it
// is protected. Otherwise it wakes the approvers, and keeps the locks until one decides.
func (s *Projects) RequestApproval(ctx context.Context, me Caller, project string, request api.ApprovalRequest,
) (api.Approval, error) {
	want, err := changed(me, request.ChangeSet)
	if err = cmp.Or(err, checkLength("summary", strings.TrimSpace(request.Summary), 1, maxRemark)); err != nil {
		return api.Approval{}, err
	}
	if len(request.Text) > api.MaxDiff {
		return api.Approval{}, Invalid("diff must be at most %d bytes; cut it, and set diff_cut", api.MaxDiff)
	}
	return changeProtected(ctx, s, me, project, want, func(p *projectTx, protected []string) (api.Approval, error) {
		p.dropBriefLocks(want.Session)
		for _, earlier := range p.tx.ApprovalsOfDigest(p.ID, p.me, request.Digest) {
			if earlier.State == api.ApprovalPending && covers(earlier, want) || permits(earlier, want, protected) {
				p.adoptFor(want)
				return wireApproval(earlier), nil
			}
		}
		p.LastApproval++
		p.replacePending(want)
		locks := p.adoptFor(want)
		approval := store.Approval{
			Number: p.LastApproval, Requester: p.me, Digest: request.Digest, Checkout: want.Checkout,
			Summary: strings.TrimSpace(request.Summary), CreatedAt: p.now,
			Paths: want.Paths, Protected: append([]string{}, protected...), Unlocked: uncovered(want, locks),
			Ticket: p.callersTicket(),
		}
		var wire api.Approval
		if len(approval.Protected)+len(approval.Unlocked) > 0 {
			wire = p.submit(approval, locks)
		} else {
			approval.State = api.ApprovalApproved
			approval.DecidedBy = SystemHandle
			approval.DecidedAt = p.now
			wire = p.saveApproval(p.me, "approval.automatic", approval)
		}
		p.tx.SaveApprovalDiff(p.ID, approval.Number, store.Diff(request.Diff))
		return wire, nil
	})
}

// replacePending ends the caller's pending requests for any of a new one's paths, so that nobody approves
// a change that is no longer meant. Their locks return to the caller.
func (p *projectTx) replacePending(want store.Lock) {
	for _, earlier := range p.tx.PendingApprovalsOf(p.ID, p.me, math.MaxInt32) {
		if earlier.Checkout != want.Checkout || !overlap(want, store.Lock{Paths: earlier.Paths}) {
			continue
		}
		_, freed := p.endApproval(earlier, api.ApprovalReplaced, p.me, "replaced by request "+decimal(p.LastApproval))
		for _, lock := range freed {
			lock.State = api.LockOffered
			p.adopt(lock, want.Session)
		}
	}
}

func (p *projectTx) submit(approval store.Approval, locks []store.Lock) api.Approval {
	approvers := p.approvers(p.me)
	approval.State, approval.ExpiresAt = api.ApprovalPending, p.now+p.ApprovalTimeout
	wire := p.saveApproval(p.me, "approval.requested", approval)
	for _, lock := range locks {
		p.keep(lock, approval)
	}
	for _, approver := range approvers {
		p.wake(approver, "approval.requested", approval.Number,
			"@%s asks for approval %d%s, of %s (%d protected and %d unlocked). Read it, then approve or reject it within %s.",
			p.me, approval.Number, forTicket(approval.Ticket), some(approval.Paths), len(approval.Protected),
			len(approval.Unlocked), time.Duration(p.ApprovalTimeout)*time.Millisecond)
	}
	return wire
}

// keep makes a lock outlive its session. Only the approval's end moves it on.
func (p *projectTx) keep(lock store.Lock, approval store.Approval) {
	lock.State, lock.Approval = api.LockKept, approval.Number
	lock.DueAt, lock.ExpiresAt = 0, approval.ExpiresAt+claimWindow.Milliseconds()
	p.save(lock)
	p.recordLock(p.me, "lock.kept", lock, "")
}

func (p *projectTx) saveApproval(actor, kind string, approval store.Approval) api.Approval {
	wire := wireApproval(approval)
	p.tx.SaveApproval(p.ID, approval)
	p.dueBy(approval.ExpiresAt)
	p.record(actor, kind, approval.Number, api.EventDetail{Approval: &wire})
	return wire
}

func (p *projectTx) approval(number int64) (store.Approval, error) {
	approval, found := p.tx.Approval(p.ID, number)
	if !found {
		return approval, notFound(api.CodeApprovalNotFound, "%s has no approval %d; take a number from its list",
			p.Name, number)
	}
	return approval, nil
}

// DecideApproval makes a pending request approved or rejected. The first decision is final.
func (s *Projects) DecideApproval(ctx context.Context, me Caller, project string, number int64, state string, ruling api.Ruling,
) (api.Approval, error) {
	reason := strings.TrimSpace(ruling.Reason)
	if state == api.ApprovalRejected && reason == "" {
		return api.Approval{}, Invalid("a rejection needs a reason; say what must change")
	}
	if err := checkLength("reason", reason, 0, maxRemark); err != nil {
		return api.Approval{}, err
	}
	return changeProject(ctx, s, me, project, func(p *projectTx) (api.Approval, error) {
		approval, err := p.approval(number)
		switch {
		case err != nil:
			return api.Approval{}, err
		case approval.Requester == p.me && !p.mayDecide(p.me, approval):
			return api.Approval{}, forbidden("nobody decides their own request; wait for an approver, or for @owner")
		case !p.mayDecide(p.me, approval):
			return api.Approval{}, forbidden("you are not an approver in %s; an admin names them "+
				"with `agentchat project set --approvers`", p.Name)
		case approval.State == api.ApprovalReplaced:
			return api.Approval{}, conflict(wireApproval(approval), "approval %d was %s; read that one",
				number, approval.Reason)
		case approval.State != api.ApprovalPending:
			return api.Approval{}, conflict(wireApproval(approval), "approval %d is %s: @%s decided it, and that is final",
				number, approval.State, approval.DecidedBy)
		}
		return p.decide(approval, state, p.me, reason), nil
	})
}

func (p *projectTx) mayDecide(agent string, approval store.Approval) bool {
	return agent == api.OwnerHandle || slices.Contains(p.approvers(approval.Requester), agent)
}

// endApproval ends a pending request. It returns the locks that were kept for it and for no other.
func (p *projectTx) endApproval(approval store.Approval, state, by, reason string) (wire api.Approval, freed []store.Lock) {
	approval.State = state
	approval.DecidedBy = by
	approval.Reason = reason
	approval.DecidedAt = p.now
	approval.ExpiresAt = 0
	wire = p.saveApproval(by, "approval."+state, approval)
	kept := filter(p.own(p.tx.AgentLocks(approval.Requester, api.LockKept)), func(lock store.Lock) bool {
		return lock.Approval == approval.Number
	})
	if len(kept) == 0 {
		return wire, nil
	}
	pending := p.tx.PendingApprovalsOf(p.ID, approval.Requester, math.MaxInt32)
	for _, lock := range kept {
		other := slices.IndexFunc(pending, func(a store.Approval) bool {
			return overlap(lock, store.Lock{Checkout: a.Checkout, Paths: a.Paths})
		})
		if other >= 0 {
			p.keep(lock, pending[other])
		} else {
			freed = append(freed, lock)
		}
	}
	return wire, freed
}

// decide ends a pending request, and wakes its requester with the outcome and its locks on offer.
func (p *projectTx) decide(approval store.Approval, state, by, reason string) api.Approval {
	wire, freed := p.endApproval(approval, state, by, reason)
	for _, lock := range freed {
		p.offer(lock)
	}
	next := "Lock its paths again, mend the change and ask again; or undo it and unlock them."
	if state == api.ApprovalApproved {
		next = "It covers that exact change, once. Lock its paths again, and commit it as it is."
	}
	p.wakeAbout(approval.Ticket, approval.Requester, "approval."+state, approval.Number,
		"@%s %s your approval request %d%s, of %s.%s %s",
		by, state, approval.Number, forTicket(approval.Ticket), some(approval.Paths), quoted(by, reason), next)
	return wire
}

// rejectApprovalsFor ends the pending requests of a cancelled ticket, and frees their locks.
// There is no work left to do, so their requesters are told without a run.
func (p *projectTx) rejectApprovalsFor(ticket int64) {
	for _, approval := range p.tx.DueApprovals(p.ID, math.MaxInt64, math.MaxInt32) {
		if approval.Ticket != ticket {
			continue
		}
		_, freed := p.endApproval(approval, api.ApprovalRejected, SystemHandle, "its ticket was cancelled")
		for _, lock := range freed {
			releaseWhole(p, lock)
		}
		p.inform(approval.Requester, "approval.rejected", approval.Number,
			"ticket %d was cancelled, so your approval request %d is rejected, and its locks are released.",
			ticket, approval.Number)
	}
}

func (p *projectTx) expireApprovals() {
	for _, approval := range p.tx.DueApprovals(p.ID, p.now, projectBatch) {
		p.decide(approval, api.ApprovalRejected, SystemHandle, "nobody answered in time")
	}
}

// permits reports whether an approval is there to be spent on these paths. An automatic one
// never covers a protected path, whether that was hidden in a folder or protected since.
func permits(approval store.Approval, want store.Lock, protected []string) bool {
	if approval.State != api.ApprovalApproved || approval.DecidedBy == SystemHandle && len(protected) > 0 {
		return false
	}
	return covers(approval, want)
}

func covers(approval store.Approval, want store.Lock) bool {
	listed := newPathSet(approval.Paths, want.FoldCase)
	return !slices.ContainsFunc(want.Paths, func(path string) bool { return !listed.covers(path) })
}

// UseApproval spends the caller's approval of exactly this change.
func (s *Projects) UseApproval(ctx context.Context, me Caller, project string, change api.ChangeSet) (api.Approval, error) {
	want, err := changed(me, change)
	if err != nil {
		return api.Approval{}, err
	}
	return changeProtected(ctx, s, me, project, want, func(p *projectTx, protected []string) (api.Approval, error) {
		requests := p.tx.ApprovalsOfDigest(p.ID, p.me, change.Digest)
		for _, approval := range requests {
			if permits(approval, want, protected) {
				p.adoptFor(want)
				approval.State = api.ApprovalUsed
				return p.saveApproval(p.me, "approval.used", approval), nil
			}
		}
		switch {
		case len(requests) == 0 || requests[0].State == api.ApprovalApproved:
			return api.Approval{}, notFound(api.CodeApprovalNotFound,
				"you have no approval for this exact change; request one")
		case requests[0].State == api.ApprovalPending:
			return api.Approval{}, conflict(wireApproval(requests[0]),
				"approval %d is still pending; you will be told the outcome",
				requests[0].Number)
		}
		return api.Approval{}, conflict(wireApproval(requests[0]), "approval %d for this change was %s; request another",
			requests[0].Number, requests[0].State)
	})
}

// Approval reads one request, with its diff.
func (s *Projects) Approval(ctx context.Context, me Caller, project string, number int64) (api.Approval, error) {
	return readProject(ctx, s, me, project, func(p *projectTx) (api.Approval, error) {
		approval, err := p.approval(number)
		wire := wireApproval(approval)
		wire.Diff = api.Diff(p.tx.ApprovalDiff(p.ID, number))
		return wire, err
	})
}

// Approvals lists requests by number.
func (s *Projects) Approvals(ctx context.Context, me Caller, project string, filter api.ApprovalFilter, listing Listing,
) (api.List[api.Approval], error) {
	after, size, err := listing.numbered()
	states := []string{
		api.ApprovalPending, api.ApprovalApproved, api.ApprovalRejected, api.ApprovalUsed, api.ApprovalReplaced,
	}
	if err = cmp.Or(err, checkOption("state", filter.State, states...)); err != nil {
		return api.List[api.Approval]{}, err
	}
	return readProject(ctx, s, me, project, func(p *projectTx) (api.List[api.Approval], error) {
		rows := p.tx.Approvals(p.ID, filter.State, filter.Checkout, after, size)
		return pageOf(p, rows, size, wireApproval, func(a store.Approval) string { return decimal(a.Number) }), nil
	})
}

func wireApproval(a store.Approval) api.Approval {
	return api.Approval{
		Number: a.Number, State: a.State, Requester: a.Requester, Summary: a.Summary, Digest: a.Digest, Checkout: a.Checkout,
		Paths: a.Paths, Protected: a.Protected, Unlocked: a.Unlocked, DecidedBy: a.DecidedBy, Reason: a.Reason,
		CreatedAt: at(a.CreatedAt), DecidedAt: at(a.DecidedAt), ExpiresAt: at(a.ExpiresAt),
	}
}
