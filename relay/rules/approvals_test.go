package rules

import (
	"strings"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/internal/testkit"

	"github.com/agentchat-go/agentchat/api"
)

// newGuardedShop protects config, and has cyd approve.
func newGuardedShop(t *testing.T) *shop {
	s := newShop(t)
	testkit.Must(s.Projects.Configure(s.ctx, s.ada, "shop", api.ProjectChange{Protected: []string{"config/**", "*.lock", "**/*.sql", "./deploy/"}, Approvers: []string{"@cyd"}}))
	return s
}

func (a actor) change(digest string, paths ...string) api.ChangeSet {
	return api.ChangeSet{Origin: a.Origin, Paths: paths, Digest: digest}
}

func (a actor) requests(digest string, paths ...string) api.Approval {
	return testkit.Must(a.Projects.RequestApproval(a.ctx, a.me, "shop", api.ApprovalRequest{ChangeSet: a.change(digest, paths...), Summary: "a change"}))
}

func (a actor) uses(digest string, paths ...string) error {
	return errOf(a.Projects.UseApproval(a.ctx, a.me, "shop", a.change(digest, paths...)))
}

func (s *shop) rule(me Caller, approval api.Approval, state, reason string) error {
	return errOf(s.Projects.DecideApproval(s.ctx, me, "shop", approval.Number, state, api.Ruling{Reason: reason}))
}

func TestNoSpellingOfAPathEscapesItsGlob(t *testing.T) {
	_, bob, _ := newGuardedShop(t).shells()
	bob.takes(".")
	for path, protected := range map[string]bool{
		"./config/x": true, "src/../config/a/b": true, "config//.env": true, "CONFIG/x": true, "config": true, "deploy/prod/a": true,
		".hidden.lock": true, "db/.old/1.sql": true, "sub/yarn.lock": false, "config2/x": false, "src/config/x": false,
	} {
		if got := bob.requests(path, path); (got.State == api.ApprovalPending) != protected {
			t.Errorf("a change to %s is %s", path, got.State)
		}
	}
}

func TestApprovalIsAutomaticOnlyUnderTheRequestersLocks(t *testing.T) {
	s := newGuardedShop(t)
	_, bob, _ := s.shells()
	bob.takes("src")
	s.equal(bob.requests("d1", "src/a").State, api.ApprovalApproved)
	s.wokenFor(s.cyd)
	s.wokenFor(s.bob)
	s.equal(s.from(s.bob, "other").requests("d2", "src/a").Unlocked, []string{"src/a"})
	s.equal(bob.requests("d3", "src/a", "docs/b").Unlocked, []string{"docs/b"})
	s.wokenFor(s.cyd, "approval.requested", "approval.requested")

	bob.requests("d4", "src") // a folder does not smuggle a protected file through
	s.refused(bob.uses("d4", "src/schema.sql"), api.CodeApprovalNotFound)
}

func TestAPendingRequestKeepsItsLocksAndWakesBothSides(t *testing.T) {
	s := newGuardedShop(t)
	first, next := s.from(s.bob, "run:1"), s.from(s.bob, "run:2")
	lock := first.takes("config")
	approval := first.requests("d", "config/db")
	s.equal(first.requests("d", "config/db"), approval)
	s.wokenFor(s.cyd, "approval.requested")
	s.wokenFor(s.ada)
	first.frees()
	testkit.Check(first.unlock(api.UnlockRequest{ID: lock.ID}))
	testkit.Check(s.Projects.EndSession(s.ctx, s.bob, "run:1"))
	s.pass(defaultApprovalTimeout - time.Second)
	s.locksAre("bob kept config")
	s.refused(next.uses("d", "config/db"), api.CodeConflict)

	testkit.Check(s.rule(s.cyd, approval, api.ApprovalApproved, ""))
	testkit.Check(s.Projects.EndSession(s.ctx, s.bob, "run:1")) // had it still been running
	s.wokenFor(s.bob, "approval.approved")
	s.refused(next.uses("other", "config/db"), api.CodeApprovalNotFound)
	s.refused(next.uses("d", "config/db", "config/more"), api.CodeApprovalNotFound)
	s.refused(s.from(s.ada, "").uses("d", "config/db"), api.CodeApprovalNotFound)
	testkit.Check(next.uses("d", "config/db"))
	s.refused(next.uses("d", "config/db"), api.CodeConflict)
	s.locksAre("bob held config")
	testkit.Check(s.Projects.EndSession(s.ctx, s.bob, "run:2"))
	s.locksAre()
}

func TestCancellingATicketEndsItsRequestsAndFreesTheirLocks(t *testing.T) {
	s := newGuardedShop(t)
	ada, bob, cyd := s.shells()
	number := s.newTicket("bob")
	testkit.Must(s.take(s.bob, number, api.TicketClaim))
	bob.takes("config/a")
	cancelled := bob.requests("a", "config/a")
	ada.takes("config/b")
	other := ada.requests("b", "config/b")
	cyd.queues("config/a")

	s.move(number, api.TicketCancelled)
	s.locksAre("ada kept config/b", "cyd offered config/a")
	s.refused(s.rule(s.cyd, cancelled, api.ApprovalApproved, ""), api.CodeConflict)
	testkit.Check(s.rule(s.cyd, other, api.ApprovalApproved, ""))
}

