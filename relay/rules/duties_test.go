package rules

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/internal/testkit"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
	"github.com/agentchat-go/agentchat/relay/testdb"
)

// listen connects a listener for an agent, which claims tickets with some tags.
func (s *shop) listen(me Caller, claim ...api.ID) *testFeed {
	feed := s.connect(me, FeedOptions{InstanceID: "listener-" + me.Handle})
	s.setTerms(me, api.Terms{Claim: claim})
	return feed
}

func (s *shop) setTerms(me Caller, terms api.Terms) {
	testkit.Must(s.Listeners.AskLease(s.ctx, me, api.LeaseRequest{Holder: api.ID("listener-" + me.Handle), Kind: api.HolderListener, Terms: terms}))
}

// minutes passes time as a running relay sees it.
func (s *shop) minutes(n int) {
	for range n {
		s.pass(time.Minute)
	}
}

// ticketRun is a run that a message in a ticket's thread woke.
type ticketRun struct {
	actor
	report api.Run
}

// begin starts the run that a thread's card is owed, checks what woke it, and records its verdict.
func (s *shop) begin(me Caller, number int64, wokenFor ...string) ticketRun {
	s.Helper()
	s.pass(time.Second)
	thread := s.threadOf(number)
	var woke string
	for _, card := range s.tray(me).Conversations {
		if card.Ticket.Number == number && card.Preview != nil {
			woke = card.Preview.MessageID
		}
	}
	s.wokenFor(me, wokenFor...)
	me = wokenBy(me, woke)
	run := ticketRun{s.from(me, api.RunSession+string(me.Run.ID)), api.Run{
		ID: me.Run.ID, MessageID: api.ID(woke), ConversationID: api.ID(thread), StartedAt: api.Time{Time: s.clock()},
	}}
	run.tell(api.RunRunning)
	return run
}

func (r ticketRun) tell(state api.RunState) {
	r.report.State = state
	testkit.Check(r.Listeners.ReportRuns(r.ctx, r.me, api.RunReport{Runs: []api.Run{r.report}}))
}

func (r ticketRun) end(state api.RunState) {
	r.pass(time.Second)
	r.tell(state)
	r.pass(0)
}

func (r ticketRun) endWithProgress() {
	r.report.Changed = true
	r.end(api.RunTimedOut)
}

func (s *shop) threadOf(number int64) string { return s.ticketNow(number).Thread }

func (s *shop) ticketNow(number int64) api.Ticket {
	return testkit.Must(s.Projects.Ticket(s.ctx, s.ada, "shop", number))
}

func (s *shop) stuck() []string {
	return each(testkit.Must(read(s.ctx, s.db, func(tx *store.Tx) ([]store.StuckTicket, error) { return tx.StuckTickets(9), nil })),
		func(t store.StuckTicket) string { return decimal(t.Number) + " " + t.Reason })
}

func TestAnOwnerGoesOnUntilThreeRunsMakeNoProgress(t *testing.T) {
	s := newShop(t)
	s.listen(s.bob)
	number := s.newTicket("bob")
	run := s.begin(s.bob, number, "ticket.assigned")
	testkit.Must(s.take(run.me, number, api.TicketClaim))
	run.end(api.RunTimedOut)
	s.pass(fruitlessPause - time.Second)
	s.wokenFor(s.bob)

	run = s.begin(s.bob, number, "ticket.go_on")
	s.equal(testkit.Must(s.take(run.me, number, api.TicketClaim)).State, api.TicketInProgress)
	run.endWithProgress()
	for range maxFruitless {
		run = s.begin(s.bob, number, "ticket.go_on")
		run.end(api.RunFailed)
		run.end(api.RunFailed) // a listener that restarts reports its runs again
		s.minutes(1)
	}
	s.equal(s.ticketNow(number).State, api.TicketBlocked)
	s.list(s.stuck(), "1 @bob has had 3 runs in a row with no commit and no changed file; the last one ended as failed")
	s.contains(s.wokenFor(s.ada, "ticket.blocked"), "3 runs in a row")
	s.contains(s.wokenFor(Operator(), "ticket.blocked"), "agentchat ticket update 1 --state todo")
	s.minutes(60)
	s.wokenFor(s.bob)

	testkit.Must(s.update(number, api.TicketChange{State: "todo", Reason: "try the other library"}))
	s.contains(s.wokenFor(s.bob, "comment", "ticket.ready"), "the other library")
}

