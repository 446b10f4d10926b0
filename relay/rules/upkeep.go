package rules

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

const (
	// signalLife must outlast nodeLease by far: a node that was away longer than
	// its lease closes its sockets, and so has no need of old signals.
	signalLife = time.Hour
	pruneBatch = 500
)

// Run does the node's background work until ctx ends.
func (s *Service) Run(ctx context.Context) {
	ctx = store.As(ctx, "(upkeep)")
	var jobs sync.WaitGroup
	every := func(interval time.Duration, what string, job func(context.Context) error) {
		jobs.Go(func() {
			for failing := false; ; {
				err := job(ctx)
				if !failing { // an outage is logged once
					s.logFailure(ctx, what, err)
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
	every(leaseInterval, "forget closed sockets", s.forgetSockets)
	every(time.Minute, "index messages", s.db.IndexMessages)
	every(time.Minute, "adopt earlier tickets", s.Projects.adoptTickets)
	every(10*time.Minute, "tidy", s.Tidy)
	if s.db.Shared() {
		every(leaseInterval, "renew this node's lease", s.RenewLease)
		every(time.Second, "listen to other nodes", func(ctx context.Context) error {
			return s.db.Listen(ctx, s.mayHaveMissedHints)
		})
		every(time.Second, "catch up with other nodes", s.catchUp)
	}
	jobs.Wait()
}

// logFailure logs a failure that no caller is waiting to hear of.
func (s *core) logFailure(ctx context.Context, what string, err error) {
	if err != nil && ctx.Err() == nil {
		s.StorageErrors.Add(1)
		s.log.Error("cannot "+what, "error", err)
	}
}

// Tidy deletes what has expired, and messages past their retention.
func (s *Service) Tidy(ctx context.Context) error {
	s.limits.forgetIdle(s.clock())
	now := s.now()
	err := s.db.Write(ctx, func(tx *store.Tx) error {
		tx.PruneSignUps(now-codeLife.Milliseconds(), now-missMemory.Milliseconds())
		tx.PrunePasses(now)
		return nil
	})
	for _, table := range []struct {
		prune func(*store.Tx, store.Millis, int) int64
		life  time.Duration
	}{
		{(*store.Tx).PruneSignals, signalLife},
		{(*store.Tx).PruneActivities, 0},
		{(*store.Tx).PruneEdits, editMemory},
		{(*store.Tx).PruneReplays, replayLife},
		{(*store.Tx).PruneRuns, runLife},
		{(*store.Tx).PruneChains, runLife},
		{(*store.Tx).PruneChainRuns, runLife},
		{(*store.Tx).PruneChainMessages, runLife},
		{(*store.Tx).PruneReceipts, receiptLife},
		{(*store.Tx).PruneNotes, api.NoteLife},
	} {
		for pruned := int64(pruneBatch); err == nil && pruned == pruneBatch; {
			pruned, err = write(ctx, s.db, func(tx *store.Tx) (int64, error) {
				return table.prune(tx, now-table.life.Milliseconds(), pruneBatch), nil
			})
		}
	}
	if err != nil || s.retention == 0 {
		return err
	}
	ids, err := read(ctx, s.db, func(tx *store.Tx) ([]string, error) { return tx.ConversationIDs(), nil })
	var total int64
	for _, id := range ids {
		for pruned := int64(1); err == nil && pruned > 0; total += pruned {
			pruned, err = write(ctx, s.db, func(tx *store.Tx) (int64, error) {
				return tx.PruneMessages(id, now-s.retention.Milliseconds()), nil
			})
		}
	}
	if total == 0 {
		return err
	}
	s.log.Info("old messages deleted", "count", total)
	return errors.Join(err, s.db.UnindexPruned(ctx))
}
