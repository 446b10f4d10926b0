package hooks

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/settings"
	"github.com/agentchat-go/agentchat/listener"
)

// Choices are what the owner gave to `hooks add`. The hooks' command line keeps them.
type Choices struct {
	From       []string `json:"from,omitempty"`
	MaxRuns    string   `json:"max_runs,omitempty"`
	WakeBypass bool     `json:"wake_bypass,omitempty"`
}

// Flags returns the choices as `hooks run` takes them, or the reason that one is wrong.
func (c Choices) Flags() (flags []string, err error) {
	l, err := c.over(settings.Settings{})
	for _, handle := range l.from {
		flags = append(flags, "--from", string(handle))
	}
	if c.MaxRuns != "" {
		flags = append(flags, "--max-runs", l.caps.String())
	}
	if c.WakeBypass {
		flags = append(flags, "--wake-bypass")
	}
	return flags, err
}

// limits bound what mail may make a session do.
type limits struct {
	from    []api.Handle
	caps    listener.Caps
	maxCost float64
}

// over returns a listener's limits, but for those that the choices replace.
func (c Choices) over(s settings.Settings) (l limits, err error) {
	if len(c.From) > 0 {
		s.From = c.From
	}
	for _, typed := range s.From {
		handle, err := api.ParseHandle(typed)
		if err != nil {
			return l, fmt.Errorf("--from: %w", err)
		}
		l.from = append(l.from, handle)
	}
	if l.caps, err = listener.ParseCaps(cmp.Or(c.MaxRuns, s.MaxRuns, settings.DefaultCaps)); err != nil {
		return l, fmt.Errorf("--max-runs: %w", err)
	}
	l.maxCost = s.MaxCostUSD
	return l, nil
}

// listenerSettings returns a function that gives the limits of the home's listener: the one that runs,
// else the last that was seen to, since it may only be restarting, else the installed one.
func listenerSettings(home paths.Home) func() (settings.Settings, error) {
	var seen *settings.Settings
	return func() (settings.Settings, error) {
		if status, _ := listener.Inspect(home); status != nil && status.MaxRuns != "" {
			seen = &settings.Settings{MaxRuns: status.MaxRuns, MaxCostUSD: status.MaxCostUSD}
			if status.Runtime == string(settings.Forward) {
				seen.MaxRuns = "" // its caps count deliveries, which cost nothing here
			}
			for _, handle := range status.From {
				seen.From = append(seen.From, string(handle))
			}
		}
		if seen != nil {
			return *seen, nil
		}
		saved, err := settings.Load(home)
		if errors.Is(err, fs.ErrNotExist) || saved.Mode == settings.Forward {
			return settings.Settings{}, nil
		}
		return saved, err
	}
}
