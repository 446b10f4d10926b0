package control

import (
	"fmt"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/listener/history"
	"github.com/agentchat-go/agentchat/listener/run"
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
	Standby    Phase = "standby" // another listener, or an open session elsewhere, serves the agent
	// Unresponsive is said of a listener, not by it. Nothing else is then known but its PID.
	Unresponsive Phase = "unresponsive"
)

// Runs reports whether a listener in this phase starts runs, or soon will.
func (p Phase) Runs() bool { return p == Starting || p == Serving }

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

// Wait is why a listener starts no run now. It is both what the listener sleeps on and what its status shows.
type Wait struct {
	Reason api.WaitReason `json:"reason"`
	// Detail is the reason in words. If the wait has no Until, it names what will end it.
	Detail string    `json:"detail"`
	Until  time.Time `json:"until,omitzero"`
}

func (w Wait) String() string {
	if w.Until.IsZero() {
		return w.Detail
	}
	return fmt.Sprintf("runs wait until %s: %s", w.Until.Local().Format(time.DateTime), w.Detail)
}

// Status is what a listener says about itself.
type Status struct {
	Release   string    `json:"release"`
	PID       int       `json:"pid"`
	Service   bool      `json:"service"`
	StartedAt time.Time `json:"started_at"`
	// Team is the project of the team whose process it runs in.
	Team string `json:"team,omitempty"`

	Runtime    string       `json:"runtime"`
	Profile    string       `json:"profile,omitempty"`
	Workdir    string       `json:"workdir,omitempty"`
	From       []api.Handle `json:"from,omitempty"`
	Trust      []api.Handle `json:"trust,omitempty"`
	MaxRuns    string       `json:"max_runs"`
	MaxCostUSD float64      `json:"max_cost_usd,omitempty"`
	run.Advice

	Phase       Phase       `json:"phase"`
	Handle      api.Handle  `json:"handle,omitempty"`
	Socket      SocketState `json:"socket"`
	LastContact time.Time   `json:"last_contact,omitzero"`
	LastError   string      `json:"last_error,omitempty"`
	// Instance is its name as the holder of an api.Lease.
	Instance     api.ID `json:"instance"`
	FailedInARow int    `json:"failed_runs_in_a_row"`
	Wait         Wait   `json:"wait,omitzero"`
	// InFlight lists the runs in flight, oldest first. Running is the first of them.
	InFlight []history.Record `json:"in_flight,omitempty"`
	Running  *history.Record  `json:"running,omitempty"`
}
