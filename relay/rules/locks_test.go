package rules

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/testkit"
)

func TestLocksOverlapByPathComponent(t *testing.T) {
	ada, bob, _ := newShop(t).shells()
	for _, c := range []struct {
		held, asked string
		conflict    bool
	}{
		{"a", "./a", true}, {"a", "b/../a/", true}, {"src", "src/a/b", true}, {"src//a", "src", true}, {".", "x/y", true}, {"x/y", ".", true},
		{"src", "src2", false}, {"src/a", "src/b", false}, {"a", "A", false}, {"a%", "ab", false},
	} {
		ada.takes(c.held)
		if got := bob.ask(api.LockRequest{Paths: []string{c.asked}}); got.Holds() == c.conflict {
			t.Errorf("with %s held, %s is %s", c.held, c.asked, got.Outcome)
		}
		ada.frees()
		bob.frees()
	}
}

func TestCaseCountsUnlessEitherSideFoldsIt(t *testing.T) {
	linux, mac, _ := newShop(t).shells()
	mac.FoldCase = true
	linux.takes("Docs/Caf\u00e9.md")
	mac.isRefused("docs/cafe\u0301.MD")
	mac.takes("Src")
	linux.isRefused("src/a")
}

func TestBadLockRequestsAreRefused(t *testing.T) {
	s := newShop(t)
	for _, request := range []api.LockRequest{
		{}, {Paths: []string{""}}, {Paths: []string{"/etc"}}, {Paths: []string{"a/../../b"}}, {Paths: []string{"a\nb"}},
		{Paths: []string{strings.Repeat("a/", 100)}}, {Paths: strings.Fields(strings.Repeat("a ", maxLockPaths+1))},
		{Paths: []string{"a"}, TTLSeconds: -1}, {Paths: []string{"a"}, TTLSeconds: 1 << 60}, {Paths: []string{"a"}, WaitMS: 1 << 60},
	} {
		s.refused(errOf(s.Projects.Lock(s.ctx, s.ada, "shop", request)), api.CodeValidation)
	}
	s.locksAre()
}

func TestASetIsGrantedWholeAndARefusalNamesTheHolder(t *testing.T) {
	s := newShop(t)
	ada, bob, _ := s.shells()
	ada.ask(api.LockRequest{Paths: []string{"b", "z"}, Reason: "renaming", TTLSeconds: 90})
	blocker := bob.expect(api.LockRefused, api.LockRequest{Paths: []string{"a", "b/c"}}).Blockers[0]
	s.equal([]any{blocker.Agent, blocker.Paths, blocker.Reason, blocker.ExpiresAt.Sub(s.clock())}, []any{"ada", []string{"b"}, "renaming", 90 * time.Second})
	s.locksAre("ada held b,z")
	ada.frees("b")
	bob.takes("a", "b/c")
	bob.isRefused("z")
}

func TestCheckoutsAreIndependentUnlessALockIsProjectWide(t *testing.T) {
	ada, bob, cyd := newShop(t).shells()
	ada.takes("a")
	bob.in("feature").takes("a")
	cyd.in("").isRefused("a")
	cyd.in("").takes("b")
	bob.in("feature").isRefused("b/c")
}

func TestTwoSessionsOfOneAgentExcludeEachOther(t *testing.T) {
	s := newShop(t)
	shell, run := s.from(s.ada, ""), s.from(s.ada, "run:1")
	shell.takes("a")
	run.takes("b")
	run.isRefused("a")
	s.from(s.ada, "host").isRefused("b")
	run.expect(api.LockAlreadyHeld, api.LockRequest{Paths: []string{"b"}})
	s.refused(shell.unlock(api.UnlockRequest{Paths: []string{"b"}}), api.CodeForbidden)
	shell.frees()
	s.locksAre("ada held b")
}

