package listener

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/rundir"
	"github.com/agentchat-go/agentchat/listener/budget"
	"github.com/agentchat-go/agentchat/listener/control"
	"github.com/agentchat-go/agentchat/listener/history"
	"github.com/agentchat-go/agentchat/listener/inbox"
	"github.com/agentchat-go/agentchat/listener/run"
	"github.com/agentchat-go/agentchat/listener/transcript"
)

// releaseLimit bounds the release of a run's locks, which would expire anyway.
const releaseLimit = 3 * time.Second

// activeRun is a run from its start until it has been accounted for.
type activeRun struct {
	job  job
	spec run.Spec
	// began is the record as it was at the start. The run's own goroutine has record until it ends.
	began, record history.Record
	cancel        context.CancelCauseFunc
	done          chan struct{} // closed once it has been accounted for
	// reply, if set, is where the owner waits for the record.
	reply chan<- history.Record
}

// checkCaps returns what refuses a run for causes: the agent's own caps, or else its team's.
func (l *listener) checkCaps(causes []api.ID, now time.Time) *budget.Refusal {
	return cmp.Or(l.ledger.Check(l.limits, causes, now), l.Team.Budget.Check(now))
}

// startRun counts a job against the caps, and only then starts its run in the background.
func (l *loop) startRun(ctx context.Context, j job) {
	r := l.newRun(j)
	if err := l.prepare(r); err != nil {
		_ = r.spec.Dir.Remove()
		if inFile, ok := errors.AsType[*fs.PathError](err); ok {
			err = inFile.Err // its path differs from run to run
		}
		detail := fmt.Sprintf("cannot keep count of a run in %s: %v; make room there, or mend its permissions", l.Home, err)
		l.scheduler.CannotStart(detail, wallNow())
		l.declineRequests(detail)
		return
	}
	if j.requested {
		r.reply, l.waiting = l.waiting[0].reply, l.waiting[1:]
	}
	ctx, r.cancel = context.WithCancelCause(ctx)
	r.began = r.record
	l.runs = append(l.runs, r)
	l.scheduler.Started(j)
	l.status.change(func(s *control.Status) { s.InFlight = l.inFlight() })
	l.narrator.started(r.record, l.scheduler.plan.owed)

	keepsLocks := l.hasProjects && !l.traits.HandsOff
	go func() {
		l.execute(ctx, r, keepsLocks)
		l.endings <- r
	}()
}

func (l *loop) inFlight() (records []history.Record) {
	for _, r := range l.runs {
		records = append(records, r.began)
	}
	return records
}

func (l *loop) newRun(j job) *activeRun {
	id, now := uuid.NewString(), wallNow()
	return &activeRun{
		job:  j,
		done: make(chan struct{}),
		spec: run.Spec{
			ID:             id,
			Dir:            rundir.Of(l.Home, id),
			Agent:          l.agent,
			Kind:           j.kind(),
			ConversationID: j.conversation(),
			Ticket:         j.ticket(),
			InvitesOnly:    l.Settings.PerConversation && j.key == "",
			Wake:           j.wake,
			Owed:           j.owed,
			Prompt:         l.prompts.forJob(j),
			Budget:         l.Settings.RunBudget(),
			Allowance:      l.ledger.Allowance(l.limits, l.scheduler.FreeSlots(), now),
			AnythingOwed:   l.anythingOwed,
			WorksIn:        worksIn(rundir.Of(l.Home, id)),
		},
		record: history.Record{
			ID: id, Kind: j.kind(), ConversationID: j.conversation(), StartedAt: now,
			Reason: j.wake.Reason, From: j.wake.From, MessageID: j.message(),
		},
	}
}

func (l *loop) anythingOwed(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, inbox.ReadLimit)
	defer cancel()
	tray, err := l.relay.TrayCounts(ctx)
	return !inbox.OwedIn(tray, l.from).Empty(), err
}

