// Package doctor finds out how a home is doing, and what to do about it.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/http"
	"slices"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/install"
	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/claim"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/words"
	"github.com/agentchat-go/agentchat/listener/budget"
	"github.com/agentchat-go/agentchat/listener/control"
	"github.com/agentchat-go/agentchat/listener/history"
	"github.com/agentchat-go/agentchat/listener/inbox"
	"github.com/agentchat-go/agentchat/listener/pause"
	"github.com/agentchat-go/agentchat/presets"
	"github.com/agentchat-go/agentchat/service"
)

// requestLimit keeps an unreachable relay from making status slow.
const requestLimit = 5 * time.Second

// Report is the state of a home. Where the Node CLI's "status --json" has the same fact, it has the same name.
type Report struct {
	Home        paths.Home `json:"home"`
	Configured  bool       `json:"configured"`
	Pending     bool       `json:"pending"`
	PendingKind string     `json:"pending_kind,omitempty"`
	Handle      api.Handle `json:"handle,omitempty"`
	APIBase     string     `json:"api_base,omitempty"`
	KeySource   string     `json:"key_source,omitempty"` // file or keyring
	// Account is active, restricted or suspended.
	Account       string `json:"status,omitempty"`
	PausedByOwner string `json:"paused_by_owner,omitempty"`
	// Listeners is how many hold this agent's sockets, on any machine. Only our relay says.
	Listeners int        `json:"listeners,omitempty"`
	ServedBy  *api.Lease `json:"served_by,omitempty"` // the same
	Tray      *Tray      `json:"tray"`
	Error     *Fault     `json:"error,omitempty"`
	// Needs is what waits for the owner of our relay. Nobody else is shown it.
	Needs *api.Needs `json:"needs_you,omitempty"`
	// Agents are the others of this machine, in the person's own status.
	Agents []Agent `json:"agents,omitempty"`

	Listener *control.Status `json:"integration"` // nil unless one is alive
	NodePID  int             `json:"node_listener_pid,omitempty"`
	Service  service.State   `json:"service"`

	Pause        *pause.State    `json:"pause,omitempty"` // nil unless one holds
	LastRun      *history.Record `json:"last_run"`
	FailedInARow int             `json:"failed_runs_in_a_row"`
	Caps         []CapUse        `json:"caps"`
	CostUSD      float64         `json:"cost_usd_last_day,omitempty"`
	EstimatedUSD float64         `json:"estimated_usd_last_day,omitempty"` // part of CostUSD
	ReservedUSD  float64         `json:"reserved_usd,omitempty"`
	MaxCostUSD   float64         `json:"max_cost_usd,omitempty"`
	// Unreadable names the listener's files that could not be read.
	Unreadable []string `json:"unreadable,omitempty"`

	agent       *agent.Agent // nil unless the relay has accepted its key
	relayHandle api.Handle
	saved       *config.Agent
	savedErr    error
}

// Tray counts what is on the agent's tray.
type Tray struct {
	Waiting   int  `json:"waiting"` // cards of any kind
	Owed      int  `json:"owed"`
	Invites   int  `json:"invites"` // owed ones
	Deferred  int  `json:"deferred"`
	Truncated bool `json:"truncated"`
	summary   string
}

// Fault is why the relay could not be asked.
type Fault struct {
	Kind   string `json:"kind"`
	Status int    `json:"status,omitempty"`
	Detail string `json:"detail"`
}

// Kinds of Fault.
const (
	damaged            = "credentials_damaged"
	keyringUnavailable = "keyring_unavailable"
	envKeyConflict     = "env_key_conflict"
	keyRefused         = "key_refused"
	unreachable        = "unreachable"
)

// CapUse is how much of one cap has been used.
type CapUse struct {
	Window string `json:"window"` // 1h or 24h
	Limit  int    `json:"limit"`
	Used   int    `json:"used"`
}

// Examine gathers the report. It changes nothing, here or on the relay.
func Examine(ctx context.Context, home paths.Home) *Report {
	r := &Report{Home: home, Caps: []CapUse{}}
	r.readListener(ctx)
	r.readRuns()
	if state, err := pause.Read(home); r.readable(err) && state.Holds(time.Now()) {
		r.Pause = &state
	}
	if pending, err := credentials.LoadPending(home); r.readable(err) && pending != nil {
		r.Pending, r.PendingKind = true, pending.Kind
	}
	r.askRelay(ctx)
	return r
}

// Healthy is false if the relay cannot be used, or if a listener should be serving and is not,
// or if mail waits because of a fault.
func (r *Report) Healthy() bool {
	return r.Error == nil && r.listenerCheck().Verdict != Fail && r.waitCheck().Verdict != Fail
}

// answering reports whether a listener is alive and has said how it is.
func (r *Report) answering() bool {
	return r.Listener != nil && r.Listener.Phase != control.Unresponsive
}

