// Package rules is what the relay does, whichever front asked: a [Service] has a field for each subject,
// such as [Mail] or [Projects]. Each exported method of a subject is one operation, with its checks, in one transaction.
//
// An agent learns of events through its feed: numbered rows, written in the
// same transaction as their cause. Sockets and held requests are only told that
// a feed has moved, and then read it, so a lost hint loses nothing.
package rules

import (
	"cmp"
	"context"
	"log/slog"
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

// Service is one node of a relay. Its subjects have the operations, and its own methods do the node's upkeep.
// It is safe for concurrent use.
type Service struct {
	*core
	Access    Access
	Accounts  Accounts
	Chains    Chains
	Contacts  Contacts
	Feeds     Feeds
	Groups    Groups
	Listeners Listeners
	Mail      Mail
	Presence  Presence
	Projects  Projects
	Trays     Trays
	Triggers  Triggers
	Views     Views

	retention   time.Duration
	lease       lease
	missedHints atomic.Bool
}

// core is what all the subjects of a node share.
type core struct {
	db       *store.DB
	log      *slog.Logger
	clock    func() time.Time
	limits   limits
	watchers watchers
	node     atomic.Pointer[string]
	draining chan struct{}

	// Counts of what this node has done since it started.
	MessagesStored, TimersFired, StorageErrors atomic.Int64
}

// New joins the relay whose data is in db. Call Run next.
func New(ctx context.Context, db *store.DB, config Config) (*Service, error) {
	s := &Service{retention: config.Retention}
	s.core = &core{
		db:       db,
		log:      cmp.Or(config.Logger, slog.New(slog.DiscardHandler)),
		clock:    config.Now,
		limits:   newLimits(config),
		draining: make(chan struct{}),
	}
	if s.clock == nil {
		s.clock = time.Now
	}
	s.linkSubjects()
	s.Chains.maxChain = cmp.Or(config.MaxChain, DefaultMaxChain)
	s.Triggers.webhookURL = config.WebhookURL
	s.shareResources()
	db.OnNotice(s.watchers.notify)
	db.OnChange(func() { s.watchers.notify(everything) })
	return s, s.join(ctx)
}

// shareResources sets up the queues and batches that keep one caller from using up the node.
func (s *Service) shareResources() {
	s.Access.requests = fair.Turns{AtOnce: MaxAgentRequests}
	s.Access.keyChecks = fair.Batcher[*keyCheck]{Max: maxKeyBatch, Run: s.Access.checkKeys}
	s.Mail.sends = fair.Batcher[*outgoing]{Max: maxSendBatch, Run: s.Mail.sendBatch}
	s.Views.looks = fair.NewGate(1, 1)

	feeds := &s.Feeds
	feeds.closes = fair.Batcher[*closedSocket]{Max: socketPage, Run: feeds.closeBatch}
	feeds.liveReads = fair.Batcher[*liveRead]{Max: maxFeedBatch, Run: feeds.readLiveBatch}
	feeds.ackBatches = fair.Batcher[[]store.Ack]{Max: maxFeedBatch, Run: feeds.ackBatch}
	feeds.backlogs = fair.NewGate(socketConnections, 1)
	feeds.acks = fair.NewGate(socketConnections, 1)
	if !s.db.Shared() {
		feeds.acks = fair.NewGate(acksPerSync, 1)
	}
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

func (s *core) now() store.Millis { return s.clock().UnixMilli() }

func read[T any](ctx context.Context, db *store.DB, fn func(*store.Tx) (T, error)) (result T, err error) {
	err = db.Read(ctx, func(tx *store.Tx) (err error) {
		result, err = fn(tx)
		return err
	})
	return result, err
}

func write[T any](ctx context.Context, db *store.DB, fn func(*store.Tx) (T, error)) (result T, err error) {
	err = db.Write(ctx, func(tx *store.Tx) (err error) {
		result, err = fn(tx)
		return err
	})
	return result, err
}
