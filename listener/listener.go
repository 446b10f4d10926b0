// Package listener holds one agent's socket and, when something is owed, has a run.Runner run.
//
// One wake passes through four files. In inbox/inbox.go a frame becomes a wake, and the tray is read.
// The loop in this file passes both to scheduler.go, which answers with jobs or with what to wait for.
// runs.go starts the jobs and accounts for them. Serve, in serve.go, sets all of that up.
// The owner comes in through requests.go, for a run, and steer.go, for a pause or a cancel.
package listener

import (
	"context"
	"slices"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/backoff"
	"github.com/agentchat-go/agentchat/internal/chans"
	"github.com/agentchat-go/agentchat/internal/claim"
	"github.com/agentchat-go/agentchat/listener/control"
	"github.com/agentchat-go/agentchat/listener/inbox"
	"github.com/agentchat-go/agentchat/listener/lease"
)

// mailClaimEvery is how often a listener with a wake asks whether an open session has let go of the mail.
// It is less than a session's own interval, so the listener is usually next.
const mailClaimEvery = 250 * time.Millisecond

// loop serves one key. Only its own goroutine touches its fields; reads and runs answer through its channels.
type loop struct {
	*listener
	agent     agent.Agent
	relay     relay
	inbox     *inbox.Inbox
	scheduler *scheduler
	mail      *claim.Mail
	lease     *lease.Keeper
	prompts   *prompts
	reports   *runReports
	narrator  narrator

	readings chan inbox.Reading
	endings  chan *activeRun
	calls    chan func()   // see inLoop
	ended    chan struct{} // closed when it takes no more calls
	// These have a value after a frame about an order, and after a connect, before which one may have been missed.
	ordered, connected chan struct{}

	runs    []*activeRun // oldest first
	waiting []request    // the owner's, oldest first
	// ordersDue says that the tray is to be read for orders, even if no run can start.
	ordersDue bool
	// hasProjects says that the relay has locks, as of the last read.
	hasProjects bool
}

func (l *listener) newLoop(a agent.Agent) (*loop, error) {
	relay := l.outside.relayOf(a)
	prompts, err := openPrompts(l.Home, relay, l.traits.Texts, l.Logf)
	if err != nil {
		return nil, err
	}
	scheduler := newScheduler(l.Settings, l.traits.Spacing, l.cancelled.Mail)
	scheduler.checkCaps = l.checkCaps
	reports := newRunReports(l.traits.Runtime)
	keeper := lease.New(relay, l.instance, api.HolderListener, l.lastOfHome, l.lastOfAgent)
	keeper.SetTerms(api.Terms{From: l.from, Claim: l.Settings.ClaimedTags()})
	ordered, connected := make(chan struct{}, 1), make(chan struct{}, 1)
	return &loop{
		listener: l,
		agent:    a,
		relay:    relay,
		inbox: inbox.New(inbox.Options{
			Relay: relay, Handle: a.Handle, Instance: string(l.instance), Logf: l.Logf,
			OnConnection: func(c inbox.Connection) {
				keeper.SetOffline(c.Err != nil)
				l.showConnection(c)
			},
			OnConnect: func() { chans.Signal(connected) },
			OnFrame: func(frame api.Signal) {
				switch frame.Type {
				case api.FrameLease:
					keeper.Check()
				case api.FrameOrder:
					chans.Signal(ordered)
				}
			},
		}),
		lease:     keeper,
		scheduler: scheduler,
		mail:      claim.OnMail(l.Home),
		prompts:   prompts,
		reports:   reports,
		narrator:  narrator{home: l.Home, logf: l.Logf, reports: reports},
		readings:  make(chan inbox.Reading),
		endings:   make(chan *activeRun),
		calls:     make(chan func()),
		ended:     make(chan struct{}),
		ordered:   ordered,
		connected: connected,
	}, nil
}

