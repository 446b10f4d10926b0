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
	"github.com/agentchat-go/agentchat/internal/chans"
	"github.com/agentchat-go/agentchat/internal/claim"
	"github.com/agentchat-go/agentchat/internal/logging"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/proc"
	"github.com/agentchat-go/agentchat/internal/rundir"
	"github.com/agentchat-go/agentchat/listener/control"
)

const (
	standbyEvery = time.Second
	// identityRetry is for a key that could not be read, as from a keyring that is still locked.
	identityRetry = 15 * time.Second
	// A refused key is tried again after 10 to 15 minutes, in case the fault was the relay's.
	refusedRetry       = 10 * time.Minute
	refusedRetrySpread = 5 * time.Minute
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
	l.Logf("warning: cannot check for another listener of %s on this machine: %v; "+
		"set AGENTCHAT_LOCK_DIR to a writable folder",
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
