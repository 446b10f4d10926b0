package listener

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/backoff"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/listener/budget"
	"github.com/agentchat-go/agentchat/listener/control"
	"github.com/agentchat-go/agentchat/listener/inbox"
	"github.com/agentchat-go/agentchat/listener/pause"
	"github.com/agentchat-go/agentchat/listener/run"
)

const (
	// recheckAfter is the wait after a failed run. The relay's own re-wakes end after three hours.
	recheckAfter = time.Hour
	diskRetry    = 30 * time.Second
)

// scheduler decides which runs start, and otherwise what the listener waits for.
// It does no I/O and reads no clock: the loop tells it what happened, and when.
type scheduler struct {
	plan            plan
	slots           int // for runs in flight
	settle, spacing time.Duration
	// checkCaps returns what refuses a run, or nil.
	checkCaps func(causes []api.ID, now time.Time) *budget.Refusal

	tray    trayState
	running map[api.ID]flight // by key
	// request is the owner's oldest, or nil.
	request *request
	pause   pause.State
	// draining says that the listener is about to stop.
	draining bool
	// standby is why no run starts, whatever is owed. It is zero while the listener may answer.
	standby control.Wait

	gap        delay // after the last run
	fault      delay // in which no run is tried
	faultWait  control.Wait
	faults     int // so far
	faultRetry backoff.Backoff
}

// flight is what the scheduler keeps of a run in flight.
type flight struct{ faultsBefore int }

// trayState is how far the plan's copy of the tray can be trusted.
type trayState struct {
	fresh   bool // it has just been read. Runs start from no other, since someone may have answered meanwhile
	stale   bool // a wake or a run has come since the last read began
	reading bool
	// overtaken says that a run has ended during the read, which may therefore show mail that it has answered.
	overtaken bool
	// yielding says that the read waits for an open session to give up the mail.
	yielding bool

	err   error // of the last read
	retry delay
	// quiet follows the latest wake and burst the first. A read waits for whichever ends sooner.
	quiet, burst delay
}

func newScheduler(settings config.Agent, spacing time.Duration, cancelled cancelledMail) *scheduler {
	return &scheduler{
		plan:       plan{perConversation: settings.PerConversation, cancelled: maps.Clone(cancelled)},
		slots:      settings.Slots(),
		running:    map[api.ID]flight{},
		settle:     settings.Settle.Duration(),
		spacing:    spacing,
		faultRetry: backoff.Backoff{First: time.Minute, Max: time.Hour},
	}
}

// Next returns a job to start now, or else what to wait for. The caller answers a job with Started or
// CannotStart, and a wait for api.WaitTray with Reading, unless a read is under way. Each job has a read of its own.
func (s *scheduler) Next(now time.Time) (start *job, wait control.Wait) {
	fresh := s.tray.fresh
	s.tray.fresh = false
	if wait := s.Blocked(now); wait.Reason != "" {
		return nil, wait
	}
	next, wait := s.choose(now)
	switch {
	case next != nil && fresh:
		return next, control.Wait{}
	case s.tray.reading:
		return nil, s.duringRead(wait)
	case next != nil || s.tray.stale:
		return nil, s.beforeRead(now)
	}
	return nil, wait
}

// Blocked returns the wait that no mail can end, so that the tray need not be read. It is zero if there is none.
func (s *scheduler) Blocked(now time.Time) control.Wait {
	switch {
	case s.draining:
		return control.Wait{Reason: api.WaitStopping,
			Detail: "the listener is about to be replaced or stopped, and only finishes what is in flight"}
	case s.pause.Holds(now):
		return control.Wait{Reason: api.WaitPaused, Until: s.pause.Until,
			Detail: "its owner has paused it; `agentchat resume` ends that"}
	case s.FreeSlots() == 0:
		return waitForRun()
	}
	// The owner may try a runtime that has a fault.
	if until := s.fault.end(now); until.After(now) && s.request == nil && !s.standsBy() {
		s.faultWait.Until = until
		return s.faultWait
	}
	return control.Wait{}
}

func waitForRun() control.Wait {
	return control.Wait{Reason: api.WaitRunning, Detail: "waiting for a run in flight to end"}
}

// candidates returns the jobs that could start but for the caps, best first.
func (s *scheduler) candidates(now time.Time) []job {
	var jobs []job
	if s.request != nil {
		jobs = s.plan.requested(s.request.task, now)
	}
	return slices.DeleteFunc(append(jobs, s.plan.earned(now)...), func(j job) bool {
		_, inFlight := s.running[j.key]
		return inFlight
	})
}

// choose returns the first job that the caps allow, going by the last read.
func (s *scheduler) choose(now time.Time) (*job, control.Wait) {
	if s.standsBy() {
		return nil, s.standby
	}
	var soonest *budget.Refusal
	for _, j := range s.candidates(now) {
		refusal := s.checkCaps(j.causes(), now)
		if refusal == nil {
			return &j, control.Wait{}
		}
		if soonest == nil || refusal.Until.Before(soonest.Until) {
			soonest = refusal
		}
	}
	switch {
	case soonest == nil:
		return nil, s.atRest(now)
	case soonest.Reason == api.WaitCostCap && len(s.running) > 0:
		// They have reserved the rest of it, and may well spend less.
		return nil, waitForRun()
	}
	return nil, control.Wait(*soonest)
}