func TestTheOpenTicketsOfTheFirstReleaseAreAdopted(t *testing.T) {
	t.Parallel()
	db := testdb.Open(t)
	export := testkit.Must(os.Open(filepath.Join("..", "testdata", "format6", "export.jsonl")))
	defer export.Close()
	testkit.Check(db.Import(t.Context(), export))
	tm := &team{T: t}
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	tm.Service = testkit.Must(New(t.Context(), db, Config{Now: func() time.Time { return start.Add(time.Duration(tm.elapsed.Load())) }}))
	s := &shop{team: tm, ctx: t.Context()}
	for range 2 {
		testkit.Check(s.Projects.adoptTickets(s.ctx))
		s.minutes(3)
		s.list(s.stuck(), "1 "+nobodyClaims)
	}
	s.wokenFor(Operator())
	s.bob = Caller{Handle: "bob"}
	s.listen(s.bob, api.AnyTag)
	s.pass(0)
	s.equal(slices.ContainsFunc(s.tray(s.bob).Conversations, func(c api.Card) bool { return c.Ticket.Number == 1 }), true)
}

func TestALongRunIsLeftAloneAndAKilledOneIsNot(t *testing.T) {
	s := newShop(t)
	s.listen(s.bob)
	number := s.newTicket("bob")
	run := s.begin(s.bob, number, "ticket.assigned")
	for range 100 {
		testkit.Check(s.Presence.ReportActivity(s.ctx, s.bob, api.ActivityReport{Session: run.Session, Activity: api.ActivityWorking}))
		s.pass(30 * time.Second)
	}
	s.wokenFor(s.bob)
	s.minutes(4)
	s.wokenFor(s.bob, "ticket.go_on")
}

func TestAKilledRunThatIsReportedLeavesNothingInTheNextOnesWay(t *testing.T) {
	s := newShop(t)
	s.listen(s.bob)
	number := s.newTicket("bob")
	killed := s.begin(s.bob, number, "ticket.assigned")
	testkit.Check(s.Presence.ReportActivity(s.ctx, s.bob, api.ActivityReport{Session: killed.Session, Activity: api.ActivityWorking}))
	killed.takes("locked")
	killed.ends("edited")
	killed.tell(api.RunRunning)
	s.locksAre("bob held locked")

	killed.report.Changed = true
	killed.end(api.RunInterrupted)
	s.list(s.begin(s.bob, number, "ticket.go_on").commits("locked", "edited"))
}

func TestAFaultOfTheProviderBlocksNoTicket(t *testing.T) {
	s := newShop(t)
	s.listen(s.bob)
	number := s.newTicket("bob")
	for woken := "ticket.assigned"; s.clock().Minute() < 6; woken = "ticket.go_on" {
		run := s.begin(s.bob, number, woken)
		run.report.Problem = api.WaitUsageLimit
		run.end(api.RunFailed)
		s.minutes(1)
	}
	s.list(s.stuck())
}

func TestACancelledRunBlocksItsTicket(t *testing.T) {
	s := newShop(t)
	s.listen(s.bob)
	number := s.newTicket("bob")
	run := s.begin(s.bob, number, "ticket.assigned")
	testkit.Must(s.Projects.StepTicket(s.ctx, s.cyd, "shop", number, api.TicketComment, api.TicketStep{Comment: "unread"}))
	run.report.Changed = true
	run.end(api.RunCancelled)
	s.minutes(10)
	s.wokenFor(s.bob)
	s.contains(s.wokenFor(Operator(), "ticket.blocked"), "cancelled @bob's run")
	s.contains(s.wokenFor(s.ada, "ticket.blocked"), "Leave it as it is")
}

