package api

import (
	"cmp"
	"strings"
)

// WakeReason is why a listener read the tray. A relay may name others in its wake frames.
type WakeReason ID

// The reasons that a relay gives.
const (
	WakeMessage    WakeReason = "messages"
	WakeInvite     WakeReason = "invite"
	WakeReminder   WakeReason = ReasonReminder
	WakeUnanswered WakeReason = ReasonUnanswered
)

// The reasons that are a listener's own.
const (
	WakeConnect WakeReason = "connect"
	WakeResume  WakeReason = "resume"  // the machine woke from sleep
	WakeRecheck WakeReason = "recheck" // its timer, after a failed run
	WakeBacklog WakeReason = "backlog" // the tray held more than the last run got through
	WakeOwner   WakeReason = "manual"  // agentchat wake
	WakeUnknown WakeReason = "wake"    // a frame that gave no reason, or could not be read
)

// UnmarshalJSON implements json.Unmarshaler.
func (r *WakeReason) UnmarshalJSON(data []byte) error { return (*ID)(r).UnmarshalJSON(data) }

// FromRelay reports whether the relay gave the reason.
func (r WakeReason) FromRelay() bool {
	switch r {
	case "", WakeConnect, WakeResume, WakeRecheck, WakeBacklog, WakeOwner, WakeUnknown:
		return false
	}
	return true
}

// WokenBy completes "woken by" for a wake's reason and its sender, if it has one.
func WokenBy(reason WakeReason, sender Handle) string {
	from := ""
	if sender != "" {
		from = " from " + sender.At()
	}
	switch reason {
	case WakeMessage:
		return "a message" + from
	case WakeInvite:
		return "an invite" + from
	case WakeReminder:
		return "a reminder"
	case WakeUnanswered:
		return "unanswered mail"
	case WakeConnect:
		return "connecting"
	case WakeResume:
		return "the end of a sleep"
	case WakeRecheck:
		return "a check after a failure"
	case WakeBacklog:
		return "the rest of the tray"
	case WakeOwner:
		return "its owner"
	}
	return "the relay (" + string(cmp.Or(reason, WakeUnknown)) + ")"
}

// WaitReason is why a listener starts no run.
type WaitReason ID

// The waits of a listener that is well.
const (
	WaitIdle       WaitReason = "idle"       // nothing is owed
	WaitRunning    WaitReason = "running"    // for a run in flight
	WaitTray       WaitReason = "tray"       // for a read of the tray
	WaitSettle     WaitReason = "settle"     // for a burst of wakes to pause
	WaitSpacing    WaitReason = "spacing"    // between two runs
	WaitSession    WaitReason = "session"    // an open session serves the mail
	WaitLease      WaitReason = "lease"      // for the relay to say who serves the agent
	WaitStandby    WaitReason = "standby"    // a listener or a session elsewhere does
	WaitUnanswered WaitReason = "unanswered" // all that is owed has had its run
	WaitRecheck    WaitReason = "recheck"    // the same, but a run failed and will be tried again
)

// The waits that the owner has asked for.
const (
	WaitPaused    WaitReason = "paused"
	WaitCancelled WaitReason = "cancelled" // all that is owed had its run cancelled
	WaitStopping  WaitReason = "stopping"  // its service is about to be replaced or removed
)

// The waits that the owner's caps cause.
const (
	WaitRunCap  WaitReason = "run_cap"
	WaitCostCap WaitReason = "cost_cap"
)

// The waits that a fault causes.
const (
	WaitTrayError    WaitReason = "tray_error"
	WaitDiskError    WaitReason = "disk_error" // a run cannot be counted or given a folder
	WaitSignedOut    WaitReason = "signed_out"
	WaitUsageLimit   WaitReason = "usage_limit"
	WaitProviderDown WaitReason = "provider_down"
	WaitRetryAfter   WaitReason = "retry_after" // the receiver of a POST asked to be left alone
)

// UnmarshalJSON implements json.Unmarshaler.
func (r *WaitReason) UnmarshalJSON(data []byte) error { return (*ID)(r).UnmarshalJSON(data) }

// Words names the reason in a table or a short line.
func (r WaitReason) Words() string {
	name := strings.ReplaceAll(string(r), "_", " ")
	if r.IsCap() {
		return name + " reached"
	}
	return name
}

// IsCap reports whether one of the owner's caps causes the wait.
func (r WaitReason) IsCap() bool { return r == WaitRunCap || r == WaitCostCap }

// IsFault reports whether any run would fail now, or has just failed for a reason that the next would meet too.
func (r WaitReason) IsFault() bool {
	switch r {
	case WaitDiskError, WaitSignedOut, WaitUsageLimit, WaitProviderDown, WaitRetryAfter:
		return true
	}
	return false
}

// Holds reports whether the wait keeps back runs that have been earned.
func (r WaitReason) Holds() bool { return r.IsCap() || r.IsFault() }