// atRest returns the wait of a listener that has no job to start.
func (s *scheduler) atRest(now time.Time) control.Wait {
	recheckAt := s.plan.nextRecheck(now)
	switch {
	case len(s.running) > 0 && !recheckAt.IsZero():
		return control.Wait{Reason: api.WaitRunning, Until: recheckAt,
			Detail: "waiting for a run in flight to end, or to try again where one failed"}
	case !recheckAt.IsZero():
		return control.Wait{Reason: api.WaitRecheck, Until: recheckAt,
			Detail: "the last run for this mail failed; new mail, a re-wake or `agentchat wake` tries again sooner"}
	case len(s.running) > 0:
		return waitForRun()
	case len(s.plan.cancelled.among(s.plan.owed)) > 0:
		return control.Wait{Reason: api.WaitCancelled,
			Detail: "the run for this mail was cancelled; a new message there or `agentchat wake` starts another"}
	case !s.plan.owed.Empty():
		return control.Wait{Reason: api.WaitUnanswered,
			Detail: "this mail has had its run and got no verdict; new mail, a re-wake or `agentchat wake` starts another"}
	}
	return control.Wait{Reason: api.WaitIdle, Detail: "waiting for a wake from the relay"}
}

// beforeRead returns what delays the read that is due, or the wait for that read.
func (s *scheduler) beforeRead(now time.Time) control.Wait {
	if until := s.tray.retry.end(now); until.After(now) {
		return control.Wait{Reason: api.WaitTrayError, Detail: s.tray.err.Error(), Until: until}
	}
	if until := s.gap.end(now); until.After(now) {
		return control.Wait{Reason: api.WaitSpacing, Detail: "one delivery has just been made", Until: until}
	}
	until := slices.MinFunc([]time.Time{s.tray.quiet.end(now), s.tray.burst.end(now)}, time.Time.Compare)
	if until.After(now) && s.request == nil {
		return control.Wait{Reason: api.WaitSettle, Detail: "--settle lets a burst of mail end", Until: until}
	}
	return waitForTray()
}

// duringRead keeps showing a cap or an error that the read has yet to disprove.
func (s *scheduler) duringRead(known control.Wait) control.Wait {
	switch {
	case known.Reason == api.WaitStandby:
		return known
	case s.tray.yielding:
		return control.Wait{Reason: api.WaitSession,
			Detail: "an open session serves this agent's mail, so no run starts until it closes or stalls"}
	case s.tray.err != nil:
		return control.Wait{Reason: api.WaitTrayError, Detail: s.tray.err.Error() + "; trying again now"}
	case known.Reason.IsCap():
		return known
	}
	return waitForTray()
}

func waitForTray() control.Wait {
	return control.Wait{Reason: api.WaitTray, Detail: "waiting for the relay to show the tray"}
}

// Woken notes that a wake has come.
func (s *scheduler) Woken(now time.Time) {
	s.tray.stale = true
	s.tray.quiet = delay{now, s.settle}
	// A steady stream must not put the read off for ever.
	s.tray.burst = cmp.Or(s.tray.burst, delay{now, 3 * s.settle})
}

// StandBy keeps runs from starting for the reason in wait. The zero wait lets them start again.
func (s *scheduler) StandBy(wait control.Wait) { s.standby = wait }

func (s *scheduler) standsBy() bool { return s.standby.Reason != "" }

// Reading notes that a read has begun. If it is yielding, it first waits for an open session.
func (s *scheduler) Reading(yielding bool) {
	s.tray = trayState{reading: true, yielding: yielding, err: s.tray.err}
}

// Read takes in the end of a read. Owed means nothing if it failed.
func (s *scheduler) Read(reading inbox.Reading, owed inbox.Owed, now time.Time) {
	s.tray.reading, s.tray.err = false, reading.Err
	s.plan.woken(reading.Wakes)
	if reading.Err != nil {
		s.tray.stale, s.tray.retry = true, delay{now, reading.RetryIn}
		return
	}
	if s.tray.overtaken {
		return
	}
	s.tray.fresh = true
	s.plan.saw(owed, reading.Wakes)
}

// Started notes that a job's run is in flight.
func (s *scheduler) Started(j job) {
	s.running[j.key] = flight{faultsBefore: s.faults}
	if j.requested && j.task == "" {
		s.plan.uncancel()
	}
	s.plan.started(j)
}

// CannotStart notes that the home's disk keeps runs from starting. The job stays earned.
func (s *scheduler) CannotStart(detail string, now time.Time) {
	s.noteFault(control.Wait{Reason: api.WaitDiskError, Detail: detail}, delay{now, diskRetry})
}

func (s *scheduler) noteFault(wait control.Wait, lasts delay) {
	s.fault, s.faultWait = lasts, wait
	s.faults++
}

// Look earns a run for all that is owed, as the owner has ordered.
func (s *scheduler) Look() {
	s.plan.uncancel()
	s.plan.earn(s.plan.owed, inbox.Wake{Reason: api.WakeOwner})
	s.fault = delay{}
}

// FreeSlots returns how many more runs may start.
func (s *scheduler) FreeSlots() int { return s.slots - len(s.running) }

// Ended takes in a run's result. A failed run is not repeated at once, since the relay wakes us again.
func (s *scheduler) Ended(j job, result run.Result, now time.Time) {
	// A run that was already in flight does not show that a fault has passed.
	if s.running[j.key].faultsBefore == s.faults {
		s.fault = delay{}
	}
	delete(s.running, j.key)
	s.tray.stale, s.tray.overtaken = true, s.tray.reading
	s.gap = delay{now, s.spacing}
	var recheck delay
	switch {
	case result.Problem != "":
		recheck = delay{now, s.faultRetry.Next(result.RetryAfter)}
		lasts := delay{now, cmp.Or(result.RetryAfter, recheck.length)}
		s.noteFault(control.Wait{Reason: result.Problem, Detail: result.Detail}, lasts)
	case result.State.Bad():
		recheck = delay{now, recheckAfter}
	case result.State == api.RunOK:
		s.faultRetry.Reset()
	}
	s.plan.ended(j, recheck)
}
