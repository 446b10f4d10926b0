package listener

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/backoff"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/safefile"
)

// Phase is what a live listener is doing.
type Phase string

// The phases of a listener. In all but the first two, Status.LastError says why, and what to do.
const (
	Starting   Phase = "starting"
	Serving    Phase = "serving"
	NotReady   Phase = "not_ready"   // its runner's preflight fails
	NoIdentity Phase = "no_identity" // its home is signed out, or the key cannot be read
	KeyRefused Phase = "key_refused"
	Standby    Phase = "standby" // another listener on this machine serves the agent
)

// SocketState is the state of the connection to the relay.
type SocketState string

// The states of the socket.
const (
	Off          SocketState = "off"
	Connecting   SocketState = "connecting"
	Ready        SocketState = "ready"
	Reconnecting SocketState = "reconnecting"
	Blocked      SocketState = "blocked" // the key was refused
)

// HoldKind says why runs wait. A Problem is one too.
type HoldKind string

// The holds that caps cause.
const (
	HeldByRunCap  HoldKind = "run_cap"
	HeldByCostCap HoldKind = "cost_cap"
)

// Hold is something that keeps runs from starting for a while.
type Hold struct {
	Kind   HoldKind  `json:"kind"`
	Detail string    `json:"detail"`
	Until  time.Time `json:"until"`
}

// Status is what a listener says about itself. It is true only while that listener holds the home's lock.
type Status struct {
	Version   int       `json:"version"`
	Release   string    `json:"release"`
	PID       int       `json:"pid"`
	Service   bool      `json:"service"`
	StartedAt time.Time `json:"started_at"`
	UpdatedAt time.Time `json:"updated_at"`

	Runtime    string       `json:"runtime"`
	Profile    string       `json:"profile,omitempty"`
	Workdir    string       `json:"workdir,omitempty"`
	From       []api.Handle `json:"from,omitempty"`
	MaxRuns    string       `json:"max_runs"`
	MaxCostUSD float64      `json:"max_cost_usd,omitempty"`
	Advice

	Phase       Phase       `json:"phase"`
	Handle      api.Handle  `json:"handle,omitempty"`
	Socket      SocketState `json:"socket"`
	LastContact time.Time   `json:"last_contact,omitzero"`
	LastError   string      `json:"last_error,omitempty"`
	TrayError   string      `json:"tray_error,omitempty"`
	// Listeners is how many hold this agent's sockets, if the relay has said.
	Listeners    int     `json:"listeners,omitempty"`
	FailedInARow int     `json:"failed_runs_in_a_row"`
	Hold         *Hold   `json:"hold,omitempty"`
	Running      *Record `json:"running,omitempty"`
	// Yielding says that wakes wait because an open session has the Turn.
	Yielding bool `json:"yielding,omitempty"`
}

func statusPath(home paths.Home) string { return home.File("listener-status.json") }

// board holds the Status. Updating it never waits for the disk.
type board struct {
	home    paths.Home // where the status is published; empty for nowhere
	changed chan struct{}
	writing sync.Mutex // so that an older status never replaces a newer one

	mu     sync.Mutex
	status Status
}

func newBoard(status Status) *board {
	return &board{changed: make(chan struct{}, 1), status: status}
}

// update applies change, which must replace what the Status points to rather than alter it.
func (b *board) update(change func(*Status)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change(&b.status)
	b.status.UpdatedAt = wallNow()
	nudge(b.changed)
}

func (b *board) snapshot() Status {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.status
}

func (b *board) write() error {
	if b.home == "" {
		return nil
	}
	b.writing.Lock()
	defer b.writing.Unlock()
	text, err := json.Marshal(b.snapshot())
	if err != nil {
		return err
	}
	return safefile.WriteUnsynced(statusPath(b.home), text)
}

// publish keeps the status file current until ctx ends.
func (b *board) publish(ctx context.Context) {
	defer b.write() //nolint:errcheck // nobody trusts the file once the lock is free
	for {
		select {
		case <-ctx.Done():
			return
		case <-b.changed:
		}
		// A wake changes the status several times, and the run should have the processor first.
		backoff.Sleep(ctx, 20*time.Millisecond)
		if b.write() != nil {
			backoff.Sleep(ctx, time.Second)
			nudge(b.changed)
		}
	}
}
