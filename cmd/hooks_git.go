package cmd

import (
	"cmp"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/internal/gate"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/project"
	"github.com/agentchat-go/agentchat/listener"
)

// orGit gives a hooks command the child "git", which is a host in name only: it shares no flag or file with the others.
func (a *app) orGit(command *cobra.Command, short string, action func(*cobra.Command, paths.Home) error) *cobra.Command {
	child := &cobra.Command{Use: "git", Short: short, Args: takes(), RunE: a.inHome(func(command *cobra.Command, home paths.Home, _ []string) error {
		return action(command, home)
	})}
	command.AddCommand(child)
	return child
}

func (a *app) addGitHooks(add, remove, status, run *cobra.Command) {
	a.orGit(add, "Install the commit guard in this repository", a.addGuard)
	a.orGit(remove, "Remove the commit guard", a.removeGuard)
	var asJSON *bool
	asJSON = jsonFlag(a.orGit(status, "Show whether the commit guard is in force", func(command *cobra.Command, home paths.Home) error {
		hook, err := gate.FindHook()
		if err != nil {
			return err
		}
		report := hook.Status(command.Context(), home)
		if *asJSON {
			return a.printJSON(report)
		}
		return a.print(report.String())
	}))

	guard := a.orGit(run, "Judge what is staged; git's pre-commit hook runs this", a.runGuard)
	fallback := guard.Flags().String("default-home", "", "the agent's `folder` for a commit that comes from no run or session")
	guard.PreRun = func(*cobra.Command, []string) {
		if a.homeFlag == "" && strings.TrimSpace(os.Getenv("AGENTCHAT_HOME")) == "" {
			a.homeFlag = cmp.Or(string(gate.SessionHome()), *fallback)
		}
	}
}

func (a *app) addGuard(command *cobra.Command, home paths.Home) error {
	hook, err := gate.FindHook()
	if err != nil {
		return err
	}
	agent, err := listener.OpenAgent(home)
	if err != nil {
		return err
	}
	chained, err := hook.Add(command.Context(), agent)
	if err != nil {
		return err
	}
	if chained {
		a.say("the hook that was there still runs, before the guard")
	}
	a.say("commits from a plain shell count as %s's", agent.Handle.At())
	return a.printf("added the commit guard as %s, for every worktree", hook.Path)
}

func (a *app) removeGuard(*cobra.Command, paths.Home) error {
	hook, err := gate.FindHook()
	if err != nil {
		return err
	}
	switch removed, err := hook.Remove(); {
	case err != nil:
		return err
	case removed:
		return a.printf("removed the commit guard from %s", hook.Path)
	}
	return a.printf("%s is not the commit guard", hook.Path)
}

func (a *app) runGuard(command *cobra.Command, home paths.Home) error {
	warning, err := gate.Guard(command.Context(), home, project.Session(home), os.Getenv(gate.OverrideVariable))
	if err == nil && warning != "" {
		a.say("agentchat: warning: %s", warning)
	}
	return err
}
