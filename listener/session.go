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
	"github.com/agentchat-go/agentchat/internal/proc"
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
		drain(l.rekeyed)
		agent, err := LoadAgent(l.Home)
		if err != nil {
			l.standDown(NoIdentity, err)
			l.awaitRekey(ctx, identityRetry)
			continue
		}
		l.board.update(func(s *Status) { s.Handle = agent.Handle })
		release, ok := l.claimAgent(ctx, agent)
		if !ok {
			continue
		}
		err = l.session(ctx, agent)
		// Another home may hold this agent's new key, and must not wait on this one.
		release()
		agent.Close()
		if errors.Is(err, api.ErrKeyRefused) {
			l.awaitRekey(ctx, refusedRetry+rand.N(refusedRetrySpread))
		} else if err != nil {
			return err
		}
	}
	return nil
}

// awaitRekey waits for d, and reports false if the credentials changed or ctx ended first.
func (l *listener) awaitRekey(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
	case <-l.rekeyed:
		l.idle.isNew("")
	}
	return false
}

// claimAgent stands by while another listener on this machine serves the agent. It gives up if the credentials change.
func (l *listener) claimAgent(ctx context.Context, agent Agent) (release func(), ok bool) {
	claim, err := agentClaim(agent)
	for err == nil {
		if err = claim.take(l.Home); err == nil {
			if claim.previous.Home != "" {
				// That home may by now run for another agent, which is no reason to wait long.
				waitCtx, cancel := context.WithTimeout(ctx, 2*proc.Grace)
				_ = awaitLastRun(waitCtx, claim.previous.Home)
				cancel()
			}
			return claim.release, true
		}
		if holder, held := errors.AsType[*Holder](err); held {
			l.standDown(Standby, fmt.Errorf("standing by: %w serves %s from %s; this one takes over when it stops", holder, agent.Handle.At(), holder.Home))
			if !l.awaitRekey(ctx, standbyEvery) {
				return nil, false
			}
			err = nil
		}
	}
	// A container may have no writable user folder, and is still worth serving.
	l.Logf("warning: cannot check for another listener of %s on this machine: %v; set AGENTCHAT_LOCK_DIR to a writable folder", agent.Handle.At(), err)
	return func() {}, true
}

// session serves one key until it is refused or replaced. That leaves a run in flight to finish; only the end of life stops it.
func (l *listener) session(life context.Context, agent Agent) error {
	loop, err := l.newLoop(agent, agent.Client)
	if err != nil {
		return err
	}
	l.board.update(func(s *Status) {
		if s.Phase != KeyRefused {
			s.Phase, s.Socket, s.LastError = Serving, Connecting, ""
		}
		s.Yielding = false
	})
	connection := &connection{agent: agent, bell: l.bell, resumed: l.resumed, board: l.board, logf: l.tell}
	connection.dial = func(ctx context.Context) (socket, error) {
		socket, err := agent.Dial(ctx, l.instance)
		if err != nil {
			return nil, err
		}
		l.idle.isNew("")
		l.board.update(func(s *Status) { s.Phase = Serving })
		return socket, nil
	}

	defer loop.reportRuns(life)()
	ctx, end := context.WithCancel(life)
	var workers sync.WaitGroup
	defer workers.Wait()
	defer end()
	workers.Go(func() { loop.serve(life, ctx) })
	workers.Go(func() {
		defer end()
		l.awaitOtherIdentity(ctx, agent)
	})
	if err := connection.keep(ctx); errors.Is(err, api.ErrKeyRefused) {
		l.standDown(KeyRefused, agent.Explain(err))
		return err
	}
	l.board.update(func(s *Status) { s.Phase, s.Socket, s.LastError = Starting, Off, "" })
	return nil
}

// awaitOtherIdentity returns when ctx ends or the home holds something else than agent. A file that
// cannot be read may be in the middle of an edit, so the agent is kept until one can.
func (l *listener) awaitOtherIdentity(ctx context.Context, agent Agent) {
	var retry <-chan time.Time
	var trouble notice
	for {
		select {
		case <-ctx.Done():
			return
		case <-l.rekeyed:
		case <-retry:
		}
		retry = nil
		current, err := LoadAgent(l.Home)
		switch {
		case errors.Is(err, credentials.ErrSignedOut), err == nil && current.identity != agent.identity:
			// If the session has just ended for another reason, the change must not be lost with it.
			nudge(l.rekeyed)
			l.Logf("the home's credentials changed")
			return
		case err != nil:
			retry = time.After(identityRetry)
			if trouble.isNew(err.Error()) {
				l.Logf("warning: still serving %s with the key read earlier: %v", agent.Handle.At(), err)
			}
		}
	}
}
