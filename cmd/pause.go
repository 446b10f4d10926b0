package cmd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/local"
	"github.com/agentchat-go/agentchat/cmd/internal/projectcli"
	"github.com/agentchat-go/agentchat/cmd/internal/steer"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/words"
)

func (a *app) pauseCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "pause [AGENT]",
		Short: "Start no more runs; mail waits",
		Long: `Start no more runs until "agentchat resume". A run in flight finishes, mail waits, and a restart changes nothing.

With an AGENT, our relay passes this on to that agent's listener, on any machine.`,
		Example: `  agentchat pause --for 2h
  agentchat pause --all --now
  agentchat pause @ada`,
	}
	var length projectcli.Seconds
	command.Flags().Var(&length, "for", "resume after this long, such as 30m, 2h or 3d")
	now := command.Flags().Bool("now", false, "also stop the runs in flight; they run again when the pause ends")
	return a.pausing(command, func() api.Order {
		order := api.Order{Action: api.OrderPause, Now: *now}
		if length > 0 {
			order.Until.Time = time.Now().Add(time.Duration(length) * time.Second)
		}
		return order
	})
}

func (a *app) resumeCommand() *cobra.Command {
	command := &cobra.Command{Use: "resume [AGENT]", Short: "End a pause, and run for the mail that has waited"}
	command.PreRunE = func(*cobra.Command, []string) error { return notInRun("end a pause") }
	return a.pausing(command, func() api.Order { return api.Order{Action: api.OrderResume} })
}

// pausing makes command give an order: to the agent that it names, to all of this machine's, or to the home's.
func (a *app) pausing(command *cobra.Command, order func() api.Order) *cobra.Command {
	all := command.Flags().Bool("all", false, "do so for every agent of this machine")
	asJSON := jsonFlag(command)
	command.Args = takesUpTo("AGENT")
	pauseHome := func(command *cobra.Command, home paths.Home, _ []string) error {
		if local.IsOwner(home) {
			return usageError(command, "name an AGENT, or give --all")
		}
		result, err := steer.Pause(command.Context(), home, order())
		if err != nil {
			return err
		}
		return a.report(*asJSON, result, a.describePause(result), true)
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		switch {
		case *all && len(args) > 0:
			return usageError(command, "give an AGENT or --all, not both")
		case *all: // it chooses no home, since the person's may need a relay that is down
			return a.pauseAll(command.Context(), order(), *asJSON)
		case len(args) == 0:
			return a.inHome(pauseHome)(command, args)
		}
		if home, isHere := a.homeHere(args[0]); isHere {
			return pauseHome(command, home, args)
		}
		return a.orderFor(command, args[0], order(), *asJSON)
	}
	return command
}

func (a *app) pauseAll(ctx context.Context, order api.Order, asJSON bool) error {
	homes := agentHomes()
	if len(homes) == 0 {
		return errors.New("no agent has a home on this machine")
	}
	results, err := steer.PauseAll(ctx, homes, order)
	var lines []string
	for _, result := range results {
		lines = append(lines, a.describePause(result))
	}
	return errors.Join(a.report(asJSON, results, strings.Join(lines, "\n"), true), err)
}

// agentHomes lists the homes of this machine's agents.
func agentHomes() []paths.Home { return slices.DeleteFunc(steer.Homes(), local.IsOwner) }

func (a *app) describePause(result steer.Result) string {
	if result.RelayError != "" {
		a.say("warning: this holds only on this machine, since the relay of %s was not told: %s",
			result.Agent.At(), result.RelayError)
	}
	line := describeOrder(result.Order)
	if result.Action == api.OrderPause && result.InFlight > 0 {
		line += fmt.Sprintf("; %s in flight will finish", words.Count(result.InFlight, "run"))
	}
	return line
}
