package hooks

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/words"
	"github.com/agentchat-go/agentchat/listener/inbox"
)

// newsLocked returns what has started or prolonged no turn yet.
func (s *session) newsLocked() inbox.Owed {
	return s.items.pick(s.owed, func(t told) bool { return t.nudges == 0 })
}

// answeringLocked reports whether the session is in a turn, with mail that it has been told of.
func (s *session) answeringLocked() bool {
	noticed := func(t told) bool { return t.noticed }
	return (s.busy || s.asking) && slices.ContainsFunc(slices.Collect(maps.Values(s.items)), noticed)
}

// whyUnavailableLocked says why the session would not see to mail soon, or "" if it would.
func (s *session) whyUnavailableLocked() string {
	silence := time.Since(s.heardAt)
	// A relay that restarts must not give the listener mail whose answer is being written.
	ridesOut := s.serving && s.answeringLocked() && time.Since(s.cutOffAt) < silenceLimit
	switch {
	case !s.attended:
		return "it is a script's run"
	case s.offline && !ridesOut:
		return "the relay cannot be reached"
	case s.unreadable != nil && !ridesOut:
		return s.unreadable.Error()
	case s.excluded:
		return "all that is owed is from peers that it does not trust, or is outside its --from"
	case !s.wokenAt.IsZero():
		return why(time.Since(s.wokenAt) >= silenceLimit, "it did not respond to a wake")
	case s.busy || s.asking:
		return why(silence >= silenceLimit, "it has been silent for "+words.Duration(silenceLimit))
	case s.terminals.closed():
		return "its terminal has closed"
	case !s.mayActLocked():
		return "it is idle with permissions bypassed; `hooks add --wake-bypass` lets mail wake it"
	case time.Since(s.refusedAt) < refusalPause:
		return s.refusal
	case s.queuePaused, s.queue == nil && s.waiter == nil && silence >= waiterGrace:
		return "it cannot be woken until its next turn ends"
	}
	return why(!s.owed.Empty() && s.newsLocked().Empty() && silence >= silenceLimit, "it left mail unanswered")
}

func why(holds bool, reason string) string {
	if holds {
		return reason
	}
	return ""
}

// reconcileLocked takes or gives up the mail, and wakes the session if that is due.
// It follows every change, and every second.
func (s *session) reconcileLocked() {
	if !s.offline && s.unreadable == nil {
		s.cutOffAt = time.Time{}
	} else if s.cutOffAt.IsZero() {
		s.cutOffAt = time.Now()
	}
	switch {
	case s.whyUnavailableLocked() != "":
		s.yieldLocked()
	case !s.serving:
		s.serving = s.mail.TakeForSession()
		if s.serving {
			s.justTook = true
			s.outdateLocked() // whoever had the mail may have answered
		}
	case s.current && s.wakeableLocked():
		if news := s.newsLocked(); !news.Empty() && s.chargeLocked(news) {
			s.wakeLocked()
		}
	}
}

// wakeableLocked reports whether the session is idle, has no wake under way, and has a way to get one.
func (s *session) wakeableLocked() bool {
	idle := !s.busy && !s.asking && time.Since(s.haltedAt) >= haltPause
	return idle && s.wokenAt.IsZero() && (s.queue != nil || s.waiter != nil)
}

func (s *session) yieldLocked() {
	if !s.serving {
		return
	}
	s.mail.Release()
	s.lease.Withdraw()
	s.serving, s.unleased = false, false
	if s.answeringLocked() {
		s.handedOver = true
		for it, t := range s.items {
			s.items[it] = told{nudges: t.nudges} // what is still owed on its return is noticed again
		}
	}
}

// leasedLocked reports whether the session may answer a tray, as far as other machines go. While its own
// listener has the lease, the claim on the mail decides between the two.
func (s *session) leasedLocked(tray api.TrayCounts, listener api.ID) bool {
	if !s.serving || tray.Lease == nil || listener != "" && tray.Lease.Holder == listener {
		s.lease.Withdraw()
		return true
	}
	return s.lease.Confirm(*tray.Lease)
}

func (s *session) wakeLocked() {
	s.wokenAt = time.Now()
	if s.queue == nil {
		s.waiter <- true
		s.waiter = nil
		return
	}
	go func() {
		if err := s.queue(); err != nil {
			s.change(func() { s.wokenAt, s.refusedAt, s.refusal = time.Time{}, time.Now(), err.Error() })
		}
	}()
}

func (s *session) change(apply func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	apply()
	s.reconcileLocked()
}

// await reports whether the caller is to wake the session. Every turn adds a waiter, so the newest retires the last.
func (s *session) await(ctx context.Context) bool {
	wake := make(chan bool, 1)
	s.change(func() {
		if s.waiter != nil {
			s.waiter <- false
		}
		s.waiter = wake
	})
	select {
	case woken := <-wake:
		return woken
	case <-ctx.Done():
	}
	s.change(func() {
		if s.waiter == wake {
			s.waiter = nil
		}
	})
	return false
}
