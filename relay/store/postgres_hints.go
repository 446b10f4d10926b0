package store

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	hintChannel = "agentchat_feed"
	// A payload holds 8000 bytes, and a handle takes at most 31.
	handlesPerHint = 250
	// hintSpacing is the least time between a node's notifications. The first after a quiet spell leaves at once.
	hintSpacing = 5 * time.Millisecond
	hintRetry   = 500 * time.Millisecond
	// hintTimeout is how long the server has to take a notification, or to answer a listener's ping.
	hintTimeout = 5 * time.Second
	// listenPing is the silence after which a listener checks that its connection lives.
	listenPing = 5 * time.Second
)

// hints tells other nodes whose feeds have moved, after the commits and many at a time. PostgreSQL commits
// notifying transactions one by one, so a NOTIFY in each write would keep them from sharing a sync.
type hints struct {
	pool   *pgxpool.Pool
	sender string // starts each payload, so that this node knows its own

	mu      sync.Mutex
	pending map[string]bool

	added    chan struct{}
	stopping chan struct{}
	stopped  chan struct{}
}

func startHints(pool *pgxpool.Pool) *hints {
	h := &hints{
		pool: pool, sender: "#" + rand.Text() + " ", pending: map[string]bool{},
		added: make(chan struct{}, 1), stopping: make(chan struct{}), stopped: make(chan struct{}),
	}
	go h.run()
	return h
}

func (e *postgresEngine) publish(agents []string) { e.hints.add(agents) }

func (h *hints) add(agents []string) {
	if len(agents) == 0 {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, agent := range agents {
		h.pending[agent] = true
	}
	select {
	case h.added <- struct{}{}:
	default:
	}
}

func (h *hints) run() {
	defer close(h.stopped)
	defer h.send()
	for {
		select {
		case <-h.added:
		case <-h.stopping:
			return
		}
		rest := hintSpacing
		if !h.send() {
			rest = hintRetry
		}
		select {
		case <-time.After(rest):
		case <-h.stopping:
			return
		}
	}
}

// send keeps what it could not send.
func (h *hints) send() (ok bool) {
	h.mu.Lock()
	agents := slices.Collect(maps.Keys(h.pending))
	h.pending = map[string]bool{}
	h.mu.Unlock()
	if len(agents) == 0 {
		return true
	}
	// A batch is one transaction. This one need not outlive a crash, which ends every listener too.
	batch := &pgx.Batch{}
	batch.Queue(`SELECT set_config('synchronous_commit', 'off', true)`)
	for some := range slices.Chunk(agents, handlesPerHint) {
		batch.Queue(`SELECT pg_notify($1, $2)`, hintChannel, h.sender+strings.Join(some, " "))
	}
	ctx, cancel := context.WithTimeout(context.Background(), hintTimeout)
	defer cancel()
	if h.pool.SendBatch(ctx, batch).Close() != nil {
		h.add(agents)
		return false
	}
	return true
}

// stop makes one last try to send what is pending.
func (h *hints) stop() {
	close(h.stopping)
	<-h.stopped
}

func (e *postgresEngine) listen(ctx context.Context, listening func(), notify func(string)) error {
	conn, err := pgx.ConnectConfig(ctx, e.config)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	listen := func() error {
		ctx, cancel := context.WithTimeout(ctx, hintTimeout)
		defer cancel()
		_, err := conn.Exec(ctx, "LISTEN "+hintChannel)
		return err
	}
	if err := listen(); err != nil {
		return err
	}
	listening()
	for {
		quiet, cancel := context.WithTimeout(ctx, listenPing)
		hint, err := conn.WaitForNotification(quiet)
		cancel()
		if hint != nil && !strings.HasPrefix(hint.Payload, e.hints.sender) {
			for agent := range strings.FieldsSeq(hint.Payload) {
				notify(agent)
			}
		}
		if pgconn.Timeout(err) && ctx.Err() == nil {
			err = listen() // said again it changes nothing, so it serves as a ping
		}
		if err != nil {
			return err
		}
	}
}

// ServerStart identifies the run of the PostgreSQL server that answers. It changes with a restart
// and with a failover, either of which may have brought back an earlier state of the data.
func (tx *Tx) ServerStart() string {
	if !tx.postgres {
		return ""
	}
	return value[string](tx, `SELECT CAST(extract(epoch FROM pg_postmaster_start_time()) AS TEXT)`)
}