func TestOnlyAnotherApproverDecidesAndOnlyOnce(t *testing.T) {
	s := newGuardedShop(t)
	_, bob, _ := s.shells()
	s.refused(errOf(s.Projects.Configure(s.ctx, s.bob, "shop", api.ProjectChange{Approvers: []string{"bob"}})), api.CodeForbidden)
	approval := bob.requests("d", "config/a")
	s.refused(s.rule(s.ada, approval, api.ApprovalApproved, ""), api.CodeForbidden)

	testkit.Must(s.Projects.Configure(s.ctx, s.ada, "shop", api.ProjectChange{Approvers: []string{"ada", "bob", "cyd"}}))
	s.refused(s.rule(s.bob, approval, api.ApprovalApproved, ""), api.CodeForbidden)
	s.refused(s.rule(s.cyd, approval, api.ApprovalRejected, " "), api.CodeValidation)
	testkit.Check(s.rule(s.cyd, approval, api.ApprovalRejected, "wrong port"))
	s.refused(s.rule(s.ada, approval, api.ApprovalApproved, ""), api.CodeConflict)
	s.contains(s.wokenFor(s.bob, "approval.rejected"), "wrong port")
	s.refused(bob.uses("d", "config/a"), api.CodeConflict)
}

func TestAnUnansweredRequestIsRejected(t *testing.T) {
	s := newGuardedShop(t)
	testkit.Must(s.Projects.Configure(s.ctx, s.ada, "shop", api.ProjectChange{ApprovalTimeoutSeconds: 30}))
	_, bob, _ := s.shells()
	bob.takes("config")
	early := bob.requests("d1", "config/a")
	s.pass(10 * time.Second)
	testkit.Check(s.rule(s.cyd, bob.requests("d2", "config/b"), api.ApprovalApproved, ""))
	s.locksAre("bob kept config") // for the first
	s.pass(20 * time.Second)
	s.wokenFor(s.bob, "approval.approved", "approval.rejected")
	s.refused(s.rule(s.cyd, early, api.ApprovalApproved, ""), api.CodeConflict)
	bob.frees()
	s.locksAre()
}

func TestTheOwnerDecidesWhatNoApproverCan(t *testing.T) {
	s := newGuardedShop(t)
	_, _, cyd := s.shells()
	approval := cyd.requests("d", "config/a")
	s.equal(approval.ExpiresAt.Sub(approval.CreatedAt.Time), 24*time.Hour)
	s.refused(s.rule(s.cyd, approval, api.ApprovalApproved, ""), api.CodeForbidden)
	testkit.Must(s.Projects.DecideAsOwner(s.ctx, api.Verdict{Project: "shop", Number: approval.Number, Approve: true}))
	testkit.Check(cyd.uses("d", "config/a"))

	own := s.from(Operator(), "").requests("d2", "config/b")
	testkit.Check(s.rule(Operator(), own, api.ApprovalApproved, ""))
}

func TestAnotherChangeToThePathsReplacesThePendingRequest(t *testing.T) {
	s := newGuardedShop(t)
	ada, bob, _ := s.shells()
	elsewhere := bob
	elsewhere.Checkout = "another worktree"
	bob.takes("config/a")
	bob.takes("config/b")
	first := bob.requests("d1", "config/a", "config/b")
	spared := []api.Approval{bob.requests("d2", "config/c"), ada.requests("d3", "config/a"), elsewhere.requests("d4", "config/a")}

	second := bob.requests("d5", "config/a")
	pending := testkit.Must(s.Projects.Approvals(s.ctx, s.cyd, "shop", api.ApprovalFilter{State: api.ApprovalPending}, Listing{}))
	s.equal(pending.Items, append(spared, second))
	s.equal(testkit.Must(s.Projects.Approvals(s.ctx, s.cyd, "shop", api.ApprovalFilter{Checkout: elsewhere.Checkout}, Listing{})).Items, spared[2:])
	s.refused(s.rule(s.cyd, first, api.ApprovalApproved, ""), api.CodeConflict)
	s.locksAre("bob kept config/a", "bob held config/b")
	s.wokenFor(s.bob)

	testkit.Check(s.rule(s.cyd, second, api.ApprovalApproved, ""))
	again := bob.requests("d5", "config/a")
	s.equal([]any{again.Number, again.State}, []any{second.Number, api.ApprovalApproved})
}

func TestARequestKeepsItsDiff(t *testing.T) {
	s := newGuardedShop(t)
	_, bob, _ := s.shells()
	request := api.ApprovalRequest{ChangeSet: bob.change("d", "config/a"), Summary: "x"}
	request.Diff = api.Diff{Text: strings.Repeat("+", api.MaxDiff+1), Cut: true}
	s.refused(errOf(s.Projects.RequestApproval(s.ctx, s.bob, "shop", request)), api.CodeValidation)
	request.Text = request.Text[1:]
	approval := testkit.Must(s.Projects.RequestApproval(s.ctx, s.bob, "shop", request))
	testkit.Check(s.rule(s.cyd, approval, api.ApprovalApproved, ""))
	s.equal(testkit.Must(s.Projects.Approval(s.ctx, s.ada, "shop", approval.Number)).Diff, request.Diff)
}
