package rules

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/internal/testkit"

	"github.com/agentchat-go/agentchat/api"
)

// orders describes what an agent's listener is told with its tray.
func (tm *team) orders(me Caller) []string {
	tray, _, err := tm.Trays.Get(tm.Context(), me, TrayQuery{NoWords: true})
	return each(testkit.Must(tray, err).Orders, func(o api.Order) string { return strings.TrimSpace(string(o.Action) + " " + string(o.Run)) })
}

func TestTheLatestPauseStandsAndOtherOrdersPass(t *testing.T) {
	tm := newTeam(t)
	ctx := t.Context()
	testkit.Must(tm.Feeds.Connect(ctx, tm.ada, FeedOptions{InstanceID: "one"}, func() {}))
	tm.ran(tm.ada, api.Run{ID: "run1", State: api.RunRunning})
	var last time.Time
	for _, order := range []api.Order{
		{Agent: "ada", Action: api.OrderResume}, {Agent: "ada", Action: api.OrderLook}, {Action: api.OrderCancel},
		{Agent: "ada", Action: api.OrderPause}, {Agent: "ada", Action: api.OrderLook},
	} {
		given := testkit.Must(tm.Listeners.GiveOrder(ctx, Operator(), order))
		tm.equal([]any{given.Agent, given.Heard, given.At.After(last)}, []any{api.Handle("ada"), true, true})
		last = given.At.Time
	}
	tm.equal(tm.orders(tm.ada), []string{"cancel run1", "pause", "look"})
	tm.equal(len(tm.orders(tm.bob)), 0)
	tm.pass(orderLife + time.Second)
	tm.equal(tm.orders(tm.ada), []string{"pause"})
	tm.equal(testkit.Must(tm.Listeners.GiveOrder(ctx, tm.bob, api.Order{Agent: "bob", Action: api.OrderPause})).Heard, false)
}

func TestOrdersThatAreRefused(t *testing.T) {
	tm := newTeam(t)
	ctx := t.Context()
	testkit.Must(tm.Feeds.Connect(ctx, tm.ada, FeedOptions{InstanceID: "one"}, func() {}))
	tm.ran(tm.ada, api.Run{ID: "run1", State: api.RunRunning}, api.Run{ID: "run2", State: api.RunRunning})
	tm.ran(tm.bob, api.Run{ID: "lost", State: api.RunRunning})
	for _, c := range []struct {
		me    Caller
		order api.Order
		want  string
	}{
		{tm.bob, api.Order{Agent: "ada", Action: api.OrderPause}, "only @owner"},
		{tm.ada, api.Order{Agent: "ada", Action: api.OrderLook}, "only @owner"},
		{tm.ada, api.Order{Action: api.OrderCancel}, "only @owner"},
		{Operator(), api.Order{Agent: "ada", Action: "task"}, "action"},
		{Operator(), api.Order{Action: api.OrderPause}, "agent must be"},
		{Operator(), api.Order{Agent: "nobody", Action: api.OrderPause}, "no agent @nobody"},
		{Operator(), api.Order{Agent: "ada", Action: api.OrderPause, Until: at(1)}, "future"},
		{Operator(), api.Order{Agent: "ada", Action: api.OrderResume, Now: true}, "only to a pause"},
		{Operator(), api.Order{Action: api.OrderCancel, Run: "run"}, "(@ada), run"},
		{Operator(), api.Order{Action: api.OrderCancel, Run: "lost"}, "no run in flight has that id"},
		{Operator(), api.Order{Agent: "cyd", Action: api.OrderCancel}, "no run is in flight"},
	} {
		if _, err := tm.Listeners.GiveOrder(ctx, c.me, c.order); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%+v gave %v, want %q", c.order, err, c.want)
		}
	}
	tm.equal(len(tm.orders(tm.ada)), 0)
}

func TestARunIsLostWithItsListenersLeaseAndNotByAnotherBesideIt(t *testing.T) {
	tm := newTeam(t)
	ctx := t.Context()
	states := func() []api.RunState {
		return each(tm.sees(Operator(), api.OverviewQuery{}).Runs.Items, func(r api.RunView) api.RunState { return r.State })
	}
	testkit.Must(tm.Feeds.Connect(ctx, tm.ada, FeedOptions{InstanceID: "one"}, func() {}))
	testkit.Must(tm.Listeners.AskLease(ctx, tm.ada, api.LeaseRequest{Holder: "listener1", Kind: api.HolderListener}))
	tm.ran(tm.ada, api.Run{ID: "a", State: api.RunRunning})
	tm.pass(time.Second)
	tm.ran(tm.ada, api.Run{ID: "b", State: api.RunRunning})
	tm.equal(states(), []api.RunState{api.RunRunning, api.RunRunning})

	testkit.Must(tm.Listeners.AskLease(ctx, tm.ada, api.LeaseRequest{Holder: "listener2", Kind: api.HolderListener, Replaces: []api.ID{"listener1"}}))
	tm.ran(tm.ada, api.Run{ID: "b", State: api.RunInterrupted})
	tm.equal(states(), []api.RunState{api.RunInterrupted, api.RunLost})
}

func TestAPauseIsShownAndToldToSenders(t *testing.T) {
	tm := newTeam(t)
	ctx := t.Context()
	testkit.Must(tm.Feeds.Connect(ctx, tm.ada, FeedOptions{InstanceID: "one"}, func() {}))
	paused := api.Terms{Hold: api.Hold{Reason: api.WaitPaused}}
	testkit.Must(tm.Listeners.AskLease(ctx, tm.ada, api.LeaseRequest{Holder: "listener1", Kind: api.HolderListener, Terms: paused}))
	tm.equal(tm.troubles()[0], "ada wakeable (paused)")
	tm.equal(testkit.Must(tm.Views.Agents(ctx))[0].Held, "its owner has paused it")
}
