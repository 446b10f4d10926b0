// Package settings holds a listener's choices, as flags give them and listener.json keeps them.
package settings

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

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

// Settings is one listener's choices. The zero value of a field is its default, and paths are absolute.
type Settings struct {
	Mode Mode `json:"mode"`

	Command string `json:"command,omitempty"`
	WithKey bool   `json:"with_key,omitempty"`

	Preset       string  `json:"preset,omitempty"`
	Profile      string  `json:"profile,omitempty"`
	Args         string  `json:"args,omitempty"`
	Instructions string  `json:"instructions,omitempty"`
	Resume       bool    `json:"resume,omitempty"`
	MaxCostUSD   float64 `json:"max_cost_usd,omitempty"`

	URL string `json:"url,omitempty"`

	Workdir         string       `json:"workdir,omitempty"`
	Budget          Milliseconds `json:"budget_ms,omitempty"`
	Settle          Milliseconds `json:"settle_ms,omitempty"`
	MaxRuns         string       `json:"max_runs,omitempty"`
	From            []string     `json:"from,omitempty"`
	ShowOutput      bool         `json:"show_output,omitempty"`
	EnvFile         string       `json:"env_file,omitempty"`
	PerConversation bool         `json:"-"` // stored as run_mode

	Local     bool   `json:"local,omitempty"`
	Handle    string `json:"handle,omitempty"`     // for the identity that Local creates
	RelayData string `json:"relay_data,omitempty"` // of Local's relay

	// Env is what a service needs of the installing shell's environment.
	Env map[string]string `json:"env,omitempty"`

	// Warning is what Load has to say about a file that it could use.
	Warning string `json:"-"`
}

// Caps returns the caps on runs. Forwarding has none unless asked: its receiver decides what a POST costs.
func (s Settings) Caps() string {
	if s.Mode == Forward {
		return cmp.Or(s.MaxRuns, "off")
	}
	return cmp.Or(s.MaxRuns, DefaultCaps)
}

// InMode returns the settings for mode. Between a command and a preset the limits and the relay carry over,
// but not a folder or a secret that was chosen for the other. Forwarding shares nothing with either.
func (s Settings) InMode(mode Mode) Settings {
	switch {
	case mode == s.Mode:
		return s
	case mode == Forward || s.Mode == Forward:
		return Settings{Mode: mode}
	}
	return Settings{
		Mode: mode, Budget: s.Budget, MaxRuns: s.MaxRuns, Settle: s.Settle, From: s.From, PerConversation: s.PerConversation,
		Local: s.Local, Handle: s.Handle, RelayData: s.RelayData,
	}
}

// FillPaths fixes the defaults that depend on the shell that the settings were given in.
func (s *Settings) FillPaths() (err error) {
	if s.Mode == Run && s.Workdir == "" {
		if s.Workdir, err = os.Getwd(); err != nil {
			return fmt.Errorf("the current folder is gone; name one with --workdir: %w", err)
		}
	}
	if s.Local && s.RelayData == "" {
		s.RelayData, err = paths.RelayData("")
	}
	return err
}

// Milliseconds is a duration as listener.json writes it, and a flag that takes one.
type Milliseconds int64

// MaxDuration is the longest that a setting may be.
const MaxDuration = 24 * time.Hour

// Duration converts m.
func (m Milliseconds) Duration() time.Duration { return time.Duration(m) * time.Millisecond }

// Set reads bare seconds, or a number with a unit.
func (m *Milliseconds) Set(text string) error {
	typed := strings.ToLower(strings.Join(strings.Fields(text), ""))
	if _, err := strconv.ParseFloat(typed, 64); err == nil {
		typed += "s"
	}
	d, err := time.ParseDuration(typed)
	if err != nil || d < 0 || d > MaxDuration {
		return errors.New("give seconds, or a time such as 90s, 10m or 1h30m, up to 24h")
	}
	*m = Milliseconds((d + time.Millisecond - 1).Milliseconds())
	return nil
}

func (m *Milliseconds) String() string { return fmt.Sprint(m.Duration().Seconds()) }

// Type names the flag's value in help.
func (m *Milliseconds) Type() string { return "time" }