// serve works until ctx ends. Runs in flight are then left to finish, unless life has ended too.
func (l *loop) serve(life, ctx context.Context) {
	l.current.Store(l)
	defer close(l.ended)
	defer l.mail.Release()
	defer l.keepLease(life)()
	for ctx.Err() == nil {
		var timer <-chan time.Time
		if wait := l.advance(life, ctx); !wait.Until.IsZero() {
			timer = time.After(time.Until(wait.Until))
		}
		select {
		case <-l.inbox.Woken():
			l.scheduler.Woken(wallNow())
		case reading := <-l.readings:
			l.takeReading(reading)
		case ended := <-l.endings:
			l.finishRun(ended)
		case asked := <-l.requests:
			l.waiting = append(l.waiting, asked)
		case call := <-l.calls:
			call()
		case <-l.ordered:
			l.ordersDue = true
		case <-l.connected:
			l.ordersDue = l.ordersDue || l.mayMissOrders()
		case <-l.lease.Answered():
			l.takeLeaseAnswer()
		case <-l.clockJumped:
			l.lease.Check()
			l.inbox.Resumed()
		case <-timer:
		case <-ctx.Done():
		}
	}
	l.declineRequests("the listener is stopping, or its key has changed")
	if l.scheduler.tray.reading {
		<-l.readings
	}
	for len(l.runs) > 0 {
		select {
		case ended := <-l.endings:
			l.finishRun(ended)
		case call := <-l.calls:
			call()
		case <-l.lease.Answered():
			l.takeLeaseAnswer()
		}
	}
}

// advance does all that the scheduler has for it now, and returns what is left to wait for.
func (l *loop) advance(life, ctx context.Context) control.Wait {
	for {
		l.waiting = slices.DeleteFunc(l.waiting, request.withdrawn)
		l.giveWay()
		l.scheduler.request = nil
		if len(l.waiting) > 0 {
			l.scheduler.request = new(l.waiting[0])
		}
		l.scheduler.draining = l.drains.Load() > 0
		next, wait := l.scheduler.Next(wallNow())
		switch {
		case next != nil:
			l.startRun(life, *next)
		case (wait.Reason == api.WaitTray || l.ordersDue) && !l.scheduler.tray.reading:
			l.startRead(ctx)
		case len(l.waiting) > 0 && declines(wait.Reason):
			l.declineRequests(wait.Detail)
		default:
			if len(l.runs) == 0 && !l.scheduler.tray.reading {
				l.mail.Release()
			}
			l.saveCancelled()
			l.lease.SetBusy(len(l.runs) > 0)
			l.lease.SetTerms(l.terms(wait))
			l.status.change(func(s *control.Status) { s.Wait = wait })
			l.narrator.waits(wait, l.scheduler.plan.owed)
			return wait
		}
	}
}

// startRead reads the tray in the background. It first takes the claim on the mail, so that
// no open session answers between the read and the run.
func (l *loop) startRead(ctx context.Context) {
	claimed := l.mail.TakeForListener()
	l.scheduler.Reading(!claimed)
	l.ordersDue = false
	go func() {
		for !claimed && backoff.Sleep(ctx, mailClaimEvery) {
			claimed = l.mail.TakeForListener()
		}
		if failure := l.prompts.refresh(ctx); failure.Err != nil {
			l.readings <- failure
			return
		}
		reading := l.inbox.Read(ctx)
		if reading.Err == nil && !l.traits.HandsOff {
			reading.Tray = l.invites.dismissIgnored(ctx, l.relay, reading.Tray)
		}
		l.readings <- reading
	}()
}

func (l *loop) takeReading(reading inbox.Reading) {
	if reading.Err != nil {
		l.scheduler.Read(reading, inbox.Owed{}, wallNow())
		if l.mayMissOrders() {
			time.AfterFunc(reading.RetryIn, func() { chans.Signal(l.ordered) })
		}
		return
	}
	var owed inbox.Owed
	stoodBy := l.scheduler.standsBy()
	l.scheduler.StandBy(l.standbyFor(reading.Tray))
	if !l.scheduler.standsBy() {
		if stoodBy {
			reading.Wakes = withTakeover(reading.Wakes)
		}
		owed = inbox.OwedIn(reading.Tray, l.from)
		l.narrator.read(reading.Wakes.Why, owed)
	}
	l.scheduler.Read(reading, owed, wallNow())
	l.obey(reading.Tray.Orders)
	l.hasProjects = reading.Tray.Projects
	l.reports.setWanted(reading.Tray.Projects)
	// Open sessions charge their turns to the same ledger.
	l.warnIf("read the ledger", l.ledger.Refresh(wallNow()))
	l.Team.Budget.Refresh(wallNow())
}
