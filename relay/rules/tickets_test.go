package rules

import (
	"sync"
	"sync/atomic"
	"testing"

	"github.com/agentchat-go/agentchat/api"
)

func changeTo(text string) api.Change { return api.Change{Set: true, Text: text} }

func (s *shop) newTicket(owner string, dependsOn ...int64) int64 {
	return must(s.CreateTicket(s.ctx, s.ada, "shop", api.TicketChange{Title: changeTo("work"), Owner: changeTo(owner), DependsOn: dependsOn})).Number
}

func (s *shop) update(number int64, change api.TicketChange) (api.Ticket, error) {
	return s.UpdateTicket(s.ctx, s.ada, "shop", number, change)
}

func (s *shop) move(number int64, state string) {
	must(s.update(number, api.TicketChange{State: state}))
}

func (s *shop) ticketsAre(pick api.TicketFilter, want ...int64) {
	s.Helper()
	s.equal(each(must(s.Tickets(s.ctx, s.ada, "shop", pick, Listing{})).Items, func(t api.Ticket) int64 { return t.Number }), want)
}

func TestAssignmentAndReadinessEachWakeTheOwnerOnce(t *testing.T) {
	s := newShop(t)
	first, second := s.newTicket("ada"), s.newTicket("")
	last := s.newTicket("@Bob", first, second)
	s.wokenFor(s.ada)
	s.wokenFor(s.bob, "ticket.assigned")

	s.move(first, "done")
	s.wokenFor(s.bob)
	s.move(second, "done")
	s.move(second, "done")
	must(s.update(second, api.TicketChange{Body: changeTo("notes")}))
	must(s.update(last, api.TicketChange{Title: changeTo("renamed"), Owner: changeTo("bob")}))
	s.wokenFor(s.bob, "ticket.ready")

	s.move(second, "In progress") // becoming unready is silent
	s.wokenFor(s.bob)
	must(s.update(last, api.TicketChange{Owner: changeTo("cyd"), DependsOn: []int64{}})) // assigned and ready at once
	s.wokenFor(s.cyd, "ticket.assigned")

	s.newTicket("ada", second)
	s.move(second, "done")
	s.wokenFor(s.ada, "ticket.ready")
}

func TestReadinessIsComputedAndBlockedIsByHand(t *testing.T) {
	s := newShop(t)
	first := s.newTicket("")
	second := s.newTicket("bob", first)
	s.ticketsAre(api.TicketFilter{Ready: true}, first)
	s.equal(must(s.Ticket(s.ctx, s.bob, "shop", first)).NeededBy, []int64{second})
	s.equal(must(s.Ticket(s.ctx, s.bob, "shop", second)).WaitingOn, []int64{first})
	s.move(second, "blocked")
	s.move(first, "done")
	s.ticketsAre(api.TicketFilter{Ready: true})
	s.wokenFor(s.bob, "ticket.assigned")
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
	s.equal(must(s.update(third, api.TicketChange{DependsOn: []int64{2, first, 2}})).DependsOn, []int64{1, 2})
}

func TestRevisionsAreKeptAndEditsCompareOnThem(t *testing.T) {
	s := newShop(t)
	number := s.newTicket("")
	must(s.UpdateTicket(s.ctx, s.bob, "shop", number, api.TicketChange{Title: changeTo("better"), IfRevision: new(int64(1))}))
	s.refused(errOf(s.update(number, api.TicketChange{Title: changeTo("stale"), IfRevision: new(int64(1))})), api.CodeConflict)
	s.list(each(must(s.TicketRevisions(s.ctx, s.cyd, "shop", number, Listing{})).Items, func(r api.TicketRevision) string {
		return r.UpdatedBy + " " + r.Title
	}), "ada work", "bob better")
}

func TestExactlyOneClaimantTakesATicketFromThePool(t *testing.T) {
	s := newShop(t)
	number := s.newTicket("")
	s.ticketsAre(api.TicketFilter{Unowned: true, Ready: true}, number)
	var winners atomic.Int64
	var claimants sync.WaitGroup
	for _, me := range []Caller{s.ada, s.bob, s.cyd, s.ada, s.bob, s.cyd} {
		claimants.Go(func() {
			if _, err := s.ClaimTicket(s.ctx, me, "shop", number); err == nil {
				winners.Add(1)
			}
		})
	}
	claimants.Wait()
	s.equal(winners.Load(), int64(1))
	s.ticketsAre(api.TicketFilter{Unowned: true})
	s.ticketsAre(api.TicketFilter{State: "in_progress"}, number)
}
