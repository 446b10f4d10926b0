package hooks

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/backoff"
	"github.com/agentchat-go/agentchat/listener"
)

const (
	settleEvery = time.Second
	// relookEvery applies while something is owed, since no frame says that it has been answered.
	relookEvery = 15 * time.Second
	readLimit   = 10 * time.Second
)

// mailRelay is what a session needs of its relay.
type mailRelay interface {
	TrayCounts(ctx context.Context) (api.TrayCounts, error)
	// Overhear is listener.Overhear.
	Overhear(ctx context.Context, heard func(connected bool)) error
}

// follow keeps the session's copy of the tray current until ctx ends, and then gives up the turn.
// It holds a socket only while the tray matters, because an agent may have few and its listener needs one.
func (s *session) follow(ctx context.Context) {
	var workers sync.WaitGroup
	defer s.change(func() { s.attended = false })
	defer workers.Wait()
	workers.Go(func() { s.lookWhenStale(ctx) })
	var hangUp func()
	for ; ctx.Err() == nil; backoff.Sleep(ctx, settleEvery) {
		var matters bool
		s.change(func() { matters = s.serving || s.deaf || s.unreadable != nil || s.excluded || !s.owed.Empty() })
		if matters && hangUp == nil {
			hangUp = s.overhear(ctx)
		} else if !matters && hangUp != nil {
			hangUp()
			hangUp = nil
		}
	}
	if hangUp != nil {
		hangUp()
	}
}

func (s *session) overhear(ctx context.Context) (hangUp func()) {
	ctx, cancel := context.WithCancel(ctx)
	var socket sync.WaitGroup
	socket.Go(func() {
		_ = s.relay.Overhear(ctx, func(connected bool) {
			s.change(func() { s.deaf = !connected })
			if connected {
				s.askForLook()
			}
		})
		s.change(func() { s.deaf = ctx.Err() == nil }) // the key was refused
	})
	return func() {
		cancel()
		socket.Wait()
	}
}

func (s *session) askForLook() {
	select {
	case s.stale <- struct{}{}:
	default:
	}
}

// outdateLocked distrusts the copy of the tray, and any read that is under way.
func (s *session) outdateLocked() {
	s.current = false
	s.changes++
	if s.serving {
		s.askForLook()
	}
}

func (s *session) lookWhenStale(ctx context.Context) {
	retry := backoff.Backoff{First: time.Second, Max: time.Minute}
	var again <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.stale:
		case <-again:
		}
		attempt, cancel := context.WithTimeout(ctx, readLimit)
		err := s.look(attempt)
		cancel()
		s.change(func() {
			if s.unreadable, again = err, nil; s.excluded || !s.owed.Empty() {
				again = time.After(relookEvery)
			}
		})
		if err == nil {
			retry.Reset()
		} else if backoff.Sleep(ctx, retry.Next(api.RetryHint(err))) {
			s.askForLook()
		}
	}
}

// look reads the tray, and the limits on what of it counts.
func (s *session) look(ctx context.Context) error {
	select {
	case s.looking <- struct{}{}:
		defer func() { <-s.looking }()
	case <-ctx.Done():
		return ctx.Err()
	}
	s.mu.Lock()
	changes, choices := s.changes, s.choices
	s.mu.Unlock()
	settings, err := s.settings()
	if err != nil {
		return err
	}
	limits, err := choices.over(settings)
	if err != nil {
		return err
	}
	listeners, err := Choices{}.over(settings)
	if err != nil {
		return err
	}
	tray, err := s.relay.TrayCounts(ctx)
	if err != nil {
		return fmt.Errorf("cannot read the tray: %w", err)
	}
	s.change(func() {
		s.limits, s.owed, s.current = limits, listener.OwedIn(tray, limits.from), changes == s.changes
		s.excluded = s.owed.Empty() && !listener.OwedIn(tray, listeners.from).Empty()
		s.items, s.justTook = s.items.within(s.owed), s.justTook && !s.current
	})
	return nil
}
