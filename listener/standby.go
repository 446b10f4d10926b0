package listener

import (
	"context"
	"fmt"
	"sync"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/listener/control"
	"github.com/agentchat-go/agentchat/listener/inbox"
)

// keepLease contends for the lease until the function that it returns is called, which gives it up.
func (l *loop) keepLease(ctx context.Context) (release func()) {
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	var keeping sync.WaitGroup
	keeping.Go(func() { l.lease.Run(ctx) })
	return func() {
		stop()
		keeping.Wait()
	}
}

// standbyFor returns what keeps the listener from answering a tray. It is zero if nothing does.
func (l *loop) standbyFor(tray api.TrayCounts) control.Wait {
	if tray.Lease == nil || l.lease.Confirm(*tray.Lease) {
		return control.Wait{}
	}
	return l.standbyWait()
}

func (l *loop) standbyWait() control.Wait {
	lease, held := l.lease.Lease()
	if held || lease.Holder == "" || lease.Holder == l.instance {
		return control.Wait{Reason: api.WaitLease, Detail: "asking the relay whether another machine serves this agent"}
	}
	return control.Wait{Reason: api.WaitStandby,
		Detail: fmt.Sprintf("standing by: %s serves %s; this one takes over when it stops",
			lease.Who(), l.agent.Handle.At())}
}

// withTakeover adds the end of a standby to a read's wakes. Like a connect, it earns a run for all that is owed.
func withTakeover(wakes inbox.Wakes) inbox.Wakes {
	connect := inbox.Wake{Reason: api.WakeConnect}
	wakes.Why, wakes.WholeTray = connect.Then(wakes.Why), connect.Then(wakes.WholeTray)
	return wakes
}

// takeLeaseAnswer acts on what the relay has just said of the lease.
func (l *loop) takeLeaseAnswer() {
	lease, held := l.lease.Lease()
	if held {
		if l.scheduler.standsBy() {
			// Whoever had it may have answered since the last read. A wake with no reason earns no run by itself.
			l.inbox.Wake(inbox.Wake{})
		}
		return
	}
	l.scheduler.StandBy(l.standbyWait())
	l.stopRuns(stopCause(lease.Who() + " has taken over"))
}

// giveWay passes the lease to an open session elsewhere, between runs, unless one here has the mail.
func (l *loop) giveWay() {
	lease, held := l.lease.Lease()
	if held && lease.Wanted && len(l.runs) == 0 && !l.scheduler.tray.reading && l.mail.TakeForListener() {
		l.lease.Yield()
		l.scheduler.StandBy(l.standbyWait())
	}
}

// terms returns what the relay may tell senders about this listener, which waits for wait.
func (l *loop) terms(wait control.Wait) api.Terms {
	terms := api.Terms{From: l.from, Claim: l.Settings.ClaimedTags()}
	refusal := l.checkCaps(nil, wallNow())
	switch {
	case wait.Reason == api.WaitPaused:
		terms.Hold = api.Hold{Reason: wait.Reason, Until: api.Time{Time: wait.Until}}
	// A cap that is used up holds the next message too, although nothing waits for it yet.
	case refusal != nil && len(l.runs) == 0:
		terms.Hold = api.Hold{Reason: refusal.Reason, Until: api.Time{Time: refusal.Until}}
	case wait.Reason.Holds():
		terms.Hold = api.Hold{Reason: wait.Reason, Until: api.Time{Time: wait.Until}, Partial: wait.Reason.IsCap()}
	}
	return terms
}
