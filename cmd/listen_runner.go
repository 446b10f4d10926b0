package cmd

import (
	"context"

	"github.com/agentchat-go/agentchat/forward"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/listener/run"
	"github.com/agentchat-go/agentchat/listener/shell"
	"github.com/agentchat-go/agentchat/presets"
)

// newRunner returns the runner that valid settings choose.
func newRunner(home paths.Home, settings config.Agent) (run.Runner, error) {
	switch settings.Mode {
	case config.Preset:
		return presets.New(home, settings)
	case config.Forward:
		return forward.New(home, settings)
	}
	return shell.New(settings), nil
}

func preflight(ctx context.Context, home paths.Home, settings config.Agent) (run.Advice, error) {
	runner, err := newRunner(home, settings)
	if err != nil {
		return run.Advice{}, err
	}
	return runner.Preflight(ctx)
}