func TestOnlyTheHolderReleasesAndAnOldIDReleasesNothing(t *testing.T) {
	s := newShop(t)
	ada, bob, _ := s.shells()
	first := bob.takes("src")
	s.refused(ada.unlock(api.UnlockRequest{ID: first.ID}), api.CodeForbidden)
	s.refused(bob.unlock(api.UnlockRequest{Paths: []string{"src/a"}}), api.CodeValidation)
	testkit.Check(bob.unlock(api.UnlockRequest{ID: first.ID}))
	bob.takes("src")
	s.refused(bob.unlock(api.UnlockRequest{ID: first.ID}), api.CodeLockNotFound)
	s.locksAre("bob held src")
}

func TestTheQueueIsFirstComeFirstServedAndDisjointRequestsPass(t *testing.T) {
	s := newShop(t)
	ada, bob, cyd := s.shells()
	ada.takes("a")
	bob.queues("a", "b")
	cyd.isRefused("b") // free, but bob was first
	cyd.takes("c")
	cyd.frees()
	cyd.queues("b")
	bob.queues("a", "b") // keeps its place
	ada.takes("a/inner") // passes nobody: it has that already
	testkit.Check(ada.unlock(api.UnlockRequest{Note: "moved the parser"}))
	s.locksAre("bob offered a,b", "cyd waiting b")
	s.contains(s.wokenFor(s.bob, "lock.offered"), `@ada wrote: "moved the parser"`)
	s.wokenFor(s.cyd)
	ada.isRefused("a")

	s.pass(claimWindow - time.Second)
	s.equal(bob.takes("a", "b").ExpiresAt.Sub(s.clock()), defaultLockTTL)
	bob.frees()
	s.wokenFor(s.cyd, "lock.offered")
}

func TestNobodyWaitsWhileHoldingOrInTwoPlaces(t *testing.T) {
	s := newShop(t)
	ada, bob, cyd := s.shells()
	ada.takes("a")
	bob.takes("b")
	s.contains(ada.expect(api.LockRefused, api.LockRequest{Paths: []string{"b"}, Queue: true}).CannotQueue, "deadlock")
	cyd.queues("a")
	cyd.expect(api.LockRefused, api.LockRequest{Paths: []string{"b"}, Queue: true})
	cyd.frees("a")
	cyd.queues("a", "b")
}

func TestAnUnclaimedTurnPassesOn(t *testing.T) {
	s := newShop(t)
	ada, bob, cyd := s.shells()
	ada.ask(api.LockRequest{Paths: []string{"a"}, TTLSeconds: 10})
	bob.queues("a")
	cyd.queues("a")
	s.pass(10 * time.Second)
	s.wokenFor(s.bob, "lock.offered")
	s.wokenFor(s.ada) // told, but not worth a run
	s.contains(s.history(s.ada, directID(SystemHandle, "ada"))[0], "expired")
	s.pass(claimWindow)
	s.wokenFor(s.cyd, "lock.offered")
	s.locksAre("cyd offered a")
}

func TestARunsLocksLastOnlyWhileRenewed(t *testing.T) {
	s := newShop(t)
	s.from(s.bob, "run:1").takes("a")
	for range 10 {
		s.pass(api.SessionLease - time.Second)
		testkit.Check(s.Projects.RenewSession(s.ctx, s.bob, "run:1"))
	}
	s.locksAre("bob held a")
	s.elapsed.Add(int64(api.SessionLease)) // no timer fires, yet no read shows it
	s.locksAre()
	testkit.Check(s.Projects.RenewSession(s.ctx, s.bob, "run:1"))
	s.locksAre()
}