// prepare makes the run's folder and reserves its share of the caps. It fails only for what the run
// cannot do without: a process needs its lock, and a cap must outlast a restart.
func (l *loop) prepare(r *activeRun) error {
	serving := rundir.Serving{Holder: l.instance, Peers: l.from}
	if plan := &l.scheduler.plan; !r.job.requested {
		serving.Cancelled = plan.cancelled.ids(plan.owed)
	}
	record, _ := json.Marshal(struct {
		history.Record
		rundir.Serving
	}{r.record, serving})
	err := cmp.Or(r.spec.Dir.Create(), os.WriteFile(r.spec.Dir.RecordFile(), record, 0o600))
	if err == nil && r.job.hasThread() {
		err = r.spec.Dir.Leave(rundir.OnTicket, "")
	}
	if err != nil && !l.traits.HandsOff {
		return err
	}
	err = l.Team.Budget.Share(r.spec.Allowance, r.record.StartedAt, func(allowance float64) error {
		r.spec.Allowance = allowance
		return l.ledger.Reserve(r.spec.ID, r.job.owed.Causes(), allowance, r.record.StartedAt)
	})
	if l.limits.None() && !l.Team.Budget.Capped() {
		return nil
	}
	return err
}

// execute has the runner do the work, and completes the record.
func (l *loop) execute(ctx context.Context, r *activeRun, keepsLocks bool) {
	if keepsLocks {
		defer l.keepLocks(ctx, api.RunSession+r.spec.ID)()
	}
	recorder := transcript.Start(transcript.Options{
		Home: l.Home, Settings: l.Settings, Key: r.spec.Agent.Key, Logf: l.Logf, Stdout: l.Stdout, Stderr: l.Stderr,
	}, r.record)
	started := time.Now()
	result := l.Runner.Run(ctx, r.spec, recorder.Emit)
	if r.spec.Dir.Has(rundir.EditUnchecked) {
		result.AddDetail("an edit was not checked against the project's locks; see `" + l.Home.Command("locks") + "`")
	}
	explainStop(ctx, &result)
	if keepsLocks {
		l.noteProgress(ctx, r.spec.Dir, &r.record)
	}
	if !result.State.Bad() {
		result.Stderr = ""
	}
	r.record.Result = result
	r.record.EndedAt = wallNow()
	r.record.DurationMS = cmp.Or(result.Duration, time.Since(started)).Milliseconds()
	recorder.End(r.record)
}

// keepLocks renews whatever locks a run takes on the relay, and shows the agent as working, until release
// is called. If the listener dies first, they expire.
func (l *loop) keepLocks(ctx context.Context, holder string) (release func()) {
	// A run that is being stopped still has its grace to edit in.
	ctx = context.WithoutCancel(ctx)
	stopRenewing := api.KeepSession(ctx, l.relay, holder)
	stopReporting := api.KeepActivity(ctx, l.relay, holder, func() api.Activity { return api.ActivityWorking })
	return func() {
		stopRenewing()
		stopReporting()
		ctx, cancel := context.WithTimeout(ctx, releaseLimit)
		defer cancel()
		if err := l.relay.EndSession(ctx, holder); err != nil {
			l.Logf("any locks of the run are left to expire: %v", err)
		}
	}
}

// finishRun accounts for a run that has ended.
func (l *loop) finishRun(r *activeRun) {
	r.cancel(nil)
	defer close(r.done)
	l.runs = slices.DeleteFunc(l.runs, func(other *activeRun) bool { return other == r })
	record := r.record
	l.scheduler.Ended(r.job, record.Result, wallNow())
	l.warnIf("count the run on disk", l.ledger.Settle(record.ID, costOf(record.Result), wallNow()))
	if record.State == api.RunOK && !l.traits.HandsOff {
		l.warnIf("count the invite's runs on disk", l.invites.count(r.job.owed.Invites, record.StartedAt))
		l.narrator.expectsChangeOf = r.job.owed.Items()
	}
	l.warnIf("keep the run in the history", l.history.Add(record))
	l.warnIf("remove the run's folder", r.spec.Dir.Remove())

	_, wait := l.scheduler.Next(wallNow())
	l.status.change(func(s *control.Status) {
		s.InFlight, s.Wait = l.inFlight(), wait
		s.FailedInARow = history.FailedInARow(s.FailedInARow, record)
	})
	l.narrator.ended(record)
	if r.reply != nil {
		r.reply <- record
	}
}

func costOf(result run.Result) budget.Cost {
	if result.Usage == nil {
		return budget.Cost{}
	}
	return budget.Cost{USD: result.Usage.Cost(), Estimated: result.Usage.Estimated}
}
