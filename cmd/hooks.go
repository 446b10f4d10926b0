package cmd

import (
	"cmp"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/cmd/internal/hooks"
	"github.com/agentchat-go/agentchat/cmd/internal/hooks/setup"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/presets"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

func (a *app) hooksCommand() *cobra.Command {
	add, remove, status, run := a.hooksAddCommand(), a.hooksRemoveCommand(), a.hooksStatusCommand(), a.hooksRunCommand()
	a.addGitHooks(add, remove, status, run)
	command := parent("hooks", "Let open sessions hear of their mail, and guard edits and commits",
		add, remove, status, run, a.companionCommand())
	command.Example = `  agentchat hooks add claude-code
  agentchat hooks add codex --scope user --from @ada,@bob
  agentchat hooks add cursor
  agentchat hooks add git`
	return command
}

func hostChoice() string { return strings.Join(presets.HostNames(), "|") }

// programChoice also has the editors, which run no hooks.
func programChoice() string { return strings.Join(setup.Names(), "|") }

type scopeFlag codingagent.Scope

func (s *scopeFlag) Set(text string) error {
	scope := codingagent.Scope(strings.ToLower(strings.TrimSpace(text)))
	if scope != codingagent.Project && scope != codingagent.User {
		return errors.New("use project or user")
	}
	*s = scopeFlag(scope)
	return nil
}

func (s *scopeFlag) String() string { return string(*s) }

func (*scopeFlag) Type() string { return "scope" }

func choiceFlags(command *cobra.Command) *hooks.Choices {
	var choices hooks.Choices
	flags := command.Flags()
	flags.StringSliceVar(&choices.From, "from", nil,
		"hear only of these `handles` and of joined groups (default: as the home's listener)")
	flags.StringSliceVar(&choices.Trust, "trust", nil,
		"let mail from these `handles` reach a session, beside teammates' and that of the listener's --trust")
	flags.StringVar(&choices.MaxRuns, "max-runs", "",
		"`caps` on wakes, prolonged turns and runs together (default: as the home's listener)")
	flags.BoolVar(&choices.WakeBypass, "wake-bypass", false,
		"let mail wake a session even when its permissions are bypassed")
	command.PreRunE = func(command *cobra.Command, _ []string) error {
		// An unset shell variable must not open the session to more peers than were meant.
		if flags.Changed("from") && len(choices.From) == 0 {
			return usageError(command, "--from names nobody")
		}
		return nil
	}
	return &choices
}

// onTarget adapts the action of a command that changes a host's settings.
func (a *app) onTarget(command *cobra.Command, action func(setup.Target, paths.Home) error) *cobra.Command {
	var scope codingagent.Scope
	command.Flags().Var((*scopeFlag)(&scope), "scope",
		"project for this checkout (default), or user for all of your sessions")
	command.Args, command.ValidArgs = takes("HOST"), setup.Names()
	command.RunE = a.inHome(func(_ *cobra.Command, home paths.Home, args []string) error {
		program, err := setup.Parse(args[0])
		if err != nil {
			return err
		}
		target, err := setup.Find(program, cmp.Or(scope, setup.Scopes(program)[0]))
		if err != nil {
			return err
		}
		return action(target, home)
	})
	return command
}

func (a *app) hooksAddCommand() *cobra.Command {
	command := &cobra.Command{Use: "add " + programChoice(), Short: "Install the hooks, and register the agent's tools"}
	choices := choiceFlags(command)
	return a.onTarget(command, func(target setup.Target, home paths.Home) error {
		result, err := target.Add(home, *choices)
		if err != nil {
			return err
		}
		done := "added to " + strings.Join(result.Written, " and ")
		if len(result.Written) == 0 {
			done = "the hooks are in " + target.HooksFile + " already"
		}
		if err := a.printf("%s", done); err != nil {
			return err
		}
		if len(result.Cleared) > 0 {
			a.say("removed the earlier entries from %s", strings.Join(result.Cleared, " and "))
		}
		if result.TheirServer {
			a.say("%s has a server named agentchat already, which was left as it is", target.ServersFile)
		}
		status := target.Status()
		if status.Problem != "" {
			a.say("warning: %s", status.Problem)
		} else if status.Pending != "" {
			a.say("%s", status.Pending)
		}
		if agent, err := agent.Load(home); err != nil {
			a.say("warning: %v", offerNamedAgent(home, err))
		} else if target.IsEditor() {
			a.say("its sessions look for the mail of %s only as the rules say, and no listener waits for them",
				agent.Handle.At())
		} else if !result.TheirServer && status.Problem == "" {
			a.say("new sessions are %s, and may read, answer and lock without asking", agent.Handle.At())
			if len(choices.Trust)+len(choices.From) == 0 {
				a.say("only teammates, the owner and the listener's trusted peers wake them; " +
					"on the hosted service, name peers with --trust @a,@b")
			}
		}
		if result.Advice != "" {
			for line := range strings.SplitSeq(result.Advice, "\n") {
				a.say("%s", line)
			}
		}
		return nil
	})
}

func (a *app) hooksRemoveCommand() *cobra.Command {
	command := &cobra.Command{Use: "remove " + programChoice(), Short: "Undo hooks add"}
	return a.onTarget(command, func(target setup.Target, _ paths.Home) error {
		result, err := target.Remove()
		switch {
		case err != nil:
			return err
		case len(result.Cleared) == 0:
			return a.printf("%s has no hooks of ours (scope %s)", target.HooksFile, target.Scope)
		}
		return a.printf("removed from %s", strings.Join(result.Cleared, " and "))
	})
}

func (a *app) hooksStatusCommand() *cobra.Command {
	var scope codingagent.Scope
	command := &cobra.Command{
		Use:   "status [" + programChoice() + "]",
		Short: "Show where hooks are installed, and which open session serves the mail",
		Args:  takesUpTo("HOST"),
	}
	command.Flags().Var((*scopeFlag)(&scope), "scope", "show only project or user")
	asJSON := jsonFlag(command)
	command.RunE = a.inHome(func(command *cobra.Command, home paths.Home, args []string) (err error) {
		var host setup.Program
		if len(args) > 0 {
			if host, err = setup.Parse(args[0]); err != nil {
				return err
			}
		}
		report, err := setup.Inspect(command.Context(), home, host, scope)
		if err != nil {
			return err
		}
		if *asJSON {
			return a.printJSON(report)
		}
		return a.print(report.String())
	})
	return command
}

// installPointerCommand answers those who follow old instructions for the Node CLI, whatever arguments they give.
func (a *app) installPointerCommand() *cobra.Command {
	return &cobra.Command{
		Use: "install", Hidden: true, DisableFlagParsing: true,
		RunE: func(*cobra.Command, []string) error {
			return a.printf(`Nothing was installed. Choose what you need:
  %s
  %s
      an open session hears of its mail
  %s
      a closed agent is started for it, from login on`,
				paths.Command("hooks", "add", "claude-code"), paths.Command("hooks", "add", "codex"),
				paths.Command("listen", "--preset", "claude-code", "--install"))
		},
	}
}
