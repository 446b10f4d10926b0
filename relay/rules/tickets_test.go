package rules

import (
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/agentchat-go/agentchat/internal/testkit"

	"github.com/agentchat-go/agentchat/api"
)

func changeTo(text string) api.Change { return api.Change{Set: true, Text: text} }

func (s *shop) newTicket(owner string, dependsOn ...int64) int64 {
	return testkit.Must(s.Projects.CreateTicket(s.ctx, s.ada, "shop", api.TicketChange{Title: changeTo("work"), Owner: changeTo(owner), DependsOn: dependsOn})).Number
}

func (s *shop) update(number int64, change api.TicketChange) (api.Ticket, error) {
	return s.Projects.UpdateTicket(s.ctx, s.ada, "shop", number, change)
}

func (s *shop) take(me Caller, number int64, action api.TicketAction) (api.Ticket, error) {
	return s.Projects.StepTicket(s.ctx, me, "shop", number, action, api.TicketStep{})
}

func (s *shop) move(number int64, state string) {
	testkit.Must(s.update(number, api.TicketChange{State: state, Force: true}))
}

func (s *shop) ticketsAre(pick api.TicketFilter, want ...int64) {
	s.Helper()
	s.equal(each(testkit.Must(s.Projects.Tickets(s.ctx, s.ada, "shop", pick, Listing{})).Items, func(t api.Ticket) int64 { return t.Number }), want)
}

func TestAssignmentAndReadinessEachWakeTheOwnerOnce(t *testing.T) {
	s := newShop(t)
	first, second := s.newTicket("ada"), s.newTicket("")
	last := s.newTicket("@Bob", first, second)
	s.wokenFor(s.ada)
	s.wokenFor(s.bob)

	s.move(first, "done")
	s.wokenFor(s.bob)
	s.move(second, "done")
	s.move(second, "done")
	testkit.Must(s.update(second, api.TicketChange{Body: changeTo("notes")}))
	testkit.Must(s.update(last, api.TicketChange{Title: changeTo("renamed"), Owner: changeTo("bob")}))
	s.wokenFor(s.bob, "ticket.ready")

	s.move(second, "In progress") // becoming unready is silent
	s.wokenFor(s.bob)
	testkit.Must(s.update(last, api.TicketChange{Owner: changeTo("cyd"), DependsOn: []int64{}})) // assigned and ready at once
	s.wokenFor(s.cyd, "ticket.assigned")

	s.newTicket("ada", second)
	s.move(second, "done")
	s.wokenFor(s.ada, "ticket.ready")
}

func TestReopeningADependencyTakesBackTheWakesThatItGave(t *testing.T) {
	s := newShop(t)
	s.listen(s.bob)
	first := s.newTicket("owner")
	second := s.newTicket("bob", first)
	s.move(first, "done")
	s.move(first, "todo")
	s.minutes(45)
	s.wokenFor(s.bob)
	s.equal(s.ticketNow(second).State, api.TicketTodo)
	s.move(first, "done")
	s.wokenFor(s.bob, "ticket.ready")
}

func TestManyTicketsThatWaitForOneStartInBatches(t *testing.T) {
	s := newShop(t)
	first := s.newTicket("ada")
	for range 2*projectBatch + 1 {
		s.newTicket("bob", first)
	}
	woken := func() int {
		tray, _, err := s.Trays.Get(s.ctx, s.bob, TrayQuery{Limit: 50})
		return len(filter(testkit.Must(tray, err).Conversations, func(card api.Card) bool { return card.Ticket.Number != 0 }))
	}
	s.move(first, "done")
	s.equal(woken(), projectBatch)
	s.pass(0)
	s.equal(woken(), 2*projectBatch+1)
}

func TestReadinessIsComputedAndBlockedIsByHand(t *testing.T) {
	s := newShop(t)
	first := s.newTicket("")
	second := s.newTicket("bob", first)
	s.ticketsAre(api.TicketFilter{Ready: true}, first)
	s.equal(testkit.Must(s.Projects.Ticket(s.ctx, s.bob, "shop", first)).NeededBy, []int64{second})
	s.equal(testkit.Must(s.Projects.Ticket(s.ctx, s.bob, "shop", second)).WaitingOn, []int64{first})
	s.move(second, "blocked")
	s.move(first, "done")
	s.ticketsAre(api.TicketFilter{Ready: true})
	s.wokenFor(s.bob)
	s.move(second, "todo")
	s.ticketsAre(api.TicketFilter{Ready: true, Owner: "@bob"}, second)
	s.wokenFor(s.bob, "ticket.ready")
}

