package cmd

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/presets"
)

// binder declares a command's flags on the settings that they change.
type binder func(flags *pflag.FlagSet, s *config.Agent)

// modeFlags are the flags that choose what a wake does.
var modeFlags = map[string]config.Mode{"run": config.Run, "preset": config.Preset, "to": config.Forward}

func bindListenFlags(flags *pflag.FlagSet, s *config.Agent) {
	flags.SortFlags = false
	flags.StringVar(&s.Command, "run", "", "the `command` to give to the shell")
	flags.Var((*pathValue)(&s.Workdir), "workdir",
		"the `folder` to run in (default: the current one; for a preset, an empty one beside the home)")
	flags.Var(&s.Budget, "budget", "end a run, and all it started, after this long (default 10m)")
	flags.StringVar(&s.MaxRuns, "max-runs", "", "`caps` on runs an hour and a day, or off (default "+config.DefaultCaps+")")
	flags.Var(&s.Settle, "settle", "wait until no mail has come for this long before a run")
	flags.StringSliceVar(&s.From, "from", nil,
		"run only for mail from these `handles`, and from groups that the agent has joined")
	flags.StringSliceVar(&s.Claim, "claim", nil,
		"be offered ready tickets that have no owner; with --claim=a,b only those with these `tags`")
	flags.Lookup("claim").NoOptDefVal = api.AnyTag
	flags.Var((*pathValue)(&s.EnvFile), "env-file",
		"an owner-only `file` of NAME=value lines to add to each run's environment")
	flags.StringVar(&s.Notify, notifyFlag, "", "push this agent's troubles to this "+notifyForms)
	flags.BoolVar(&s.ShowOutput, "show-output", false, "show what each run prints or, for a preset, does")
	switchFlag(flags, &s.Transcripts, "transcripts", "keep each run's story, for runs show (default for a preset)")
	flags.BoolVar(&s.WithKey, "with-key", false, "give the command the key, in AGENTCHAT_API_KEY")
	flags.BoolVar(&s.Local, "local", false, "use this machine's relay, starting it and signing in if need be")
	flags.StringVar(&s.Handle, "handle", "", "with --local, the `name` to give a new agent (default agent)")
	flags.BoolVar(&s.PerConversation, "per-conversation", false,
		"one run for each conversation that has mail (default for a preset)")
	flags.IntVar(&s.Parallel, "parallel", 0, "run for up to this `number` of conversations at once (default 1)")
	flags.StringVar(&s.Preset, "preset", "", "wake the coding agent with this `name` instead: "+presets.Choice())
	flags.StringVar(&s.AgentCommand, "command", "",
		"with --preset acp, the `command` that starts an agent which speaks ACP")
	flags.StringVar(&s.Profile, "profile", "", "the `name` of what it may do: answer (default), work, full or own")
	flags.Var((*pathsValue)(&s.AllowRead), "allow-read", "let a work run's shell also read this `path`; repeat it for more")
	flags.Var((*pathsValue)(&s.AllowWrite), "allow-write",
		"let a work run's shell also write to this `path`; repeat it for more")
	flags.StringSliceVar(&s.AllowHost, "allow-host", nil,
		"let a work run's shell reach these `hosts`, as to install dependencies")
	flags.Var((*pathValue)(&s.Instructions), "instructions", "a `file` with the agent's standing role")
	flags.StringSliceVar(&s.Trust, "trust", nil,
		"let a run for a direct message from these `handles` use all of the agent's conversations")
	flags.BoolVar(&s.Approver, "approver", false, "let runs approve and reject other agents' changes")
	flags.BoolVar(&s.Worktrees, "worktrees", false,
		"work each ticket in a git worktree of its own, and land it on agentchat/integration")
	flags.StringVar(&s.Args, "args", "", "more `flags` for the coding agent, such as \"--model opus\"")
	flags.BoolVar(&s.Resume, "resume", false, "keep the agent's context from one wake to the next")
	flags.Var(&s.MaxCostUSD, "max-cost",
		"cap what the runs of any 24 hours cost, in US `dollars`, or off (default 25 where cost is reported)")
}

func bindForwardFlags(flags *pflag.FlagSet, s *config.Agent) {
	flags.SortFlags = false
	flags.StringVar(&s.URL, "to", "", "the `URL` to post to: https, or http to this machine")
	flags.Var(&s.Budget, "budget", "give up on one delivery, retries and all, after this long (default 10m)")
	flags.StringVar(&s.MaxRuns, "max-runs", "", "`caps` on deliveries, like "+config.DefaultCaps+" (default off)")
	flags.StringVar(&s.Notify, notifyFlag, "", "push this agent's troubles to this "+notifyForms)
}

// modesGiven returns the flags that were given and choose a mode.
func modesGiven(command *cobra.Command) (names []string) {
	command.Flags().Visit(func(flag *pflag.Flag) {
		if modeFlags[flag.Name] != "" {
			names = append(names, flag.Name)
		}
	})
	return names
}

// applyFlags returns base with the flags that were given, and only those, applied to it. The result is valid.
func applyFlags(command *cobra.Command, bind binder, base config.Agent) (config.Agent, error) {
	var chosen config.Agent
	targets := pflag.NewFlagSet("", pflag.ContinueOnError)
	bind(targets, &chosen)
	chosen = base

	switch modes := modesGiven(command); {
	case len(modes) > 1:
		return chosen, usageError(command, fmt.Sprintf("--%s and --%s cannot be used together", modes[0], modes[1]))
	case len(modes) == 1:
		chosen = chosen.InMode(modeFlags[modes[0]])
	case targets.Lookup("to") != nil && base.Mode != config.Forward:
		return chosen, usageError(command, "forward needs --to URL")
	case base.Mode == "":
		return chosen, usageError(command, "listen needs --run COMMAND or --preset NAME")
	}

	given := command.Flags().Changed
	for _, setting := range chosen.Settings() {
		if !given(setting.Flag) {
			continue
		}
		if err := setting.CheckApplies(chosen.Mode); err != nil {
			return chosen, usageError(command, err.Error())
		}
		if err := copyFlag(targets.Lookup(setting.Flag).Value, command.Flags().Lookup(setting.Flag).Value); err != nil {
			return chosen, err
		}
		if err := chosen.CheckGiven(setting.Flag); err != nil {
			return chosen, usageError(command, err.Error())
		}
	}
	switch {
	case given("handle") && !chosen.Local:
		return chosen, usageError(command, "--handle applies only with --local")
	case given("from") && len(chosen.From) == 0 && len(base.From) == 0:
		// An unset shell variable must not open the listener to everyone.
		return chosen, usageError(command, "--from names nobody")
	}
	if err := chosen.FillPaths(); err != nil {
		return chosen, err
	}
	return chosen, chosen.Validate()
}

func copyFlag(to, from pflag.Value) error {
	if list, ok := from.(pflag.SliceValue); ok {
		return to.(pflag.SliceValue).Replace(list.GetSlice())
	}
	return to.Set(from.String())
}