func TestAWaitKeepsAnOwnerFromBeingWokenUntilItEnds(t *testing.T) {
	question := func(to string) func(*shop, ticketRun) {
		return func(s *shop, run ticketRun) {
			r := request(strings.Replace(to, "thread", s.threadOf(1), 1), "which one?")
			r.ExpectsAnswer = true
			testkit.Must(s.submit(run.me, r))
		}
	}
	for name, c := range map[string]struct {
		wait  func(*shop, ticketRun)
		end   func(*shop)
		woken []string
		says  string
	}{
		"lock": {func(s *shop, run ticketRun) {
			s.from(s.cyd, "").takes("a.go")
			run.queues("a.go")
		}, func(s *shop) { s.from(s.cyd, "").frees() }, []string{"lock.offered"}, `"a.go" for ticket 1. Lock the same paths again`},
		"approval": {func(s *shop, run ticketRun) {
			change := api.ChangeSet{Origin: run.Origin, Paths: []string{"a.go"}, Digest: "d"}
			testkit.Must(s.Projects.RequestApproval(s.ctx, run.me, "shop", api.ApprovalRequest{ChangeSet: change, Summary: "x"}))
			s.contains(s.wokenFor(s.ada, "approval.requested"), `for ticket 1, of "a.go"`)
		}, func(s *shop) {
			testkit.Must(s.Projects.DecideApproval(s.ctx, s.ada, "shop", 1, api.ApprovalApproved, api.Ruling{}))
		}, []string{"approval.approved"}, `for ticket 1, of "a.go"`},
		"direct question": {question("cyd"), func(s *shop) {
			s.decide(s.bob, api.VerdictDismiss, s.say(s.cyd, "bob", "that one"))
		}, []string{"ticket.go_on"}, "go on"},
		"question in the thread": {question("thread"), func(s *shop) {
			s.wokenFor(s.ada, "comment")
			s.decide(s.bob, api.VerdictDismiss, s.say(s.ada, s.threadOf(1), "that one"))
		}, []string{"ticket.go_on"}, "go on"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t)
			s.listen(s.bob)
			run := s.begin(s.bob, s.newTicket("bob"), "ticket.assigned")
			c.wait(s, run)
			run.endWithProgress()
			s.minutes(8)
			s.wokenFor(s.bob)
			c.end(s)
			s.minutes(1)
			s.equal(s.tray(s.bob).Conversations[0].ConversationID, s.threadOf(1))
			s.contains(s.wokenFor(s.bob, c.woken...), c.says)
		})
	}
}

func TestOneTicketsWaitHoldsUpNoOther(t *testing.T) {
	s := newShop(t)
	s.listen(s.bob)
	s.from(s.cyd, "").takes("a.go")
	first := s.begin(s.bob, s.newTicket("bob"), "ticket.assigned")
	first.queues("a.go")
	first.end(api.RunOK)
	s.begin(s.bob, s.newTicket("bob"), "ticket.assigned").endWithProgress()
	s.contains(s.wokenFor(s.bob, "ticket.go_on"), "ticket 2")
}

func TestATicketClaimedInAnotherConversationGoesOnInItsThread(t *testing.T) {
	s := newShop(t)
	s.listen(s.bob)
	number := s.newTicket("")
	asked := s.say(s.ada, "bob", "take ticket 1")
	s.decide(s.bob, api.VerdictDismiss, asked)
	run := wokenBy(s.bob, asked.ID)
	testkit.Must(s.take(run, number, api.TicketClaim))
	s.wokenFor(s.bob)
	s.pass(time.Second)
	s.report(run, 0, true)
	s.pass(0)
	s.wokenFor(s.bob, "ticket.go_on")
}

func TestAnAgentWithOneRunForItsTrayMayTakeTicketsInTurn(t *testing.T) {
	s := newShop(t)
	s.listen(s.bob)
	for range 5 {
		s.newTicket("bob")
	}
	for number, event := int64(1), "ticket.assigned"; number <= 5; number, event = number+1, "ticket.go_on" {
		s.pass(time.Second)
		s.wokenFor(s.bob, strings.Fields(strings.Repeat(event+" ", 6-int(number)))...)
		me := wokenBy(s.bob, "")
		run := ticketRun{s.from(me, ""), api.Run{ID: me.Run.ID, WholeTray: true, StartedAt: api.Time{Time: s.clock()}}}
		testkit.Must(s.take(me, number, api.TicketFinish))
		run.end(api.RunOK)
	}
	s.wokenFor(s.ada, "ticket.all_done")
}

