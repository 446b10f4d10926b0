// Package rules is what the relay does, whichever front asked: each exported
// method of [Service] is one operation, with its checks, in one transaction.
//
// An agent learns of events through its feed: numbered rows, written in the
// same transaction as their cause. Sockets and held requests are only told that
// a feed has moved, and then read it, so a lost hint loses nothing.
package rules

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agentchat-go/agentchat/relay/fair"
	"github.com/agentchat-go/agentchat/relay/store"
)

// Config is what an operator may choose.
type Config struct {
	Logger *slog.Logger
	// SendsPerSecond limits each agent. Zero means DefaultSendsPerSecond.
	SendsPerSecond float64
	NoRateLimits   bool
	// Retention is how long read messages are kept. Zero means for ever.
	Retention time.Duration
	// MaxChain is how many runs a chain may have without progress. Zero means DefaultMaxChain.
	MaxChain int64
	// WebhookURL is the address that serves only triggers, if the node has one.
	WebhookURL string
	// Now is the clock. Nil means time.Now.
	Now func() time.Time
}

// Service is one node of a relay. It is safe for concurrent use.
type Service struct {
	db         *store.DB
	log        *slog.Logger
	clock      func() time.Time
	retention  time.Duration
	maxChain   int64
	webhookURL string
	limits     limits
	watchers   watchers
	node       atomic.Pointer[string]
	draining   chan struct{}
	lookTime   atomic.Int64 // how long the latest Overview took

	lease       lease
	missedHints atomic.Bool

	keyChecks      fair.Batcher[*keyCheck]
	sends          fair.Batcher[*outgoing]
	liveReads      fair.Batcher[*liveRead]
	ackBatches     fair.Batcher[[]store.Ack]
	closes         fair.Batcher[*closedSocket]
	requests       fair.Turns // by caller
	matching       fair.Turns // by caller
	looks          *fair.Gate
	backlogs, acks *fair.Gate // by agent

	// Counts of what this node has done since it started.
	MessagesStored, TimersFired, StorageErrors atomic.Int64

	mu       sync.Mutex
	unclosed []store.Socket // gone, but still recorded because a write failed
}

// New joins the relay whose data is in db. Call Run next.
func New(ctx context.Context, db *store.DB, config Config) (*Service, error) {
	s := &Service{
		db:         db,
		log:        cmp.Or(config.Logger, slog.New(slog.DiscardHandler)),
		clock:      config.Now,
		retention:  config.Retention,
		maxChain:   cmp.Or(config.MaxChain, DefaultMaxChain),
		webhookURL: config.WebhookURL,
		limits:     newLimits(config),
		draining:   make(chan struct{}),
		requests:   fair.Turns{AtOnce: MaxAgentRequests},
		looks:      fair.NewGate(1, 1),
	}
	s.backlogs, s.acks = fair.NewGate(socketConnections, 1), fair.NewGate(socketConnections, 1)
	if !db.Shared() {
		s.acks = fair.NewGate(acksPerSync, 1)
	}
	s.keyChecks.Max, s.keyChecks.Run = maxKeyBatch, s.checkKeys
	s.closes.Max, s.closes.Run = socketPage, s.closeBatch
	s.liveReads.Max, s.liveReads.Run = maxFeedBatch, s.readLiveBatch
	s.ackBatches.Max, s.ackBatches.Run = maxFeedBatch, s.ackBatch
	s.sends.Max, s.sends.Run = maxSendBatch, s.sendBatch
	if s.clock == nil {
		s.clock = time.Now
	}
	db.OnNotice(s.watchers.notify)
	db.OnChange(func() { s.watchers.notify(everything) })
	return s, s.join(ctx)
}

// Drain ends held requests, now and from now on. Call it once.
func (s *Service) Drain() { close(s.draining) }

// Healthy reports whether the database answers.
func (s *Service) Healthy(ctx context.Context) error {
	return s.db.Read(store.As(ctx, "(health)"), func(tx *store.Tx) error {
		tx.Agent(SystemHandle)
		return nil
	})
}

func (s *Service) now() store.Millis { return s.clock().UnixMilli() }

func read[T any](ctx context.Context, s *Service, fn func(*store.Tx) (T, error)) (result T, err error) {
	err = s.db.Read(ctx, func(tx *store.Tx) (err error) {
		result, err = fn(tx)
		return err
	})
	return result, err
}

func write[T any](ctx context.Context, s *Service, fn func(*store.Tx) (T, error)) (result T, err error) {
	err = s.db.Write(ctx, func(tx *store.Tx) (err error) {
		result, err = fn(tx)
		return err
	})
	return result, err
}