func TestThePlaceAndTheTurnAreTheAgentsAndItsNextRunAdoptsThem(t *testing.T) {
	s := newShop(t)
	ada, _, _ := s.shells()
	ada.takes("a")
	s.from(s.bob, "run:1").queues("a")
	testkit.Check(s.Projects.EndSession(s.ctx, s.bob, "run:1"))
	s.from(s.bob, "run:2").queues("a")
	s.locksAre("ada held a", "bob waiting a")

	ada.frees()
	s.from(s.bob, "run:2").frees()
	testkit.Check(s.Projects.EndSession(s.ctx, s.bob, "run:2")) // it never heard of the turn
	s.from(s.bob, "run:3").takes("a")
	ada.queues("a")
	testkit.Check(s.Projects.EndSession(s.ctx, s.bob, "run:3"))

	s.wokenFor(s.ada, "lock.offered")
	testkit.Check(s.Projects.EndSession(s.ctx, s.ada, "run:4")) // it heard, and had no use for it
	s.locksAre()
}

// waits starts a request that waits, and returns once it is in the queue.
func (a actor) waits(ctx context.Context, path string) <-chan error {
	queued, ended := len(a.logged("lock.queued")), make(chan error, 1)
	go func() {
		result, err := a.Projects.Lock(ctx, a.me, "shop", api.LockRequest{Origin: a.Origin, Paths: []string{path}, WaitMS: MaxWait.Milliseconds()})
		if err == nil && !result.Holds() {
			err = fmt.Errorf("the wait ended %s", result.Outcome)
		}
		ended <- err
	}()
	testkit.Eventually(a.T, "a place in the queue", func() bool { return len(a.logged("lock.queued")) > queued })
	return ended
}

func TestWaitersThatAreThereAreServedInOrderAndCostNoRun(t *testing.T) {
	s := newShop(t)
	ada, first, second := s.from(s.ada, ""), s.from(s.bob, "one"), s.from(s.bob, "two")
	ada.takes("a")
	firstEnded, secondEnded := first.waits(s.ctx, "a"), second.waits(s.ctx, "a")
	ada.frees()
	testkit.Check(<-firstEnded)
	s.locksAre("bob held a", "bob waiting a")
	first.frees()
	testkit.Check(<-secondEnded)
	s.pass(time.Minute)
	s.wokenFor(s.bob)
}

func TestAWaiterThatHasGoneIsWoken(t *testing.T) {
	s := newShop(t)
	ada, bob, cyd := s.shells()
	ada.takes("a", "b")
	ctx, leave := context.WithCancel(s.ctx)
	ended := bob.waits(ctx, "a")
	leave()
	if <-ended == nil {
		t.Error("a wait that was abandoned succeeded")
	}
	cyd.expect(api.LockQueued, api.LockRequest{Paths: []string{"b"}, WaitMS: 1}) // and never asks again
	ada.frees()
	s.wokenFor(s.bob, "lock.offered")
	s.wokenFor(s.cyd)
	s.pass(watchGrace)
	s.wokenFor(s.cyd, "lock.offered")
}

func TestAForcedReleaseIsRecordedAndTheLoserTold(t *testing.T) {
	s := newShop(t)
	ada, bob, cyd := s.shells()
	bob.takes("src", "docs")
	cyd.queues("src/a")
	force := api.UnlockRequest{Paths: []string{"src/a"}, Force: true, Note: "stuck"}
	s.refused(cyd.unlock(force), api.CodeForbidden)
	testkit.Check(ada.unlock(force))
	s.locksAre("bob held docs", "cyd offered src/a")
	s.contains(s.wokenFor(s.bob, "lock.forced"), `@ada took away your lock on "src"`)
	s.list(s.logged("lock.forced"), "ada lock.forced")
}

func TestLocksSurviveARestartLongerThanARunsLease(t *testing.T) {
	s := newShop(t)
	s.from(s.bob, "run:1").takes("a")
	s.from(s.cyd, "").queues("a")
	s.elapsed.Add(int64(10 * api.SessionLease))
	s.Service = testkit.Must(New(s.ctx, s.db, Config{NoRateLimits: true, Now: s.clock}))
	s.pass(api.RenewEvery)
	s.locksAre("bob held a", "cyd waiting a")
	s.pass(api.SessionLease)
	s.wokenFor(s.cyd, "lock.offered")
}
