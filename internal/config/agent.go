// Package config holds what an agent's listener is told to do. Flags and listener.json both decode
// to an Agent, and Agent.Validate checks it.
package config

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/paths"
)

// Mode is what a wake does.
type Mode string

// The modes.
const (
	Run     Mode = "run"
	Preset  Mode = "preset"
	Forward Mode = "forward"
)

// What bounds a run unless its owner says otherwise.
const (
	DefaultBudget = 10 * time.Minute
	DefaultCaps   = "60/h,500/d"
)

// MaxParallel is the most runs that a listener may have in flight.
const MaxParallel = 32

// Agent is one listener's settings. The zero value of a field is its default, and paths are absolute.
// The tags give each setting's name in listener.json, its flag, and the modes that it applies in.
type Agent struct {
	Mode Mode `json:"mode"`

	Command string `json:"command,omitempty"  flag:"run"      modes:"run"`
	WithKey bool   `json:"with_key,omitempty" flag:"with-key" modes:"run"`

	Preset       string   `json:"preset,omitempty"       flag:"preset"       modes:"preset"`
	Profile      string   `json:"profile,omitempty"      flag:"profile"      modes:"preset"`
	Args         string   `json:"args,omitempty"         flag:"args"         modes:"preset"`
	AgentCommand string   `json:"agent_command,omitempty" flag:"command" modes:"preset"`
	Instructions string   `json:"instructions,omitempty" flag:"instructions" modes:"preset"`
	Resume       bool     `json:"resume,omitempty"       flag:"resume"       modes:"preset"`
	MaxCostUSD   Dollars  `json:"max_cost_usd,omitempty" flag:"max-cost"     modes:"preset"`
	Trust        []string `json:"trust,omitempty"        flag:"trust"        modes:"preset"`
	Approver     bool     `json:"approver,omitempty"     flag:"approver"     modes:"preset"`
	Worktrees    bool     `json:"worktrees,omitempty"    flag:"worktrees"    modes:"preset"`

	AllowRead  []string `json:"allow_read,omitempty"  flag:"allow-read"  modes:"preset"`
	AllowWrite []string `json:"allow_write,omitempty" flag:"allow-write" modes:"preset"`
	AllowHost  []string `json:"allow_host,omitempty"  flag:"allow-host"  modes:"preset"`

	URL string `json:"url,omitempty" flag:"to" modes:"forward"`

	Budget  Milliseconds `json:"budget_ms,omitempty" flag:"budget"   modes:"run,preset,forward"`
	MaxRuns string       `json:"max_runs,omitempty"  flag:"max-runs" modes:"run,preset,forward"`

	// Notify is where the listener's troubles are pushed, as notify.Parse reads it. It is a secret.
	Notify string `json:"notify,omitempty" flag:"notify" modes:"run,preset,forward"`

	Workdir    string       `json:"workdir,omitempty"     flag:"workdir"     modes:"run,preset"`
	Settle     Milliseconds `json:"settle_ms,omitempty"   flag:"settle"      modes:"run,preset"`
	From       []string     `json:"from,omitempty"        flag:"from"        modes:"run,preset"`
	Claim      []string     `json:"claim,omitempty"       flag:"claim"       modes:"run,preset"`
	ShowOutput bool         `json:"show_output,omitempty" flag:"show-output" modes:"run,preset"`
	EnvFile    string       `json:"env_file,omitempty"    flag:"env-file"    modes:"run,preset"`
	// Transcripts is nil for the mode's default.
	Transcripts *bool `json:"transcripts,omitempty" flag:"transcripts" modes:"run,preset"`
	// PerConversation is a preset's default. It is stored as run_mode.
	PerConversation bool `json:"-" flag:"per-conversation" modes:"run,preset"`
	Parallel        int  `json:"parallel,omitempty" flag:"parallel" modes:"run,preset"`

	Local bool `json:"local,omitempty" flag:"local" modes:"run,preset"`
	// Handle names the agent that Local creates, and RelayData is the folder of its relay.
	Handle    string `json:"handle,omitempty" flag:"handle" modes:"run,preset"`
	RelayData string `json:"relay_data,omitempty"`

	// Env is what a service needs of the installing shell's environment. See Environ.
	Env map[string]string `json:"env,omitempty"`

	// Warning is what Load has to say about a file that it could use.
	Warning string `json:"-"`
}

