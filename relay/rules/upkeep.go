package rules

import (
	"context"
	"errors"
	"math"
	"sync"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

const (
	// sweepInterval is the most that a lost notification delays a wake.
	sweepInterval = 2 * time.Second
	// nodeLease is how long a silent node's sockets still count as connected.
	nodeLease = 20 * time.Second
	// leaseGrace must outlast a sweep and a new connection to the database.
	leaseGrace = 10 * time.Second
	// signalLife must outlast nodeLease by far: a node that was away longer than
	// its lease closes its sockets, and so has no need of old signals.
	signalLife = time.Hour
	pruneBatch = 500
)

// Run does the node's background work until ctx ends.
func (s *Service) Run(ctx context.Context) {
	var jobs sync.WaitGroup
	every := func(interval time.Duration, what string, job func(context.Context) error) {
		jobs.Go(func() {
			for failing := false; ; {
				err := job(ctx)
				if !failing { // an outage is logged once
					s.report(ctx, what, err)
				}
				failing = err != nil
				select {
				case <-time.After(interval):
				case <-ctx.Done():
					return
				}
			}
		})
	}
	every(time.Second, "fire timers", s.FireTimers)
	every(sweepInterval, "sweep", s.Sweep)
	every(time.Minute, "index messages", s.db.IndexMessages)
	every(10*time.Minute, "tidy", s.Tidy)
	if s.db.Shared() {
		every(time.Second, "listen to other nodes", s.db.Listen)
	}
	jobs.Wait()
}

// report logs a failure that no caller is waiting to hear of.
func (s *Service) report(ctx context.Context, what string, err error) {
	if err != nil && ctx.Err() == nil {
		s.StorageErrors.Add(1)
		s.log.Error("cannot "+what, "error", err)
	}
}

// join records this node under a new id. SQLite has one node, so whatever
// sockets it records are left from a crash.
func (s *Service) join(ctx context.Context) error {
	id := NewID("node_")
	s.node.Store(&id)
	err := s.db.Write(ctx, func(tx *store.Tx) error {
		if !s.db.Shared() {
			tx.DeleteSilentNodes(math.MaxInt64)
			for _, socket := range tx.OrphanSockets() {
				s.forgetSocket(tx, socket)
			}
		}
		tx.AddNode(id, s.now())
		tx.ProlongSessions(s.now() + api.SessionLease.Milliseconds()) // they could not renew while the relay was down
		return nil
	})
	if !s.db.Shared() { // a relay with a full disk can still serve reads
		s.report(ctx, "forget old sockets", err)
		return nil
	}
	return err
}

// Leave forgets this node, once its sockets are closed.
func (s *Service) Leave(ctx context.Context) {
	s.report(ctx, "record that this node stopped", s.db.Write(ctx, func(tx *store.Tx) error {
		tx.DeleteNode(*s.node.Load())
		return nil
	}))
}

// Sweep makes good what was missed: notifications that were lost, and sockets
// that are recorded but gone, this node's or a dead node's.
func (s *Service) Sweep(ctx context.Context) error {
	var gone []store.Socket
	if s.db.Shared() {
		if err := s.renewLease(ctx); err != nil {
			return err
		}
		var feeds []store.FeedEnd
		if err := s.db.Read(ctx, func(tx *store.Tx) error {
			feeds, gone = tx.Feeds(), tx.OrphanSockets()
			return nil
		}); err != nil {
			return err
		}
		s.watchers.sweep(feeds)
	}
	s.mu.Lock()
	gone, s.unclosed = append(gone, s.unclosed...), nil
	s.mu.Unlock()
	// A dead node may leave thousands, and this node's lease must not lapse meanwhile.
	deadline := time.Now().Add(sweepInterval)
	var err error
	for _, socket := range gone {
		late := err != nil || time.Now().After(deadline)
		if !late {
			err = s.disconnect(ctx, socket)
		}
		if (late || err != nil) && socket.Node == *s.node.Load() {
			s.closeLater(socket)
		}
	}
	return err
}

func (s *Service) renewLease(ctx context.Context) error {
	known, err := write(ctx, s, func(tx *store.Tx) (bool, error) { return tx.TouchNode(*s.node.Load(), s.now()), nil })
	if err != nil {
		return err
	}
	if !known {
		s.log.Warn("other nodes took this one for dead; its sockets will reconnect")
		defer s.watchers.wakeAll()
		return s.join(ctx)
	}
	// After an outage of the database every lease has lapsed, so the others get time to renew theirs.
	now := s.now()
	if now-s.renewedAt > (nodeLease - leaseGrace).Milliseconds() {
		s.steadySince = now
	}
	if s.renewedAt = now; now-s.steadySince < leaseGrace.Milliseconds() {
		return nil
	}
	return s.db.Write(ctx, func(tx *store.Tx) error {
		tx.DeleteSilentNodes(s.now() - nodeLease.Milliseconds())
		return nil
	})
}

// Tidy deletes what has expired, and messages past their retention.
func (s *Service) Tidy(ctx context.Context) error {
	s.limits.forgetIdle(s.clock())
	now := s.now()
	err := s.db.Write(ctx, func(tx *store.Tx) error {
		tx.PruneSignals(now - signalLife.Milliseconds())
		tx.PruneSignUps(now-codeLife.Milliseconds(), now-missMemory.Milliseconds())
		tx.PruneEdits(now - editMemory.Milliseconds())
		tx.PruneReplays(now - replayLife.Milliseconds())
		tx.PruneRuns(now - runLife.Milliseconds())
		tx.PrunePasses(now)
		return nil
	})
	if err != nil || s.retention == 0 {
		return err
	}
	ids, err := read(ctx, s, func(tx *store.Tx) ([]string, error) { return tx.ConversationIDs(), nil })
	var total int64
	for _, id := range ids {
		for pruned := int64(pruneBatch); err == nil && pruned == pruneBatch; total += pruned {
			pruned, err = write(ctx, s, func(tx *store.Tx) (int64, error) {
				return tx.PruneMessages(id, now-s.retention.Milliseconds(), pruneBatch), nil
			})
		}
	}
	if total == 0 {
		return err
	}
	s.log.Info("old messages deleted", "count", total)
	return errors.Join(err, s.db.UnindexPruned(ctx))
}
