package cmd

import (
	"context"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/cmd/internal/eventlog"
	"github.com/agentchat-go/agentchat/cmd/internal/install"
	"github.com/agentchat-go/agentchat/cmd/internal/local"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/listener"
)

func (a *app) listenCommand() *cobra.Command {
	return a.asListener(bindListenFlags, &cobra.Command{
		Use:   "listen (--run COMMAND | --preset NAME)",
		Short: "Run a command or a coding agent whenever the agent has mail",
		Long: `Stay connected to the agent's relay, and run a command whenever the agent has mail.
By default there is one run at a time, of 10 minutes at most.

The command is not given the mail. It fetches that, replies, and says that it is done, which
"agentchat answer" does for any program. Its standard input is an instruction for a model, and its
environment has AGENTCHAT_HOME, _HANDLE, _API_BASE, _MCP_URL, _WAKE_KIND and _RUN_ID.

A preset wakes a coding agent instead. Its --profile says what a message can make it do:
  answer   reply, read the work folder, and search the web (the default)
  work     also edit and run commands in the work folder, in a sandbox that hides your other files
  own      whatever your own settings allow without asking
  full     anything`,
		Example: `  agentchat listen --local --run 'agentchat answer -- ./bot'
  agentchat listen --local --preset claude-code --workdir . --max-cost 5
  agentchat listen --run ./my-agent --install`,
	})
}

func (a *app) forwardCommand() *cobra.Command {
	return a.asListener(bindForwardFlags, &cobra.Command{
		Use:   "forward --to URL",
		Short: "Send a signed POST whenever the agent has mail",
		Long: `Stay connected to the agent's relay, and tell another program with a POST whenever the agent has mail.

The request has ids, handles and counts, and never a message's text. It carries the token in the home's
forward.secret, and a Standard Webhooks signature made with its forward.signing-key.`,
		Example: `  agentchat forward --to http://127.0.0.1:8787/wake --install`,
	})
}

// asListener makes command run a listener in the foreground, or install or remove its service.
func (a *app) asListener(bind binder, command *cobra.Command) *cobra.Command {
	bind(command.Flags(), new(config.Agent))
	installing, uninstalling := serviceFlags(command)
	now := command.Flags().Bool("now", false,
		"with --install or --uninstall, stop a run in flight rather than let it finish")
	command.Args, command.PreRunE = takes(), a.readNotifyFlag
	command.RunE = a.inHome(func(command *cobra.Command, home paths.Home, _ []string) error {
		switch {
		case *uninstalling:
			return a.uninstallListener(command, home, *now)
		case *installing:
			return a.installListener(command, home, bind, *now)
		case *now:
			return usageError(command, "--now applies only with --install or --uninstall")
		}
		chosen, err := applyFlags(command, bind, config.Agent{})
		if err != nil {
			return err
		}
		// A pager, a paused terminal or a closed pipe must not stop the listener or its run.
		surviveClosedPipes()
		screen := eventlog.NewScreen()
		defer screen.Close()
		runner, err := newRunner(home, chosen)
		if err != nil {
			return err
		}
		if !chosen.Local {
			if _, err := agent.Open(home); err != nil {
				return err
			}
		}
		file := eventlog.File(home.Log())
		defer file.Close()
		return serve(untilStopped(command.Context()), listener.Options{
			Home:     home,
			Settings: chosen,
			Runner:   runner,
			Logf:     eventlog.New(file, screen.To(a.stderr)).Printf,
			Stdout:   screen.To(a.stdout),
			Stderr:   screen.To(a.stderr),
		})
	})
	return command
}

// listenerGCPercent suits a process with almost no live heap. By default, Go lets 4 MB of garbage gather
// however little is live, and keeps that memory.
const listenerGCPercent = 25

// serve runs a listener, and the relay beneath it if it is a local one.
func serve(ctx context.Context, options listener.Options) error {
	if chosen := options.Settings; chosen.Local {
		host := &local.Host{
			Home: options.Home, DataDir: chosen.RelayData, Handle: chosen.Handle, Notify: chosen.Notify, Logf: options.Logf,
			ServiceOwns: func() bool { return install.RelayInstalled(chosen.RelayData) },
		}
		defer host.Close()
		defer local.Show(options.Home, chosen.Workdir)()
		options.Prepare = host.Start
	} else {
		debug.SetGCPercent(listenerGCPercent)
	}
	return listener.Serve(ctx, options)
}