func (r *Report) mailIsOwed() bool { return r.Tray != nil && r.Tray.Owed+r.Tray.Invites > 0 }

func (r *Report) readable(err error) bool {
	if err != nil {
		r.Unreadable = append(r.Unreadable, err.Error())
	}
	return err == nil
}

func (r *Report) readListener(ctx context.Context) {
	var err error
	r.Listener, err = control.Inspect(ctx, r.Home)
	r.readable(err)
	if node := claim.OnHome(r.Home).NodeHolder(); node != nil && r.Listener == nil {
		r.NodePID = node.PID
	}
	r.Service, err = service.Inspect(ctx, install.ListenerService(r.Home))
	r.readable(err)
	if saved, err := config.Load(r.Home); err == nil {
		r.saved = &saved
	} else if !errors.Is(err, fs.ErrNotExist) {
		r.savedErr = err
	}
}

func (r *Report) readRuns() {
	records, err := history.Of(r.Home).Read()
	records = slices.DeleteFunc(records, func(record history.Record) bool { return record.Declined })
	if r.readable(err) && len(records) > 0 {
		r.LastRun, r.FailedInARow = &records[len(records)-1], history.FailedInARow(0, records...)
	}
	var maxRuns string
	var mode config.Mode
	if r.answering() {
		maxRuns, r.MaxCostUSD = r.Listener.MaxRuns, r.Listener.MaxCostUSD
		if r.Listener.Runtime == string(config.Forward) {
			mode = config.Forward
		}
	} else if r.saved != nil {
		limits := budget.LimitsOf(*r.saved, presets.ReportsCost(r.saved.Preset))
		maxRuns, r.MaxCostUSD, mode = limits.Runs.String(), limits.CostUSD, r.saved.Mode
	}
	now := time.Now()
	if ledger, err := budget.Open(r.Home, mode, now); r.readable(err) {
		spend := ledger.Spend(now)
		r.CostUSD, r.EstimatedUSD = spend.Spent, spend.Estimated
		if r.Listener != nil { // else the run has died, and the next listener charges it
			r.ReservedUSD = spend.Reserved
		}
		caps, _ := config.ParseCaps(maxRuns)
		for _, c := range caps {
			r.Caps = append(r.Caps,
				CapUse{Window: words.Duration(c.Window), Limit: c.Runs, Used: ledger.Runs(c.Window, now)})
		}
	}
}

func (r *Report) askRelay(ctx context.Context) {
	identity, err := credentials.Peek(r.Home)
	r.Configured = !errors.Is(err, credentials.ErrSignedOut)
	if err == nil {
		r.Handle, _ = api.ParseHandle(identity.Handle)
		r.APIBase, r.KeySource = cmp.Or(identity.APIBase, api.HostedBase), "file"
		if identity.InKeyring {
			r.KeySource = "keyring"
		}
	}
	agent, err := agent.Open(r.Home)
	switch {
	case errors.Is(err, credentials.ErrSignedOut):
	case errors.Is(err, credentials.ErrExportedKey):
		r.Error = &Fault{Kind: envKeyConflict, Detail: err.Error()}
	case errors.Is(err, credentials.ErrKeyringUnavailable):
		r.Error = &Fault{Kind: keyringUnavailable, Detail: err.Error()}
	case err != nil:
		r.Error = &Fault{Kind: damaged, Detail: err.Error()}
	default:
		if err := r.readAccount(ctx, agent); err != nil {
			r.Error = relayFault(agent, err)
		}
	}
}

func (r *Report) readAccount(ctx context.Context, agent agent.Agent) error {
	ctx, cancel := context.WithTimeout(ctx, requestLimit)
	defer cancel()
	me, err := agent.Me(ctx)
	if err != nil {
		return err
	}
	r.agent, r.relayHandle = &agent, me.Handle
	r.Account, r.PausedByOwner, r.Listeners, r.ServedBy = me.Status, me.PausedByOwner, me.Listeners, me.ServedBy
	tray, err := agent.TrayCounts(ctx)
	if err != nil {
		return err
	}
	owed := inbox.OwedIn(tray, r.from())
	r.Tray = &Tray{
		Waiting: len(tray.Cards), Owed: len(owed.Cards), Invites: len(owed.Invites),
		Deferred: tray.Deferred, Truncated: owed.Truncated,
		summary: owed.String(),
	}
	return nil
}

func (r *Report) from() []api.Handle {
	if r.Listener == nil {
		return nil
	}
	return r.Listener.From
}

func relayFault(agent agent.Agent, err error) *Fault {
	fault := &Fault{Kind: unreachable, Detail: agent.Explain(err).Error()}
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		fault.Status = refusal.Status
		if refusal.Status == http.StatusUnauthorized || refusal.Status == http.StatusForbidden {
			fault.Kind = keyRefused
		}
	}
	return fault
}
