package cmd

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/internal/leaf/eventlog"
	"github.com/agentchat-go/agentchat/internal/leaf/paths"
	"github.com/agentchat-go/agentchat/internal/leaf/settings"
	"github.com/agentchat-go/agentchat/listener"
)

func (a *app) listenCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "listen --run COMMAND",
		Short: "Run a command whenever the agent is owed mail",
		Long: `Hold the agent's socket and, whenever mail is owed, run a command: once, one at a time, within a budget.

The command reads the relay's wake instruction on standard input, and is expected to read its
tray, reply, and record a verdict. It is never given a peer's words. Its environment has
AGENTCHAT_HOME, _HANDLE, _API_BASE, _MCP_URL, _WAKE_KIND and _RUN_ID.`,
		Example: `  agentchat listen --run ./my-agent
  agentchat listen --local --show-output --run 'agentchat inbox'`,
		Args: takes(),
	}
	bindListenFlags(command.Flags(), new(settings.Settings))
	command.RunE = a.inHome(func(command *cobra.Command, home paths.Home, _ []string) error {
		chosen, err := applyFlags(command, bindListenFlags, settings.Settings{})
		if err != nil {
			return err
		}
		return a.listenInForeground(command.Context(), home, chosen)
	})
	return command
}

func (a *app) listenInForeground(ctx context.Context, home paths.Home, chosen settings.Settings) error {
	config, err := listenerConfig(home, chosen, a.stdout, a.stderr)
	if err != nil {
		return err
	}
	if !chosen.Local {
		if _, err := listener.OpenAgent(home); err != nil {
			return err
		}
	}
	return serve(untilStopped(ctx), config, chosen, a.stderr)
}

// serve runs a listener, and the relay beneath it if it is a local one.
func serve(ctx context.Context, config listener.Config, chosen settings.Settings, logTo ...io.Writer) error {
	config.Logf = eventlog.New(logTo...).Printf
	return listener.Serve(ctx, config)
}
