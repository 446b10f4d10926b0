package listener

import (
	"cmp"
	"slices"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/backoff"
	"github.com/agentchat-go/agentchat/listener/budget"
	"github.com/agentchat-go/agentchat/listener/control"
	"github.com/agentchat-go/agentchat/listener/inbox"
	"github.com/agentchat-go/agentchat/listener/run"
)

const (
	// maxRunning is how many runs may be in flight at once.
	maxRunning = 1
	// recheckAfter is the wait after a failed run. The relay's own re-wakes end after three hours.
	recheckAfter = time.Hour
	diskRetry    = 30 * time.Second
)

// scheduler decides which runs start, and otherwise what the listener waits for.
// It does no I/O and reads no clock: the loop tells it what happened, and when.
type scheduler struct {
	plan            plan
	settle, spacing time.Duration
	// checkCaps is budget.Ledger.Check.
	checkCaps func(causes []api.ID, now time.Time) *budget.Refusal

	tray      trayState
	running   int
	requested bool // the owner has asked for a run
	// standby is why no run starts, whatever is owed. It is zero while the listener may answer.
	standby control.Wait

	gap        delay // after the last run
	pause      delay // after a fault
	pausedFor  control.Wait
	faultRetry backoff.Backoff
}

// trayState is how far the plan's copy of the tray can be trusted.
type trayState struct {
	fresh   bool // it has just been read. Runs start from no other, since someone may have answered meanwhile
	stale   bool // a wake or a run has come since the last read began
	reading bool
	// yielding says that the read waits for an open session to give up the mail.
	yielding bool

	err   error // of the last read
	retry delay
	// quiet follows the latest wake and burst the first. A read waits for whichever ends sooner.
	quiet, burst delay
}

func newScheduler(perConversation bool, settle, spacing time.Duration) *scheduler {
	return &scheduler{
		plan:       plan{perConversation: perConversation},
		settle:     settle,
		spacing:    spacing,
		faultRetry: backoff.Backoff{First: time.Minute, Max: time.Hour},
	}
}

// Next returns the jobs to start now, or else what to wait for. The caller answers each job with Started or
// CannotStart, and a wait for api.WaitTray with Reading, unless a read is under way.
func (s *scheduler) Next(now time.Time) (start []job, wait control.Wait) {
	fresh := s.tray.fresh
	s.tray.fresh = false
	if s.running >= maxRunning {
		return nil, control.Wait{Reason: api.WaitRunning, Detail: "waiting for the run in flight to end"}
	}
	// The owner may try a runtime that has a fault.
	if until := s.pause.end(now); until.After(now) && !s.requested && !s.standsBy() {
		s.pausedFor.Until = until
		return nil, s.pausedFor
	}
	next, wait := s.choose(now)
	switch {
	case next != nil && fresh:
		return []job{*next}, control.Wait{}
	case s.tray.reading:
		return nil, s.duringRead(wait)
	case next != nil || s.tray.stale:
		return nil, s.beforeRead(now)
	}
	return nil, wait
}

// choose returns the first earned job that the caps allow, going by the last read.
func (s *scheduler) choose(now time.Time) (*job, control.Wait) {
	if s.standsBy() {
		return nil, s.standby
	}
	var soonest *budget.Refusal
	for _, j := range s.plan.jobs(s.requested, now) {
		refusal := s.checkCaps(j.causes(), now)
		if refusal == nil {
			return &j, control.Wait{}
		}
		if soonest == nil || refusal.Until.Before(soonest.Until) {
			soonest = refusal
		}
	}
	recheckAt := s.plan.nextRecheck(now)
	switch {
	case soonest != nil:
		return nil, control.Wait(*soonest)
	case !recheckAt.IsZero():
		return nil, control.Wait{Reason: api.WaitRecheck, Until: recheckAt,
			Detail: "the last run for this mail failed; new mail, a re-wake or `agentchat wake` tries again sooner"}
	case !s.plan.owed.Empty():
		return nil, control.Wait{Reason: api.WaitUnanswered,
			Detail: "this mail has had its run and got no verdict; new mail, a re-wake or `agentchat wake` starts another"}
	}
	return nil, control.Wait{Reason: api.WaitIdle, Detail: "waiting for a wake from the relay"}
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
	if until.After(now) && !s.requested {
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
	s.tray.fresh = true
	s.plan.saw(owed, reading.Wakes)
}

// Started notes that a job's run is in flight.
func (s *scheduler) Started(j job) {
	s.running++
	s.plan.started(j)
}

// CannotStart notes that the home's disk keeps runs from starting. The job stays earned.
func (s *scheduler) CannotStart(detail string, now time.Time) {
	s.pause, s.pausedFor = delay{now, diskRetry}, control.Wait{Reason: api.WaitDiskError, Detail: detail}
}

// Ended takes in a run's result. A failed run is not repeated at once, since the relay wakes us again.
func (s *scheduler) Ended(j job, result run.Result, now time.Time) {
	s.running--
	s.tray.stale = true
	s.gap, s.pause = delay{now, s.spacing}, delay{}
	var recheck delay
	switch {
	case result.Problem != "":
		recheck = delay{now, s.faultRetry.Next(result.RetryAfter)}
		s.pause = delay{now, cmp.Or(result.RetryAfter, recheck.length)}
		s.pausedFor = control.Wait{Reason: result.Problem, Detail: result.Detail}
	case result.State.Bad():
		recheck = delay{now, recheckAfter}
	case result.State == api.RunOK:
		s.faultRetry.Reset()
	}
	s.plan.ended(j, recheck)
}

// delay is a stretch of wall-clock time, which unlike a timer's goes on while the machine sleeps.
// The zero delay is long over.
type delay struct {
	from   time.Time
	length time.Duration
}

// end returns when the delay is over. After the clock is set back, it starts again rather than last for longer.
func (d *delay) end(now time.Time) time.Time {
	if d.from.After(now) {
		d.from = now
	}
	return d.from.Add(d.length)
}

// wallNow has no monotonic reading, which would leave out the time that the machine slept.
func wallNow() time.Time { return time.Now().Round(0) }