func TestChangingFilesForEverMeetsTheLimitOnChains(t *testing.T) {
	s := newShop(t, maxChain(4))
	s.listen(s.bob)
	number := s.newTicket("bob")
	s.begin(s.bob, number, "ticket.assigned").endWithProgress()
	for range 3 {
		s.begin(s.bob, number, "ticket.go_on").endWithProgress()
	}
	s.minutes(120)
	s.wokenFor(s.bob)
	told := s.history(Operator(), directID(SystemHandle, api.OwnerHandle))
	s.equal(len(told), 1)
	testkit.Must(s.Chains.Continue(s.ctx, Operator(), told[0][strings.LastIndex(told[0], " ")+1:]))
	s.pass(0)
	s.wokenFor(s.bob, "ticket.go_on")
	s.wokenFor(s.ada)
}

func TestCreatorAndPersonAreToldOnceWhenNobodyServesAnOwner(t *testing.T) {
	s := newShop(t)
	s.newTicket("bob")
	s.newTicket("owner")
	s.wokenFor(Operator(), "ticket.assigned")
	s.minutes(30)
	s.contains(s.wokenFor(s.ada, "ticket.unserved"), "nobody serves @bob")
	s.wokenFor(Operator(), "ticket.unserved")
	s.list(s.stuck(), "1 nobody serves @bob")
	s.listen(s.bob)
	s.pass(0)
	s.list(s.stuck())

	// Its listener is there, but never runs.
	s.minutes(200)
	s.contains(s.wokenFor(Operator(), "ticket.unserved"), "has had no run")
}

func TestATicketWithNoOwnerIsOfferedToOneFreeAgentAtATime(t *testing.T) {
	s := newShop(t)
	s.listen(s.bob, api.AnyTag)
	s.listen(s.cyd, api.AnyTag)
	first := s.newTicket("")
	s.wokenFor(s.cyd)
	testkit.Must(s.take(s.begin(s.bob, first, "ticket.offered").me, first, api.TicketPass))
	testkit.Must(s.take(s.begin(s.cyd, first, "ticket.offered").me, first, api.TicketClaim))

	// A run that ends well without claiming has passed too. The other agent is busy, and is waited for.
	second := s.newTicket("")
	s.begin(s.bob, second, "ticket.offered").end(api.RunOK)
	s.pass(time.Minute)
	s.wokenFor(s.cyd)
	s.wokenFor(Operator())
	testkit.Must(s.take(s.cyd, first, api.TicketFinish))
	s.minutes(1)
	testkit.Must(s.take(s.begin(s.cyd, second, "ticket.offered").me, second, api.TicketPass))
	s.minutes(1)
	s.contains(s.wokenFor(s.ada, "ticket.unserved"), "have passed")
	s.wokenFor(Operator(), "ticket.unserved")
}

func TestOffersGoByTagAndPassOverAgentsThatCannotRun(t *testing.T) {
	s := newShop(t)
	s.listen(s.ada, "docs")
	bobs := s.listen(s.bob, api.AnyTag)
	s.listen(s.cyd, "db")
	tagged := func(tag string) {
		testkit.Must(s.Projects.CreateTicket(s.ctx, s.ada, "shop", api.TicketChange{Title: changeTo("work"), Tag: changeTo(tag)}))
	}
	tagged("#DB")
	s.wokenFor(s.cyd, "ticket.offered")
	s.wokenFor(s.bob)

	s.setTerms(s.bob, api.Terms{Claim: []api.ID{api.AnyTag}, Hold: api.Hold{Reason: api.WaitPaused}})
	tagged("web")
	s.minutes(3)
	s.wokenFor(s.bob)
	s.wokenFor(s.ada)
	s.list(s.stuck(), "2 "+nobodyClaims)
	s.setTerms(s.bob, api.Terms{Claim: []api.ID{api.AnyTag}})
	s.pass(0)
	s.equal(len(s.tray(s.bob).Conversations) > 0, true)

	// The offer leaves an agent that goes away, and its tray.
	bobs.Close(s.ctx)
	s.setTerms(s.ada, api.Terms{Claim: []api.ID{"web"}})
	s.minutes(1)
	s.wokenFor(s.bob)
	s.wokenFor(s.ada, "ticket.offered")
}
