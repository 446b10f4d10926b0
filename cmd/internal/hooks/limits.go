package hooks

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/listener/budget"
	"github.com/agentchat-go/agentchat/listener/control"
	"github.com/agentchat-go/agentchat/presets"
)

// Choices are what the owner gave to `hooks add`. The hooks' command line keeps them.
type Choices struct {
	From       []string `json:"from,omitempty"`
	Trust      []string `json:"trust,omitempty"`
	MaxRuns    string   `json:"max_runs,omitempty"`
	WakeBypass bool     `json:"wake_bypass,omitempty"`
}

// Flags returns the choices as `hooks run` takes them, or the reason that one is wrong.
func (c Choices) Flags() (flags []string, err error) {
	l, err := c.over(limits{})
	for _, handle := range l.from {
		flags = append(flags, "--from", string(handle))
	}
	trusted, _ := api.ParseHandles(c.Trust)
	for _, handle := range trusted {
		flags = append(flags, "--trust", string(handle))
	}
	if c.MaxRuns != "" {
		flags = append(flags, "--max-runs", l.caps.Runs.String())
	}
	if c.WakeBypass {
		flags = append(flags, "--wake-bypass")
	}
	return flags, err
}

// limits bound what mail may make a session do.
type limits struct {
	from, trusted []api.Handle
	caps          budget.Limits
	// listener is the live listener's name as the holder of a lease.
	listener api.ID
}

// over returns a listener's limits, but for those that the choices replace.
func (c Choices) over(l limits) (_ limits, err error) {
	if len(c.From) > 0 {
		if l.from, err = api.ParseHandles(c.From); err != nil {
			return l, fmt.Errorf("--from: %w", err)
		}
		// To name a peer for a session is to trust it with that session.
		l.trusted = slices.Concat(l.trusted, l.from)
	}
	trusted, err := api.ParseHandles(c.Trust)
	if err != nil {
		return l, fmt.Errorf("--trust: %w", err)
	}
	l.trusted = slices.Concat(l.trusted, trusted)
	if c.MaxRuns != "" {
		if l.caps.Runs, err = config.ParseCaps(c.MaxRuns); err != nil {
			return l, fmt.Errorf("--max-runs: %w", err)
		}
	}
	return l, nil
}

// listenerLimits returns a function that gives the limits of the home's listener: the one that runs,
// else the last that was seen to, since it may only be restarting, else the installed one.
func listenerLimits(home paths.Home) func(context.Context) (limits, error) {
	var seen *limits
	return func(ctx context.Context) (limits, error) {
		status, _ := control.Inspect(ctx, home)
		switch {
		case status == nil:
		case status.Phase == control.Unresponsive:
			if seen == nil {
				return limits{}, errors.New(status.LastError)
			}
		case status.Runtime == string(config.Forward):
			seen = new(limitsOf(config.Agent{}))
		default:
			seen = new(limitsOf(config.Agent{MaxRuns: status.MaxRuns, MaxCostUSD: config.Dollars(status.MaxCostUSD)}))
			seen.from, seen.trusted = status.From, status.Trust
		}
		if seen != nil {
			current := *seen
			if status != nil {
				current.listener = status.Instance
			}
			return current, nil
		}
		saved, err := config.Load(home)
		// The caps of a listener that forwards count deliveries, which cost nothing here.
		if errors.Is(err, fs.ErrNotExist) || saved.Mode == config.Forward {
			return limitsOf(config.Agent{}), nil
		}
		return limitsOf(saved), err
	}
}

func limitsOf(settings config.Agent) limits {
	caps := budget.LimitsOf(settings, presets.ReportsCost(settings.Preset))
	return limits{from: settings.Peers(), trusted: settings.Trusted(), caps: caps}
}