func TestDependenciesExistAndMakeNoCycle(t *testing.T) {
	s := newShop(t)
	first := s.newTicket("")
	third := s.newTicket("", s.newTicket("", first))
	s.refused(errOf(s.update(first, api.TicketChange{DependsOn: []int64{third}})), api.CodeValidation)
	s.refused(errOf(s.update(first, api.TicketChange{DependsOn: []int64{first}})), api.CodeValidation)
	s.refused(errOf(s.update(first, api.TicketChange{DependsOn: []int64{99}})), api.CodeTicketNotFound)
	s.refused(errOf(s.update(first, api.TicketChange{Owner: changeTo("nobody")})), api.CodeValidation)
	s.refused(errOf(s.update(first, api.TicketChange{State: "finished"})), api.CodeValidation)
	s.equal(testkit.Must(s.update(third, api.TicketChange{DependsOn: []int64{2, first, 2}})).DependsOn, []int64{1, 2})
}

func TestRevisionsAreKeptAndEditsCompareOnThem(t *testing.T) {
	s := newShop(t)
	number := s.newTicket("")
	testkit.Must(s.Projects.UpdateTicket(s.ctx, s.bob, "shop", number, api.TicketChange{Title: changeTo("better"), IfRevision: new(int64(1))}))
	s.refused(errOf(s.update(number, api.TicketChange{Title: changeTo("stale"), IfRevision: new(int64(1))})), api.CodeConflict)
	s.list(each(testkit.Must(s.Projects.TicketRevisions(s.ctx, s.cyd, "shop", number, Listing{})).Items, func(r api.TicketRevision) string {
		return r.UpdatedBy + " " + r.Title
	}), "ada work", "bob better")
}

func TestExactlyOneClaimantTakesATicketFromThePool(t *testing.T) {
	s := newShop(t)
	number := s.newTicket("")
	s.ticketsAre(api.TicketFilter{Unowned: true, Ready: true}, number)
	var winners atomic.Int64
	var claimants sync.WaitGroup
	for _, me := range []Caller{s.ada, s.bob, s.cyd} {
		claimants.Go(func() {
			if _, err := s.take(me, number, api.TicketClaim); err == nil {
				winners.Add(1)
			}
		})
	}
	claimants.Wait()
	s.equal(winners.Load(), int64(1))
	s.ticketsAre(api.TicketFilter{Unowned: true})
	s.ticketsAre(api.TicketFilter{State: "in_progress"}, number)
}

func TestAnOpenDependencyHoldsATicketUnlessForced(t *testing.T) {
	s := newShop(t)
	first := s.newTicket("cyd")
	second, third := s.newTicket("bob", first), s.newTicket("bob", first)
	for _, action := range []api.TicketAction{api.TicketClaim, api.TicketFinish} {
		s.contains(s.refused(errOf(s.take(s.bob, second, action)), api.CodeConflict).Message, "waits on ticket 1")
	}
	for _, state := range []string{"in_progress", "done"} {
		s.refused(errOf(s.update(second, api.TicketChange{State: state})), api.CodeConflict)
	}
	for _, action := range []api.TicketAction{api.TicketClaim, api.TicketFinish} {
		testkit.Must(s.Projects.StepTicket(s.ctx, s.bob, "shop", second, action, api.TicketStep{Force: true}))
	}
	s.move(first, "Canceled")
	s.wokenFor(s.cyd) // its wake asks for nothing now
	s.wokenFor(s.bob, "ticket.ready")
	s.contains(s.history(s.bob, s.threadOf(third))[1], "Ticket 1, which this one depends on, was cancelled")
	s.refused(errOf(s.take(s.cyd, first, api.TicketClaim)), api.CodeConflict)
}

