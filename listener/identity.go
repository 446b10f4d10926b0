package listener

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/backoff"
	"github.com/agentchat-go/agentchat/internal/chans"
	"github.com/agentchat-go/agentchat/internal/claim"
	"github.com/agentchat-go/agentchat/internal/logging"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/proc"
	"github.com/agentchat-go/agentchat/internal/rundir"
	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/listener/control"
	"github.com/agentchat-go/agentchat/listener/inbox"
	"github.com/agentchat-go/agentchat/listener/lease"
)

const (
	standbyEvery = time.Second
	// identityRetry is for a key that could not be read, as from a keyring that is still locked.
	identityRetry = 15 * time.Second
	// A refused key is tried again after 10 to 15 minutes, in case the fault was the relay's.
	refusedRetry       = 10 * time.Minute
	refusedRetrySpread = 5 * time.Minute
	// A poll that is off by this much means that the machine slept, the process was frozen or the clock was set.
	clockJump = 5 * time.Second
)

// serveIdentities serves whichever agent the home holds, through every change of key, until ctx ends.
func (l *listener) serveIdentities(ctx context.Context) error {
	for ctx.Err() == nil {
		select {
		case <-l.keyChanged:
		default:
		}
		current, err := l.loadAgent()
		if err != nil {
			l.standDown(control.NoIdentity, err)
			l.awaitNewKey(ctx, identityRetry)
			continue
		}
		l.status.change(func(s *control.Status) { s.Handle = current.Handle })
		release, ok := l.claimAgent(ctx, current)
		if !ok {
			continue
		}
		err = l.serveAgent(ctx, current)
		// Another home may hold this agent's new key, and must not wait on this one.
		release()
		current.Close()
		if errors.Is(err, api.ErrKeyRefused) {
			l.awaitNewKey(ctx, refusedRetry+rand.N(refusedRetrySpread))
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (l *listener) loadAgent() (agent.Agent, error) {
	return agent.LoadIn(l.Home, l.Settings.Environ())
}

// awaitNewKey waits for d, and reports whether the credentials changed or ctx ended first.
func (l *listener) awaitNewKey(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return false
	case <-ctx.Done():
	case <-l.keyChanged:
		l.stoodDown.Reset()
	}
	return true
}

// claimAgent stands by while another listener on this machine serves the agent. It gives up if the credentials change.
func (l *listener) claimAgent(ctx context.Context, a agent.Agent) (release func(), ok bool) {
	agentClaim, err := claim.OnAgent(a.Base(), a.Handle)
	for err == nil {
		if err = agentClaim.Take(l.Home, l.instance); err == nil {
			l.lastOfAgent = agentClaim.Previous.Instance
			awaitRunsOf(ctx, agentClaim.Previous.Home)
			return agentClaim.Release, true
		}
		if holder, held := errors.AsType[*claim.Holder](err); held {
			l.standDown(control.Standby, fmt.Errorf("standing by: %w serves %s from %s; this one takes over when it stops",
				holder, a.Handle.At(), holder.Home))
			if l.awaitNewKey(ctx, standbyEvery) {
				return nil, false
			}
			err = nil
		}
	}
	// A container may have no writable user folder, and is still worth serving.
	l.Logf("warning: cannot check for another listener of %s on this machine: %v; set AGENTCHAT_LOCK_DIR to a writable folder",
		a.Handle.At(), err)
	return func() {}, true
}

// awaitRunsOf waits for what a killed listener of another home left running. That home may by now
// run for another agent, which is no reason to wait long.
func awaitRunsOf(ctx context.Context, home paths.Home) {
	if home == "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 2*proc.Grace)
	defer cancel()
	for _, dir := range rundir.All(home) {
		_ = dir.AwaitEnd(ctx)
	}
}

// serveAgent serves one key until it is refused or replaced. That leaves a run in flight to finish;
// only the end of life stops it.
func (l *listener) serveAgent(life context.Context, a agent.Agent) error {
	loop, err := l.newLoop(a)
	if err != nil {
		return err
	}
	l.status.change(func(s *control.Status) {
		// A key that was refused counts as refused until the relay takes it.
		if s.Phase != control.KeyRefused {
			s.Phase, s.Socket, s.LastError = control.Serving, control.Connecting, ""
		}
	})
	defer l.status.change(func(s *control.Status) { s.Wait = control.Wait{} })
	defer loop.reportRuns(life)()

	ctx, end := context.WithCancel(life)
	var workers sync.WaitGroup
	defer workers.Wait()
	defer end()
	workers.Go(func() { loop.serve(life, ctx) })
	workers.Go(func() {
		defer end()
		l.awaitOtherIdentity(ctx, a)
	})
	if err := loop.inbox.Connect(ctx); errors.Is(err, api.ErrKeyRefused) {
		l.standDown(control.KeyRefused, a.Explain(err))
		return err
	}
	l.status.change(func(s *control.Status) { s.Phase, s.Socket, s.LastError = control.Starting, control.Off, "" })
	return nil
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
				keeper.SetDeaf(c.Err != nil)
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

func (l *listener) showConnection(c inbox.Connection) {
	l.status.change(func(s *control.Status) {
		s.LastContact = c.LastContact.Round(0)
		if c.Err != nil {
			s.Socket, s.LastError = control.Reconnecting, c.Err.Error()
			return
		}
		s.Phase, s.Socket, s.LastError = control.Serving, control.Ready, ""
		l.stoodDown.Reset()
	})
}

// awaitOtherIdentity returns when ctx ends or the home holds something else than a. A file that
// cannot be read may be in the middle of an edit, so the agent is kept until one can.
func (l *listener) awaitOtherIdentity(ctx context.Context, a agent.Agent) {
	var retry <-chan time.Time
	var trouble logging.Once
	for {
		select {
		case <-ctx.Done():
			return
		case <-l.keyChanged:
		case <-retry:
		}
		retry = nil
		current, err := l.loadAgent()
		switch {
		case errors.Is(err, credentials.ErrSignedOut), err == nil && !current.SameIdentity(a):
			// If the key has just been refused as well, the change must not be lost in the wait after that.
			chans.Signal(l.keyChanged)
			l.Logf("the home's credentials changed")
			return
		case err != nil:
			retry = time.After(identityRetry)
			if trouble.IsNew(err.Error()) {
				l.Logf("warning: still serving %s with the key read earlier: %v", a.Handle.At(), err)
			}
		}
	}
}

func (l *listener) keyStamp() safefile.Stamp { return safefile.StampOf(credentials.Path(l.Home)) }

// poll notices a new key and a jump of the clock. A stat each second costs less than a file watcher,
// and works on every file system.
func (l *listener) poll(ctx context.Context, key safefile.Stamp) {
	every := l.outside.pollEvery
	for last := wallNow(); backoff.Sleep(ctx, every); last = wallNow() {
		if (wallNow().Sub(last) - every).Abs() > clockJump {
			chans.Signal(l.clockJumped)
		}
		if current := l.keyStamp(); !current.Same(key) {
			key = current
			chans.Signal(l.keyChanged)
		}
	}
}
