package cmd

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/cmd/internal/detach"
	"github.com/agentchat-go/agentchat/cmd/internal/hooks"
	"github.com/agentchat-go/agentchat/cmd/internal/open"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/termtext"
	"github.com/agentchat-go/agentchat/presets"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

func (a *app) hooksRunCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "run " + hostChoice(),
		Short: "Answer the hook event on standard input; the host runs this",
		Args:  takes("HOST"),
	}
	choices := choiceFlags(command)
	wait := command.Flags().Bool("wait", false, "wait in the background, and exit 2 when mail should wake the session")
	gateRun := command.Flags().String("gate-run", "",
		"be only the edit gate, for the listener's run with this `id`; presets set it")
	opened := command.Flags().Bool(open.HookFlag, false, "the session was started by agentchat open, which sets this")
	command.RunE = a.inHome(func(command *cobra.Command, home paths.Home, args []string) (err error) {
		// A panic exits 2, which a host takes for an order to block.
		defer func() {
			if fault := recover(); fault != nil {
				err = fmt.Errorf("the hook failed: %s", termtext.Line(fmt.Sprint(fault)))
			}
		}()
		host, err := presets.ParseHost(args[0])
		if err != nil {
			return err
		}
		if _, err := choices.Flags(); err != nil {
			return err
		}
		event, err := host.ReadEvent(a.stdin)
		if err != nil {
			return err
		}
		if *opened && !*wait {
			open.Follow(command.Context(), home, event)
		}
		event.Toolless = event.Toolless && !*opened
		switch {
		case !*opened && open.HasOwnHooks(host, event):
		case *gateRun != "":
			return host.WriteReply(a.stdout, event, hooks.GuardRun(command.Context(), home, *gateRun, event))
		case !*wait:
			return host.WriteReply(a.stdout, event, hooks.Run(command.Context(), home, host, event, *choices))
		case hooks.Wait(command.Context(), home, host, event, *choices):
			a.say("%s", codingagent.WakeLine)
			return exitError{code: 2}
		}
		return nil
	})
	return command
}

func (a *app) companionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "companion", Hidden: true, Args: takes(),
		RunE: a.inHome(func(command *cobra.Command, home paths.Home, _ []string) error {
			return hooks.RunCompanion(untilStopped(command.Context()), home, a.stdin, detach.Ready)
		}),
	}
}