func TestTheCreatorHearsOfABlockAndOfItsLastTicket(t *testing.T) {
	s := newShop(t)
	asked := s.say(s.cyd, "ada", "a feature, please")
	s.decide(s.ada, api.VerdictDismiss, asked)
	for range 2 {
		testkit.Must(s.Projects.CreateTicket(s.ctx, wokenBy(s.ada, asked.ID), "shop", api.TicketChange{Title: changeTo("work"), Owner: changeTo("bob")}))
	}
	testkit.Must(s.take(s.bob, 1, api.TicketFinish))
	s.wokenFor(s.ada)
	testkit.Must(s.Projects.UpdateTicket(s.ctx, s.bob, "shop", 2, api.TicketChange{State: api.TicketBlocked, Reason: "no key"}))
	s.contains(s.wokenFor(s.ada, "ticket.blocked"), `@bob wrote: "no key"`)
	s.wokenFor(Operator(), "ticket.blocked")
	testkit.Must(s.take(s.bob, 2, api.TicketFinish))
	s.contains(s.wokenFor(s.ada, "ticket.all_done"), "report to @cyd")
}

func TestAReviewAcceptsOnlyTheCommitOnOffer(t *testing.T) {
	s := newShop(t)
	number := s.newTicket("bob")
	next := s.newTicket("bob", number)
	s.refused(errOf(s.update(number, api.TicketChange{Reviewer: changeTo("bob")})), api.CodeValidation)
	testkit.Must(s.update(number, api.TicketChange{Reviewer: changeTo("@Cyd")}))
	step := func(me Caller, action api.TicketAction, step api.TicketStep) (api.Ticket, error) {
		return s.Projects.StepTicket(s.ctx, me, "shop", number, action, step)
	}
	first, second := api.TicketStep{Commit: strings.Repeat("1", 40)}, api.TicketStep{Commit: strings.Repeat("2", 40)}

	s.equal(testkit.Must(step(s.bob, api.TicketFinish, api.TicketStep{CheckOnly: true})).State, api.TicketInReview)
	s.equal(s.ticketNow(number).State, api.TicketTodo)
	s.refused(errOf(step(s.cyd, api.TicketFinish, first)), api.CodeForbidden)
	testkit.Must(step(s.bob, api.TicketFinish, first))
	s.contains(s.wokenFor(s.cyd, "ticket.review"), first.Commit)
	s.refused(errOf(step(s.cyd, api.TicketSendBack, api.TicketStep{})), api.CodeValidation)
	testkit.Must(step(s.cyd, api.TicketSendBack, api.TicketStep{Comment: "add a test"}))
	s.contains(s.wokenFor(s.bob, "comment", "ticket.returned"), "add a test")

	// Neither another way of saying done, nor a member's force, passes the reviewer by.
	s.equal(testkit.Must(s.Projects.UpdateTicket(s.ctx, s.bob, "shop", number, api.TicketChange{State: "done", Force: true})).State, api.TicketInReview)
	testkit.Must(step(s.bob, api.TicketFinish, second))
	s.wokenFor(s.cyd, "ticket.review")
	s.refused(errOf(step(s.bob, api.TicketAccept, second)), api.CodeForbidden)
	s.refused(errOf(step(s.ada, api.TicketAccept, second)), api.CodeForbidden)
	s.refused(errOf(step(s.cyd, api.TicketAccept, first)), api.CodeConflict)
	s.refused(errOf(step(s.cyd, api.TicketAccept, api.TicketStep{})), api.CodeConflict)
	s.equal(s.ticketNow(next).Ready, false)
	done := testkit.Must(step(s.cyd, api.TicketAccept, second))
	s.equal([]string{done.State, done.Commit}, []string{api.TicketDone, second.Commit})
	s.wokenFor(s.bob, "ticket.ready")
}

func TestTheReviewOfAnAgentThatLeavesGoesToThePerson(t *testing.T) {
	s := newShop(t)
	number := s.newTicket("bob")
	testkit.Must(s.update(number, api.TicketChange{Reviewer: changeTo("cyd"), State: "in review", Force: true}))
	testkit.Must(s.Groups.Leave(s.ctx, s.cyd, s.id))
	s.wokenFor(Operator(), "ticket.review")
	s.equal(testkit.Must(s.take(Operator(), number, api.TicketAccept)).State, api.TicketDone)
}
