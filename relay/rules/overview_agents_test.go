package rules

import (
	"fmt"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/internal/testkit"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

// listens connects a listener, which takes the lease from any before it.
func (tm *team) listens(me Caller, name api.ID, hold api.Hold, dead ...api.ID) *Feed {
	feed := testkit.Must(tm.Feeds.Connect(tm.Context(), me, FeedOptions{InstanceID: string(name)}, func() {}))
	testkit.Must(tm.Listeners.AskLease(tm.Context(), me, api.LeaseRequest{Holder: name, Kind: api.HolderListener, Replaces: dead, Terms: api.Terms{Hold: hold}}))
	return feed
}

func (tm *team) startsRun(me Caller, id string) {
	tm.ran(me, api.Run{ID: api.ID(id), State: api.RunRunning})
	testkit.Check(tm.Presence.ReportActivity(tm.Context(), me, api.ActivityReport{Session: api.RunSession + id, Activity: api.ActivityWorking}))
}

// failed is the number of failed runs, and then the state of each that is listed as failed or held.
func (tm *team) failed() string {
	seen := tm.sees(Operator(), api.OverviewQuery{Trouble: true})
	tm.equal(seen.Runs.Total, len(seen.Runs.Items))
	return fmt.Sprint(seen.Totals.FailedRuns, each(seen.Runs.Items, func(r api.RunView) api.RunState { return r.State }))
}

func TestAKilledListenerIsOfflineAndItsRunStaysAmongTheFailed(t *testing.T) {
	tm := newTeam(t)
	feed := tm.listens(tm.cyd, "listener-first", api.Hold{})
	tm.startsRun(tm.cyd, "a")
	tm.equal([]string{tm.troubles()[0], tm.failed()}, []string{"cyd working ()", "0 []"})
	feed.Close(t.Context())
	tm.equal([]string{tm.troubles()[0], tm.failed()}, []string{"cyd offline (listener lost in a run)", "1 [lost]"})
	tm.equal(testkit.Must(tm.Presence.Get(t.Context(), "cyd")).Activity, api.ActivityOffline)

	tm.listens(tm.cyd, "listener-second", api.Hold{}, "listener-first")
	tm.ran(tm.cyd, api.Run{ID: "a", State: api.RunInterrupted, Killed: true, Detail: "the listener\nwas killed"})
	tm.equal([]string{tm.troubles()[0], tm.failed()}, []string{"cyd wakeable (listener lost in a run)", "1 [lost]"})
	tm.equal(tm.sees(Operator(), api.OverviewQuery{Run: "cyd/a"}).Run.Detail, "the listener was killed")
	tm.equal(tm.sees(tm.bob, api.OverviewQuery{Run: "cyd/a"}).Run == nil, true)

	tm.pass(time.Second)
	tm.ran(tm.cyd, api.Run{ID: "b", State: api.RunOK})
	tm.ran(tm.cyd, api.Run{ID: "b", State: api.RunRunning}) // a report that was overtaken
	tm.equal(tm.troubles()[0], "cyd wakeable ()")
}

func TestAListenerThatTheRelayCutOffIsReconnectingForAWhile(t *testing.T) {
	tm, ctx := newTeam(t), t.Context()
	feeds := []*Feed{tm.listens(tm.ada, "listener-one", api.Hold{}), tm.listens(tm.bob, "listener-two", api.Hold{})}
	tm.startsRun(tm.bob, "a")
	tm.say(tm.cyd, "bob", "hello")
	tm.ExpectBack(ctx)
	for _, feed := range feeds {
		feed.Close(ctx)
	}
	tm.pass(time.Hour) // for which the relay is down
	testkit.Check(tm.join(ctx))
	tm.equal(append(tm.troubles(), tm.failed()), []string{"ada reconnecting ()", "bob reconnecting ()", "cyd offline ()", "0 []"})
	tm.needsAre()

	tm.listens(tm.ada, "listener-one", api.Hold{}).Close(ctx)
	tm.equal(tm.troubles()[1], "ada offline ()")
	tm.pass(reconnectTime)
	tm.equal(tm.troubles()[0], "bob offline (listener lost in a run; nobody serves its mail)")
	tm.needsAre("unserved bob")
}

func TestAFailingAgentAtItsCapShowsBothUntilItsListenerIsReplaced(t *testing.T) {
	tm := newTeam(t)
	feed := tm.listens(tm.cyd, "listener-first", api.Hold{Reason: api.WaitRunCap, Until: at(tm.now() + time.Hour.Milliseconds())})
	tm.ran(tm.cyd, api.Run{ID: "a", State: api.RunFailed, ExitCode: new(3)})
	tm.pass(time.Second)
	tm.ran(tm.cyd, api.Run{ID: "b", State: api.RunHeld, Problem: api.WaitRunCap, DurationMS: time.Hour.Milliseconds()})
	tm.equal(tm.troubles()[0], "cyd wakeable (last run failed: exit 3; held: run cap reached)")
	tm.change(func(tx *store.Tx) {
		tx.SaveListenerReport("cyd", store.ListenerReport{State: "runs_failing", ReportedAt: tm.now()}, 1)
	})
	tm.needsAre("capped cyd", "failing cyd")

	heldFor := func() int64 { return tm.sees(Operator(), api.OverviewQuery{}).Runs.Items[0].DurationMS }
	feed.Close(t.Context())
	tm.equal(heldFor(), int64(0))
	tm.pass(time.Minute)
	tm.listens(tm.cyd, "listener-second", api.Hold{}, "listener-first")
	tm.equal([]any{tm.troubles()[0], heldFor()}, []any{"cyd wakeable (runs keep failing)", time.Minute.Milliseconds()})
}

func TestEveryListTakesAPartOfAHandle(t *testing.T) {
	s := newShop(t)
	bobby := s.add("bobby")
	_, bob, cyd := s.shells()
	for _, me := range []Caller{s.bob, bobby, s.cyd} {
		s.ran(me, api.Run{ID: "r", State: api.RunOK})
	}
	bob.takes("a")
	cyd.takes("b")
	s.asksApproval(bob)
	s.newTicket("bob")
	s.newTicket("cyd")
	totals := func(agent string) string {
		o := s.sees(Operator(), api.OverviewQuery{Agent: agent})
		return fmt.Sprint(o.Agents.Total, o.Runs.Total, o.Spend.Total.Runs, o.Locks.Total, o.Approvals.Total, o.Tickets.Columns[0].Total)
	}
	s.equal(each([]string{"", "@OB", "bob", "y", "%"}, totals), []string{"4 3 3 2 1 2", "2 2 2 1 1 1", "1 1 1 1 1 1", "2 2 2 1 0 1", "0 0 0 0 0 0"})
	activity := s.sees(Operator(), api.OverviewQuery{Parts: []string{api.PartActivity, api.PartConversations}, Agent: "bby"})
	s.equal([]int{activity.Activity.Total, len(activity.Activity.Items), activity.Conversations.Total}, []int{1, 1, 0})
}

func TestTicketsAreFoundByTheirWordsInAnyCase(t *testing.T) {
	s := newShop(t)
	for _, title := range []string{"Größe ändern", "Ändern der Farbe", "100% done"} {
		testkit.Must(s.Projects.CreateTicket(s.ctx, s.ada, "shop", api.TicketChange{Title: api.Change{Set: true, Text: title}}))
	}
	found := func(search string) string {
		tickets := s.sees(s.bob, api.OverviewQuery{Search: search}).Tickets.Columns[0].Tickets
		return fmt.Sprint(each(tickets, func(t api.Ticket) int64 { return t.Number }))
	}
	s.equal(each([]string{"ÄNDERN", "farbe änd", "#2", "%"}, found), []string{"[1 2]", "[2]", "[2]", "[3]"})
}

func TestAForecastAgreesWithTheSend(t *testing.T) {
	s := newShop(t)
	s.listens(s.ada, "listener-one", api.Hold{})
	s.listens(s.bob, "listener-two", api.Hold{Reason: api.WaitPaused})
	thread := testkit.Must(s.Projects.Ticket(s.ctx, s.ada, "shop", s.newTicket("ada"))).Thread
	for _, c := range []struct{ to, text, want string }{
		{"ada", "hello", "[ada] 0"}, {"bob", "hello", "[] 1"}, {"cyd", "hello", "[] 1"},
		{s.id, "hello", "[] 0"}, {s.id, "@all hello", "[ada] 2"}, {"shop", "@cyd hello", "[] 1"},
		{thread, "hello", "[ada] 0"}, {thread, "@bob hello", "[ada] 1"},
	} {
		message := request(c.to, c.text)
		if c.to == thread {
			message.To, message.ConversationID = "", thread
		}
		forecast := testkit.Must(s.Mail.Forecast(s.ctx, message))
		s.equal(fmt.Sprint(forecast.Woken, len(forecast.Others)), c.want)
		sent := testkit.Must(s.Mail.SendAsOwner(s.ctx, message))
		woken := filter(sent.Recipients, func(r api.Recipient) bool { return r.State == api.RecipientListening })
		s.equal(each(woken, func(r api.Recipient) string { return r.Handle }), forecast.Woken)
	}
}
