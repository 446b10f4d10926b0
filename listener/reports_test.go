package listener

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/listener/control"
	"github.com/agentchat-go/agentchat/listener/history"
	"github.com/agentchat-go/agentchat/listener/inbox"
	"github.com/agentchat-go/agentchat/listener/run"
)

// reportDesk is a relay's end of run reports.
type reportDesk struct {
	*runReports
	stop func()

	mu   sync.Mutex
	down bool
	got  []string
}

func newReportDesk(t *testing.T) *reportDesk {
	ctx, cancel := context.WithCancel(t.Context())
	var delivering sync.WaitGroup
	d := &reportDesk{runReports: newRunReports("command"), stop: func() { cancel(); delivering.Wait() }}
	delivering.Go(func() {
		d.deliver(ctx, func(_ context.Context, runs []api.Run) error {
			d.mu.Lock()
			defer d.mu.Unlock()
			if d.down {
				return errors.New("down")
			}
			for _, run := range runs {
				d.got = append(d.got, fmt.Sprint(run.State, " ", time.Duration(run.DurationMS)*time.Millisecond))
			}
			return nil
		})
	})
	t.Cleanup(d.stop)
	return d
}

func (d *reportDesk) setDown(down bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.down = down
}

func (d *reportDesk) after(t *testing.T, wait time.Duration, want ...string) {
	t.Helper()
	time.Sleep(wait)
	d.mu.Lock()
	defer d.mu.Unlock()
	if !slices.Equal(d.got, want) {
		t.Fatalf("reported %q, want %q", d.got, want)
	}
	d.got = nil
}

func TestRunsAreReportedOnlyToOurRelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newReportDesk(t)
		d.setWanted(false)
		d.ran(history.Record{ID: "a", Result: run.Result{State: api.RunOK}})
		d.after(t, time.Hour)
		d.stop()
		d.after(t, 0)
	})
}

func TestReportsOutlastAnOutageWithinBounds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newReportDesk(t)
		signedIn := time.Now()
		d.catchUp([]history.Record{
			{ID: "other-agents", StartedAt: signedIn.Add(-time.Second), Result: run.Result{State: api.RunOK}},
			{ID: "killed", StartedAt: signedIn.Add(time.Second), Result: run.Result{State: api.RunInterrupted}},
		}, signedIn)
		d.setWanted(true)
		d.after(t, time.Second, "interrupted 0s")

		d.ran(history.Record{ID: "short"})
		d.ran(history.Record{ID: "short", DurationMS: 5, Result: run.Result{State: api.RunFailed}})
		d.after(t, time.Second, "failed 5ms")

		d.setDown(true)
		for i := range 3 * api.MaxRunReports {
			d.ran(history.Record{ID: fmt.Sprint(i), Result: run.Result{State: api.RunOK}})
		}
		d.after(t, time.Hour)
		d.setDown(false)
		d.after(t, 6*time.Minute, slices.Repeat([]string{"ok 0s"}, api.MaxRunReports)...)
	})
}

func TestAHoldIsReportedOnceAndEndsWithTheListener(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newReportDesk(t)
		d.setWanted(true)
		hold := control.Wait{Reason: api.WaitRunCap, Until: wallNow().Add(time.Hour)}
		d.waits(hold, inbox.Wake{})
		d.after(t, time.Minute, "held 1h0m0s")
		d.waits(hold, inbox.Wake{})
		d.after(t, time.Minute)
		d.stop()
		d.after(t, 0, "held 2m0s")
	})
}

func TestWakesThatFindNothingAreReportedSparingly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newReportDesk(t)
		d.setWanted(true)
		d.foundNothing(inbox.Wake{Reason: api.WakeConnect})
		d.after(t, time.Second)
		for range 2 {
			d.foundNothing(inbox.Wake{Reason: api.WakeMessage})
			d.after(t, time.Second, "nothing_owed 0s")
			d.foundNothing(inbox.Wake{Reason: api.WakeMessage})
			d.after(t, emptyWakeEvery)
		}
	})
}
