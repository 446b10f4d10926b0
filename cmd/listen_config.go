package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/forward"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/settings"
	"github.com/agentchat-go/agentchat/listener"
	"github.com/agentchat-go/agentchat/presets"
)

// listenerConfig turns settings into a listener's configuration. The writers are where --show-output goes.
func listenerConfig(home paths.Home, s settings.Settings, stdout, stderr io.Writer) (listener.Config, error) {
	config := listener.Config{
		Home: home, Budget: cmp.Or(s.Budget.Duration(), settings.DefaultBudget), Settle: s.Settle.Duration(),
		MaxCostUSD: s.MaxCostUSD, PerConversation: s.PerConversation,
	}
	var err error
	if config.Caps, err = listener.ParseCaps(s.Caps()); err != nil {
		return config, fmt.Errorf("--max-runs: %w", err)
	}
	for _, peer := range s.From {
		handle, err := api.ParseHandle(peer)
		if err != nil {
			return config, fmt.Errorf("--from: %w", err)
		}
		config.From = append(config.From, handle)
	}

	process := listener.Process{Workdir: s.Workdir, WithKey: s.WithKey, EnvFile: s.EnvFile}
	if s.ShowOutput {
		process.Stdout, process.Stderr = stdout, stderr
	}
	switch s.Mode {
	case settings.Run:
		if strings.TrimSpace(s.Command) == "" {
			return config, errors.New("--run is blank; give it the command to run")
		}
		config.Runner = listener.Shell{Command: s.Command, Process: process}
	case settings.Preset:
		if config.Runner, err = presets.New(home, s, process); err != nil {
			return config, err
		}
	case settings.Forward:
		if config.Runner, err = forward.New(home, s.URL); err != nil {
			return config, fmt.Errorf("--to: %w", err)
		}
	default:
		return config, fmt.Errorf("%.40q is not a mode", s.Mode)
	}
	return config, nil
}

func preflight(ctx context.Context, home paths.Home, chosen settings.Settings) (listener.Advice, error) {
	config, err := listenerConfig(home, chosen, io.Discard, io.Discard)
	if err != nil {
		return listener.Advice{}, err
	}
	return config.Runner.Preflight(ctx)
}
