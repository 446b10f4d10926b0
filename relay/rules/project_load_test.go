package rules

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/internal/testkit"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

func handlesOfCrowd(name string, size int) (handles []string) {
	for i := range size {
		handles = append(handles, fmt.Sprint(name, "-", i))
	}
	return handles
}

func TestInvitingAWholeGroupTakesNoStatementForEachMember(t *testing.T) {
	tm := newTeam(t)
	testkit.Check(tm.Contacts.Block(t.Context(), tm.bob, "ada"))
	cost := func(name string, size int) int64 {
		tm.crowd(name, size)
		handles := append(handlesOfCrowd(name, size), "@"+name+"-0", "bob", "ada", "relay", "nobody", "no handle")
		var created api.CreatedGroup
		count := tm.statements(func() {
			created = testkit.Must(tm.Groups.Create(t.Context(), tm.ada, api.CreateGroupRequest{Name: name, MemberHandles: handles}))
		})
		tm.list(created.NotInvited, "bob", "no handle", "nobody", "relay")
		tm.equal(len(created.AddResults), size)
		for _, result := range created.AddResults[size-2:] {
			tm.equal(testkit.Must(tm.Groups.Invites(t.Context(), Caller{Handle: result.Handle}))[0].ID, result.InviteID)
		}
		return count
	}
	tm.equal(cost("many", 240), cost("few", 2))
}

func TestPromptingAWholeGroupTakesNoStatementForEachMember(t *testing.T) {
	s := newShop(t)
	_, bob, _ := s.shells()
	run := wokenBy(s.bob, s.say(s.cyd, "bob", "go").ID)
	ask := func() {
		change := api.ChangeSet{Origin: bob.Origin, Paths: []string{NewID("file")}, Digest: NewID("")}
		testkit.Must(s.Projects.RequestApproval(s.ctx, run, "shop", api.ApprovalRequest{Summary: "all", ChangeSet: change}))
	}
	ask() // joins the chain
	costs := func(name string, size int) []int64 {
		s.crowd(name, size)
		s.change(func(tx *store.Tx) {
			for _, handle := range handlesOfCrowd(name, size) {
				tx.AddMember(s.id, handle, "", api.RoleAdmin, 1)
			}
		})
		counts := []int64{s.statements(ask), s.statements(ask)} // the first opens their conversations with @relay
		s.equal(len(s.history(Caller{Handle: name + "-1"}, directID(SystemHandle, name+"-1"))), 2)
		return counts
	}
	few := costs("few", 2)
	s.equal(costs("many", 200), few)
}

// events counts a kind of event in the project's log, without letting anything expire.
func (s *shop) events(kind string) (count int) {
	s.change(func(tx *store.Tx) { count = len(tx.EventsAfter(s.id, kind, "", 0, 10_000)) })
	return count
}

func TestWhatExpiresTogetherGoesInBatchesAndIsNeverSeen(t *testing.T) {
	s := newShop(t)
	_, bob, _ := s.shells()
	const count = 2*projectBatch + 1
	for i := range count {
		name := fmt.Sprint("file", i)
		testkit.Must(s.Projects.Lock(s.ctx, s.bob, "shop", api.LockRequest{Origin: bob.Origin, Paths: []string{name}, TTLSeconds: 60}))
		testkit.Must(s.Projects.SetState(s.ctx, s.bob, "shop", api.StateSet{StateKey: api.StateKey{Key: name}, Value: new("v"), TTLSeconds: 60}))
	}
	s.elapsed.Add(int64(2 * time.Minute))
	s.fireOnce(timerProject, SystemHandle, s.id)
	s.equal([]int{s.events("lock.expired"), s.events("state.expired")}, []int{projectBatch, projectBatch})

	s.equal(len(testkit.Must(s.Projects.ListState(s.ctx, s.ada, "shop", api.StateKey{}, Listing{})).Items), 0)
	s.equal([]int{s.events("lock.expired"), s.events("state.expired")}, []int{count, count})
}

func TestWhatAnAgentLeavesInAProjectIsClearedUpInBatches(t *testing.T) {
	s := newShop(t)
	_, bob, _ := s.shells()
	const locks, tickets = projectBatch + 1, 2 * projectBatch
	for i := range locks {
		bob.takes(fmt.Sprint("file", i))
	}
	for range tickets {
		testkit.Must(s.Projects.CreateTicket(s.ctx, s.ada, "shop", api.TicketChange{
			Title: api.Change{Set: true, Text: "step"}, Owner: api.Change{Set: true, Text: "bob"},
		}))
	}
	cleared := func() []int { return []int{s.events("lock.released"), s.events("ticket.updated")} }
	testkit.Check(s.Accounts.RemoveAgent(s.ctx, "bob"))
	s.equal(cleared(), []int{projectBatch, 0})

	// The timer waits for its turn at a busy project, with no connection in hand.
	var timer store.Timer
	s.change(func(tx *store.Tx) { timer, _ = tx.Timer(timerDeparture, "", s.id+" bob") })
	_, release, err := s.db.TakeTurn(s.ctx, s.id)
	testkit.Check(err)
	impatient, cancel := context.WithTimeout(s.ctx, 50*time.Millisecond)
	defer cancel()
	if s.fire(impatient, timer) == nil {
		t.Error("it fired during another write's turn")
	}
	release()

	s.fireOnce(timerDeparture, "", s.id+" bob")
	s.equal(cleared(), []int{locks, projectBatch - 1})
	s.pass(0)
	s.equal(cleared(), []int{locks, tickets})
	s.change(func(tx *store.Tx) { s.equal(len(tx.OpenTicketsOf(s.id, "bob", 0, tickets)), 0) })
}

func TestASessionWithManyLocksEndsInBatches(t *testing.T) {
	s := newShop(t)
	const count = 2*projectBatch + 1
	for i := range count {
		s.from(s.bob, "one").takes(fmt.Sprint("file", i))
	}
	writes := 0
	s.db.OnChange(func() { writes++ })
	testkit.Check(s.Projects.EndSession(s.ctx, s.bob, "one"))
	s.equal(writes, 3)
	s.equal(s.events("lock.released"), count)
}
