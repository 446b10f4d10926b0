package listener

import (
	"context"
	"errors"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/backoff"
	"github.com/agentchat-go/agentchat/internal/chans"
	"github.com/agentchat-go/agentchat/listener/control"
	"github.com/agentchat-go/agentchat/listener/history"
	"github.com/agentchat-go/agentchat/listener/inbox"
)

const (
	// reportDelay lets a run have the processor and the relay first, and makes one report of a short run's start and end.
	reportDelay = 300 * time.Millisecond
	// emptyWakeEvery keeps a stream of mail that needs no run from costing the relay a write for each message.
	emptyWakeEvery = time.Minute
)

// runReports holds what the relay has yet to be told about runs. Adding to it never waits, and a report is
// a courtesy: a failure is retried in silence, and only the latest runs are kept meanwhile.
type runReports struct {
	runtime string
	due     chan struct{}

	mu      sync.Mutex
	wanted  bool // the relay is ours; no other is told
	pending []api.Run
	held    *api.Run  // the wait that holds runs back now
	emptyAt time.Time // when a wake that found nothing was last noted
}

func newRunReports(runtime string) *runReports {
	return &runReports{runtime: runtime, due: make(chan struct{}, 1)}
}

// catchUp adds the runs since a time, in case a stop or an outage kept them from the relay.
func (r *runReports) catchUp(records []history.Record, since time.Time) {
	for _, record := range records {
		if !record.Declined && record.StartedAt.After(since) {
			r.ran(record)
		}
	}
}

// setWanted says whether the relay takes reports.
func (r *runReports) setWanted(wanted bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.wanted = wanted
	if wanted && len(r.pending) > 0 {
		chans.Signal(r.due)
	}
}

// ran notes a run's start or end.
func (r *runReports) ran(record history.Record) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.addLocked(record.Report(r.runtime))
}

// foundNothing notes a wake that earned no run. The listener's own looks, as on connecting, are no news.
func (r *runReports) foundNothing(why inbox.Wake) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if why.Reason.FromRelay() && time.Since(r.emptyAt) >= emptyWakeEvery {
		r.emptyAt = time.Now()
		r.addLocked(r.withoutRun(api.RunNotNeeded, why))
	}
}

// withoutRun is the report of a wake that has started nothing.
func (r *runReports) withoutRun(state api.RunState, why inbox.Wake) api.Run {
	return api.Run{
		ID:        api.ID(uuid.NewString()),
		State:     state,
		Reason:    why.Reason,
		From:      why.From,
		Runtime:   api.ID(r.runtime),
		StartedAt: api.Time{Time: wallNow()},
	}
}

// waits notes what the listener waits for. The relay hears of it only if it holds runs back.
func (r *runReports) waits(wait control.Wait, why inbox.Wake) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.held != nil && wait.Reason != r.held.Problem {
		lasted := wallNow().Sub(r.held.StartedAt.Time).Milliseconds()
		r.held.DurationMS = max(0, min(r.held.DurationMS, lasted))
		r.addLocked(*r.held)
		r.held = nil
	}
	if !wait.Reason.Holds() {
		return
	}
	if r.held == nil {
		r.held = new(r.withoutRun(api.RunHeld, why))
		r.held.Problem = wait.Reason
	}
	if length := max(0, wait.Until.Sub(r.held.StartedAt.Time).Milliseconds()); length != r.held.DurationMS {
		r.held.DurationMS = length
		r.addLocked(*r.held)
	}
}

func (r *runReports) addLocked(run api.Run) {
	r.pending = append(slices.DeleteFunc(r.pending, func(other api.Run) bool { return other.ID == run.ID }), run)
	r.pending = slices.Delete(r.pending, 0, max(0, len(r.pending)-api.MaxRunReports))
	if r.wanted {
		chans.Signal(r.due)
	}
}

// deliver sends reports until ctx ends, and then what is left.
func (r *runReports) deliver(ctx context.Context, send func(context.Context, []api.Run) error) {
	retry := backoff.Backoff{First: 2 * time.Second, Max: 5 * time.Minute}
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-r.due:
		}
		if !backoff.Sleep(ctx, reportDelay) {
			break
		}
		if err := r.flush(ctx, send); err != nil {
			backoff.Sleep(ctx, retry.Next(api.RetryHint(err)))
			chans.Signal(r.due)
		} else {
			retry.Reset()
		}
	}
	r.waits(control.Wait{}, inbox.Wake{})
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastReportLimit)
	defer cancel()
	_ = r.flush(ctx, send)
}

func (r *runReports) flush(ctx context.Context, send func(context.Context, []api.Run) error) error {
	r.mu.Lock()
	runs, wanted := slices.Clone(r.pending), r.wanted
	r.mu.Unlock()
	if !wanted || len(runs) == 0 {
		return nil
	}
	err := send(ctx, runs)
	// What the relay finds invalid it always will, and it would keep later runs out too.
	if refusal, ok := errors.AsType[*api.Error](err); err != nil && (!ok || refusal.Status != http.StatusBadRequest) {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pending = slices.DeleteFunc(r.pending, func(run api.Run) bool { return slices.Contains(runs, run) })
	return nil
}

// reportRuns starts delivering the loop's reports. The function that it returns delivers the last ones.
func (l *loop) reportRuns(ctx context.Context) (finish func()) {
	// Earlier runs may have been another agent's, on another relay.
	if signedIn, err := os.Stat(credentials.Path(l.Home)); err == nil {
		records, _ := l.history.Read()
		l.reports.catchUp(records, signedIn.ModTime())
	}
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	var delivering sync.WaitGroup
	delivering.Go(func() { l.reports.deliver(ctx, l.relay.ReportRuns) })
	return func() {
		stop()
		delivering.Wait()
	}
}
