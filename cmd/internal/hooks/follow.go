package hooks

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/agentchat-go/agentchat/internal/backoff"
	"github.com/agentchat-go/agentchat/listener/inbox"
	"github.com/agentchat-go/agentchat/listener/pause"
)

const (
	reconcileEvery = time.Second
	// rereadEvery applies while something is owed, since no frame says that it has been answered.
	rereadEvery = 15 * time.Second
)

// follow keeps the session's copy of the tray current until ctx ends, and then gives up the mail.
// It holds a socket only while the tray matters, because an agent may have few and its listener needs one.
func (s *session) follow(ctx context.Context) {
	var following sync.WaitGroup
	defer s.change(func() { s.attended = false })
	defer following.Wait()
	following.Go(func() { s.inbox.Follow(ctx, s.read) })
	following.Go(func() { s.lease.Run(ctx) })
	following.Go(func() { s.followLease(ctx) })
	var hangUp func()
	for ; ctx.Err() == nil; backoff.Sleep(ctx, reconcileEvery) {
		var matters bool
		s.change(func() {
			waiting := s.excluded || !s.owed.Empty()
			matters = waiting || s.serving || s.offline || s.unreadable != nil
			if waiting && time.Since(s.readAt) >= rereadEvery {
				s.inbox.Wake(inbox.Wake{})
			}
		})
		if matters && hangUp == nil {
			hangUp = s.connect(ctx)
		} else if !matters && hangUp != nil {
			hangUp()
			hangUp = nil
		}
	}
	if hangUp != nil {
		hangUp()
	}
}

// followLease has the tray read again when the lease may have come or gone.
func (s *session) followLease(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.lease.Answered():
		}
		s.change(func() {
			if _, held := s.lease.Lease(); !held || s.unleased {
				s.outdateLocked()
			}
		})
	}
}

func (s *session) connect(ctx context.Context) (hangUp func()) {
	ctx, cancel := context.WithCancel(ctx)
	var socket sync.WaitGroup
	socket.Go(func() {
		_ = s.inbox.Connect(ctx)
		s.change(func() { s.offline = ctx.Err() == nil }) // the key was refused
	})
	return func() {
		cancel()
		socket.Wait()
	}
}

// outdateLocked distrusts the copy of the tray, and any read that is under way.
func (s *session) outdateLocked() {
	s.current = false
	s.changes++
	if s.serving {
		s.inbox.Wake(inbox.Wake{})
	}
}

// read is refresh in the background, where a failure counts against the session.
func (s *session) read(ctx context.Context) inbox.Reading {
	reading := s.refresh(ctx)
	s.change(func() { s.unreadable = reading.Err })
	return reading
}

// refresh reads the tray, and the limits on what of it counts.
func (s *session) refresh(ctx context.Context) inbox.Reading {
	select {
	case s.refreshing <- struct{}{}:
		defer func() { <-s.refreshing }()
	case <-ctx.Done():
		return inbox.Reading{Err: ctx.Err()}
	}
	s.mu.Lock()
	changes, choices, serving := s.changes, s.choices, s.serving
	s.readAt = time.Now()
	s.mu.Unlock()

	listeners, err := s.listenerLimits(ctx)
	var own limits
	if err == nil {
		own, err = choices.over(listeners)
	}
	if err != nil {
		return inbox.Reading{Err: err, RetryIn: rereadEvery}
	}
	reading := s.inbox.Read(ctx)
	// A hook may be waiting to tell of the mail. Whoever had the lease may have answered since that read.
	if lease := reading.Tray.Lease; serving && lease != nil && lease.Holder == "" && s.lease.Take(ctx) {
		reading = s.inbox.Read(ctx)
	}
	if reading.Err != nil {
		return reading
	}
	// Orders are otherwise the listener's, which would miss those that the home has already had.
	if serving {
		_, _, _ = pause.Obey(s.home, reading.Tray.Orders) // the next read tries again
	}
	owed, err := s.trustedIn(ctx, reading.Tray, own)
	if err != nil {
		return inbox.Reading{Err: fmt.Errorf("cannot tell who its teammates are: %w", err), RetryIn: rereadEvery}
	}
	s.change(func() {
		s.limits = own
		s.owed = owed
		s.current = changes == s.changes
		s.excluded = s.owed.Empty() && !inbox.OwedIn(reading.Tray, listeners.from).Empty()
		s.unleased = !s.leasedLocked(reading.Tray, listeners.listener)
		if s.unleased {
			s.owed = inbox.Owed{}
		}
		s.items = s.items.within(s.owed)
		s.justTook = s.justTook && !s.current
	})
	return reading
}
