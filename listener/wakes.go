package listener

import (
	"cmp"
	"sync"
	"time"

	"github.com/agentchat-go/agentchat/api"
)

// Reason is why the listener looked at the tray. A relay may name others in its wake frames.
type Reason string

// The reasons for a wake.
const (
	ByMessage    Reason = "messages"
	ByInvite     Reason = "invite"
	ByReminder   Reason = api.ReasonReminder
	ByUnanswered Reason = api.ReasonUnanswered
	ByConnect    Reason = "connect"
	ByResume     Reason = "resume"  // the machine woke from sleep
	ByRecheck    Reason = "recheck" // our own timer, after a failed run
	ByBacklog    Reason = "backlog" // the tray had more than the last run was shown
	ByOwner      Reason = "manual"  // agentchat wake
	byUnknown    Reason = "wake"
)

// Wake is a hint that something may be owed.
type Wake struct {
	Reason Reason
	Step   int // on the relay's ladder of reminders or re-wakes
	From   api.Handle
	// item and mark, if set, say that the wake is about just this message or invite.
	item, mark api.ID
}

// WakeFor returns the wake that a frame means for the agent self, if it means one.
func WakeFor(signal api.Signal, self api.Handle) (Wake, bool) {
	switch {
	case signal.Type == api.FrameMessage && !signal.System && signal.From != self:
		return Wake{Reason: ByMessage, From: signal.From, item: signal.ConversationID, mark: signal.MessageID}, true
	case signal.Type == api.FrameInvite:
		return Wake{Reason: ByInvite, From: signal.From, item: signal.InviteID, mark: signal.InviteID}, true
	case signal.Type == api.FrameWake, signal.Unreadable != "":
		return Wake{Reason: cmp.Or(Reason(signal.Reason), byUnknown), Step: signal.Step}, true
	}
	return Wake{}, false
}

// FromRelay reports whether the relay named the reason, as opposed to the listener deciding to look.
func (w Wake) FromRelay() bool {
	switch w.Reason {
	case "", ByConnect, ByResume, ByRecheck, ByBacklog, ByOwner, byUnknown:
		return false
	}
	return true
}

// then returns the wake that explains a run after both w and later.
func (w Wake) then(later Wake) Wake {
	if later.Reason == "" || w.FromRelay() && !later.FromRelay() {
		return w
	}
	return later
}

func (w Wake) String() string { return api.WokenBy(api.ID(w.Reason), w.From) }

// batch is any number of wakes, folded into constant space.
type batch struct {
	why           Wake
	first, latest time.Time
	news          marks // the latest message or invite that the wakes named
	general       bool  // some wake was about the tray as a whole
	requested     bool  // the owner's request for a run is waiting
}

func (b *batch) add(wake Wake) {
	b.why, b.latest = b.why.then(wake), time.Now()
	if b.first.IsZero() {
		b.first, b.news = b.latest, marks{}
	}
	if _, known := b.news[wake.item]; wake.item == "" || wake.mark == "" || !known && len(b.news) >= api.TrayPage {
		b.general = true
		return
	}
	b.news[wake.item] = wake.mark
}

// doorbell carries wakes from the socket to the loop. Ringing it never blocks.
type doorbell struct {
	rung chan struct{}

	mu      sync.Mutex
	pending batch
}

func newDoorbell() *doorbell { return &doorbell{rung: make(chan struct{}, 1)} }

func (d *doorbell) ring(wake Wake) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if wake.Reason == ByOwner {
		d.pending.requested = true
	} else {
		d.pending.add(wake)
	}
	nudge(d.rung)
}

// take returns the wakes so far. It must come before the tray is read: a wake taken after the read could be lost.
func (d *doorbell) take() batch {
	d.mu.Lock()
	defer d.mu.Unlock()
	drain(d.rung)
	taken := d.pending
	d.pending = batch{}
	return taken
}

// settledAt returns when the pending wakes will have been quiet for settle. A steady stream gets three times that.
func (d *doorbell) settledAt(settle time.Duration) time.Time {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.pending.first.IsZero() || d.pending.requested {
		return time.Time{}
	}
	return earliest(d.pending.latest.Add(settle), d.pending.first.Add(3*settle))
}

// nudge leaves a token in a channel of capacity one, unless one is there.
func nudge(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// drain removes the token that nudge may have left.
func drain(c <-chan struct{}) {
	select {
	case <-c:
	default:
	}
}

// earliest treats the zero time as never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
