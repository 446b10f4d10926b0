package listener

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/listener/history"
	"github.com/agentchat-go/agentchat/listener/pause"
	"github.com/agentchat-go/agentchat/listener/run"
)

// drainGrace is how long a drained listener waits to be stopped. Whoever asked for that may have died.
const drainGrace = 2 * time.Minute

// stopCause is why the listener has stopped a run, in the words of its record.
type stopCause string

func (c stopCause) Error() string { return string(c) }

// The causes that are the owner's.
const (
	byCancel stopCause = "by its owner"
	byPause  stopCause = "its owner paused the agent"
)

// explainStop says why a run was stopped, if that is what ended it or kept it from starting.
func explainStop(ctx context.Context, result *run.Result) {
	if ctx.Err() != nil && result.State == api.RunNotStarted {
		result.State, result.Detail = api.RunInterrupted, run.Stopped
	}
	cause, known := errors.AsType[stopCause](context.Cause(ctx))
	if !known || result.State != api.RunInterrupted {
		return
	}
	result.Detail = strings.Replace(cmp.Or(result.Detail, run.Stopped), run.Stopped, string(cause), 1)
	if cause == byCancel {
		result.State = api.RunCancelled
	}
}

// inLoop calls f on the loop's goroutine. Without a loop there are no runs, and f is not called.
func (l *listener) inLoop(f func(*loop)) {
	current := l.current.Load()
	if current == nil {
		return
	}
	done := make(chan struct{})
	call := func() {
		defer close(done)
		f(current)
	}
	select {
	case current.calls <- call:
		<-done
	case <-current.ended:
	}
}

// awaitRuns returns once the runs have been accounted for.
func awaitRuns(ctx context.Context, runs ...*activeRun) error {
	for _, r := range runs {
		select {
		case <-r.done:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// Cancel implements control.Listener.
func (l *listener) Cancel(ctx context.Context, id string) (history.Record, error) {
	var matches []*activeRun
	l.inLoop(func(current *loop) {
		if matches = current.runsNamed(id); len(matches) == 1 {
			current.cancelRun(matches[0])
		}
	})
	switch {
	case len(matches) == 0 && id == "":
		return history.Record{}, errors.New("no run is in flight")
	case len(matches) == 0:
		return history.Record{}, fmt.Errorf("no run in flight has the id %.40q; `%s` shows those that are",
			id, l.Home.Command("status"))
	case len(matches) > 1:
		var ids []string
		for _, r := range matches {
			ids = append(ids, r.began.ShortID())
		}
		return history.Record{}, fmt.Errorf("%d runs are in flight; name one of %s", len(ids), strings.Join(ids, ", "))
	}
	if err := awaitRuns(ctx, matches[0]); err != nil {
		return history.Record{}, err
	}
	return matches[0].record, nil
}

func (l *loop) runsNamed(prefix string) []*activeRun {
	isOther := func(r *activeRun) bool { return !strings.HasPrefix(r.spec.ID, prefix) }
	return slices.DeleteFunc(slices.Clone(l.runs), isOther)
}

// cancelRun saves the cancellation before it stops the run, so that a crash in between does not run it again.
func (l *loop) cancelRun(r *activeRun) {
	l.scheduler.plan.cancel(r.job)
	l.saveCancelled()
	r.cancel(byCancel)
}

func (l *loop) saveCancelled() {
	l.warnIf("note the cancelled runs on disk", l.cancelled.save(l.scheduler.plan.cancelled))
}

// FollowPause implements control.Listener.
func (l *listener) FollowPause(ctx context.Context, now bool) error {
	var stopped []*activeRun
	l.inLoop(func(current *loop) {
		current.obey(nil)
		if now {
			stopped = current.stopRuns(byPause)
		}
	})
	return awaitRuns(ctx, stopped...)
}

// stopRuns begins to stop all runs in flight, and returns them. Their mail has not had its chance, so it earns others.
func (l *loop) stopRuns(cause stopCause) []*activeRun {
	for _, r := range l.runs {
		r.cancel(cause)
		l.scheduler.plan.earn(r.job.owed, r.job.wake)
	}
	return slices.Clone(l.runs)
}

// obey takes in the home's pause, and the orders of a tray.
func (l *loop) obey(orders []api.Order) {
	state, news, err := pause.Obey(l.Home, orders)
	l.warnIf("keep the owner's orders on disk", err)
	l.scheduler.pause = state
	for _, order := range news {
		switch {
		case order.Action == api.OrderPause && order.Now && state.Holds(wallNow()):
			l.stopRuns(byPause)
		// A look that was not noted would be obeyed again after every run.
		case order.Action == api.OrderLook && err == nil:
			l.scheduler.Look()
		}
	}
	// A cancel names its run, so it needs no note that it has been obeyed.
	for _, r := range l.runs {
		cancels := func(o api.Order) bool { return o.Action == api.OrderCancel && string(o.Run) == r.spec.ID }
		if slices.ContainsFunc(orders, cancels) {
			l.cancelRun(r)
		}
	}
}

// mayMissOrders reports whether an order would matter now, although the scheduler may see no reason to read the tray.
func (l *loop) mayMissOrders() bool {
	return l.hasProjects && (len(l.runs) > 0 || l.scheduler.Blocked(wallNow()).Reason != "")
}

// Drain implements control.Listener.
func (l *listener) Drain(ctx context.Context) error {
	goOn := func() {
		l.drains.Add(-1)
		l.inLoop(func(*loop) {})
	}
	if err := awaitRuns(ctx, l.beginDrain()...); err != nil {
		goOn()
		return err
	}
	time.AfterFunc(drainGrace, goOn)
	return nil
}

// Retire implements control.Listener.
func (l *listener) Retire() {
	inFlight := l.beginDrain()
	go func() {
		_ = awaitRuns(context.Background(), inFlight...)
		l.stop()
	}()
}

// beginDrain keeps new runs from starting, and returns those in flight.
func (l *listener) beginDrain() (inFlight []*activeRun) {
	l.drains.Add(1)
	l.inLoop(func(current *loop) { inFlight = slices.Clone(current.runs) })
	return inFlight
}