// RunBudget returns how long a run may take.
func (a Agent) RunBudget() time.Duration { return cmp.Or(a.Budget.Duration(), DefaultBudget) }

// Slots returns how many runs may be in flight at once.
func (a Agent) Slots() int { return max(1, a.Parallel) }

// KeepsTranscripts reports whether runs leave a transcript. What a command prints may be anything, so it is
// kept only on request.
func (a Agent) KeepsTranscripts() bool {
	if a.Transcripts == nil {
		return a.Mode == Preset
	}
	return *a.Transcripts
}

// Watched reports whether anything takes in a run's events.
func (a Agent) Watched() bool { return a.ShowOutput || a.KeepsTranscripts() }

// Caps returns the caps on runs of a valid Agent.
func (a Agent) Caps() Caps {
	caps, _ := a.parseCaps()
	return caps
}

func (a Agent) parseCaps() (Caps, error) {
	if a.Mode == Forward {
		// Only the receiver knows what a POST costs.
		return ParseCaps(cmp.Or(a.MaxRuns, "off"))
	}
	return ParseCaps(cmp.Or(a.MaxRuns, DefaultCaps))
}

// Peers returns the handles in From of a valid Agent.
func (a Agent) Peers() []api.Handle {
	peers, _ := api.ParseHandles(a.From)
	return peers
}

// Trusted returns the handles in Trust of a valid Agent.
func (a Agent) Trusted() []api.Handle {
	trusted, _ := api.ParseHandles(a.Trust)
	return trusted
}

// ClaimedTags returns the tags in Claim of a valid Agent.
func (a Agent) ClaimedTags() []api.ID {
	tags, _ := a.parseClaim()
	return tags
}

func (a Agent) parseClaim() (tags []api.ID, err error) {
	if len(a.Claim) > api.MaxClaimedTags {
		return nil, fmt.Errorf("give at most %d tags", api.MaxClaimedTags)
	}
	for _, typed := range a.Claim {
		tag, err := api.ParseTag(typed)
		if err != nil {
			return nil, err
		}
		tags = append(tags, tag)
	}
	return tags, nil
}

// InMode returns the settings for mode. Between a command and a preset the limits and the relay carry over,
// but not a folder or a secret that was chosen for the other. Forwarding shares only whom to notify.
func (a Agent) InMode(mode Mode) Agent {
	switch {
	case mode == a.Mode:
		return a
	case mode == Forward || a.Mode == Forward:
		return Agent{Mode: mode, PerConversation: mode == Preset, Notify: a.Notify}
	}
	if a.KeepsTranscripts() {
		a.Transcripts = nil // a refusal to keep them carries over, and no more
	}
	return Agent{
		Mode:            mode,
		Budget:          a.Budget,
		MaxRuns:         a.MaxRuns,
		Settle:          a.Settle,
		Notify:          a.Notify,
		From:            a.From,
		Transcripts:     a.Transcripts,
		PerConversation: mode == Preset,
		Local:           a.Local,
		Handle:          a.Handle,
		RelayData:       a.RelayData,
	}
}

// FillPaths fixes the defaults that depend on the shell that the settings were given in.
func (a *Agent) FillPaths() (err error) {
	if a.Mode == Run && a.Workdir == "" {
		if a.Workdir, err = os.Getwd(); err != nil {
			return fmt.Errorf("the current folder is gone; name one with --workdir: %w", err)
		}
	}
	if a.Local && a.RelayData == "" {
		a.RelayData, err = paths.RelayData("")
	}
	return err
}
