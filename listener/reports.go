package listener

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/backoff"
)

const (
	// reportDelay lets a run have the processor and the relay first, and makes one report of a short run's start and end.
	reportDelay = 300 * time.Millisecond
	// emptyWakeEvery keeps a stream of mail that needs no run from costing the relay a write for each message.
	emptyWakeEvery = time.Minute
)

// Report is the record as a relay may know it: without the run's output or our description of it.
func (r Record) Report(runtime string) api.Run {
	run := api.Run{
		ID: api.ID(r.ID), State: cmp.Or(api.ID(r.State), api.RunRunning), Reason: api.ID(r.Reason), From: r.From, Runtime: api.ID(runtime),
		Problem: api.ID(r.Problem), ExitCode: r.ExitCode, StartedAt: api.Time{Time: r.StartedAt}, DurationMS: r.DurationMS,
	}
	if r.Usage != nil {
		run.InputTokens, run.OutputTokens, run.CostUSD = r.Usage.InputTokens, r.Usage.OutputTokens, r.Usage.CostUSD
	}
	return run
}

// runReports holds what the relay has yet to be told about runs. Adding to it never waits, and a report is
// a courtesy: a failure is retried in silence, and only the latest runs are kept meanwhile.
type runReports struct {
	runtime string
	due     chan struct{}

	mu      sync.Mutex
	wanted  bool // the relay is ours; no other is told
	pending []api.Run
	holding *api.Run
	lastWhy Wake      // of the latest run
	emptyAt time.Time // when a wake that found nothing was last noted
}

func newRunReports(runtime string) *runReports {
	return &runReports{runtime: runtime, due: make(chan struct{}, 1)}
}

// catchUp adds the runs since a time, in case a stop or an outage kept them from the relay.
func (r *runReports) catchUp(records []Record, since time.Time) {
	for _, record := range records {
		if !record.Declined && record.StartedAt.After(since) {
			r.ran(record)
		}
	}
}

// sawTray learns from a tray whether the relay takes reports.
func (r *runReports) sawTray(tray api.TrayCounts) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.wanted = tray.Projects; r.wanted && len(r.pending) > 0 {
		nudge(r.due)
	}
}

// ran notes a run's start or end.
func (r *runReports) ran(record Record) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lastWhy = Wake{Reason: record.Reason, From: record.From}
	r.addLocked(record.Report(r.runtime))
}

// foundNothing notes a wake that earned no run. The listener's own looks, as on connecting, are no news.
func (r *runReports) foundNothing(why Wake) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if why.FromRelay() && time.Since(r.emptyAt) >= emptyWakeEvery {
		r.emptyAt = time.Now()
		r.addLocked(r.withoutRun(api.RunNotNeeded, why))
	}
}

// withoutRun is the report of a wake that has started nothing.
func (r *runReports) withoutRun(state api.ID, why Wake) api.Run {
	return api.Run{
		ID: api.ID(uuid.NewString()), State: state, Reason: api.ID(why.Reason), From: why.From, Runtime: api.ID(r.runtime), StartedAt: api.Time{Time: wallNow()},
	}
}

// held notes that runs wait, or with nil that they no longer do.
func (r *runReports) held(hold *Hold, why Wake) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.holding != nil && (hold == nil || api.ID(hold.Kind) != r.holding.Problem) {
		r.holding.DurationMS = max(0, min(r.holding.DurationMS, wallNow().Sub(r.holding.StartedAt.Time).Milliseconds()))
		r.addLocked(*r.holding)
		r.holding = nil
	}
	if hold == nil {
		return
	}
	if r.holding == nil {
		r.holding = new(r.withoutRun(api.RunHeld, cmp.Or(why, r.lastWhy))) // a pause follows its run with no new wake
		r.holding.Problem = api.ID(hold.Kind)
	}
	if length := max(0, hold.Until.Sub(r.holding.StartedAt.Time).Milliseconds()); length != r.holding.DurationMS {
		r.holding.DurationMS = length
		r.addLocked(*r.holding)
	}
}

func (r *runReports) addLocked(run api.Run) {
	r.pending = append(slices.DeleteFunc(r.pending, func(other api.Run) bool { return other.ID == run.ID }), run)
	r.pending = slices.Delete(r.pending, 0, max(0, len(r.pending)-api.MaxRunReports))
	if r.wanted {
		nudge(r.due)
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
			nudge(r.due)
		} else {
			retry.Reset()
		}
	}
	r.held(nil, Wake{})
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

// reportRuns starts delivering a session's reports. The function that it returns delivers the last ones.
func (l *loop) reportRuns(ctx context.Context) (finish func()) {
	// Earlier runs may have been another agent's, on another relay.
	if signedIn := l.statCredentials(); signedIn != nil {
		records, _ := l.history.recent()
		l.reports.catchUp(records, signedIn.ModTime())
	}
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	var delivering sync.WaitGroup
	delivering.Go(func() { l.reports.deliver(ctx, l.agent.ReportRuns) })
	return func() {
		stop()
		delivering.Wait()
	}
}
