package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/githook"
	"github.com/agentchat-go/agentchat/cmd/internal/local"
	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/project"
)

// addGitChild gives a hooks command the child "git", which is a host in name only: it shares no flag or file
// with the others.
func (a *app) addGitChild(parent *cobra.Command, short string, action homeAction) *cobra.Command {
	child := &cobra.Command{Use: "git", Short: short, Args: takes(), RunE: a.inHome(action)}
	parent.AddCommand(child)
	return child
}

func (a *app) addGitHooks(add, remove, status, run *cobra.Command) {
	a.addGitChild(add, "Install the commit guard in this repository", a.addGuard)
	a.addGitChild(remove, "Remove the commit guard", a.removeGuard)
	var asJSON *bool
	show := func(command *cobra.Command, home paths.Home, _ []string) error {
		repository, err := githook.Find()
		if err != nil {
			return err
		}
		report, err := repository.Status(command.Context(), home)
		if err != nil {
			return err
		}
		if *asJSON {
			return a.printJSON(report)
		}
		return a.print(report.String())
	}
	asJSON = jsonFlag(a.addGitChild(status, "Show whether the commit guard is in force", show))

	guard := a.addGitChild(run, "Judge what is staged; git runs this before a commit", a.runGuard)
	guard.Use, guard.Args = "git [MESSAGE-FILE]", cobra.MaximumNArgs(1)
	fallback := guard.Flags().String("default-home", "",
		"the agent's `folder` for a commit that comes from no run or session")
	guard.PreRun = func(*cobra.Command, []string) {
		if !a.homeGiven() {
			a.homeFlag = cmp.Or(string(githook.SessionHome()), *fallback)
		}
	}
}

func (a *app) addGuard(command *cobra.Command, home paths.Home, _ []string) error {
	repository, err := githook.Find()
	if err != nil {
		return err
	}
	agent, err := agent.Open(home)
	if data, _ := paths.RelayData(""); errors.Is(err, credentials.ErrSignedOut) && !a.homeGiven() && local.HasRelay(data) {
		return fmt.Errorf("the guard must know whose commits those from a plain shell are; if they are yours, run `%s`",
			paths.Command("--as", api.OwnerHandle, "hooks", "add", "git"))
	}
	if err != nil {
		return err
	}
	if err := repository.Add(command.Context(), agent); err != nil {
		return err
	}
	status, err := repository.Status(command.Context(), home)
	if err != nil {
		return err
	}
	if !status.InForce {
		return errors.New(status.String())
	}
	a.say("commits from a plain shell count as %s's", agent.Handle.At())
	return a.printf("added the commit guard to %s", status.Path)
}

func (a *app) removeGuard(command *cobra.Command, _ paths.Home, _ []string) error {
	repository, err := githook.Find()
	if err != nil {
		return err
	}
	switch removed, err := repository.Remove(command.Context()); {
	case err != nil:
		return err
	case removed:
		return a.print("removed the commit guard")
	}
	return a.print("the commit guard was not added to this repository")
}

func (a *app) runGuard(command *cobra.Command, home paths.Home, args []string) error {
	if githook.IsAutomaticMerge(args) {
		return nil
	}
	warning, err := githook.Guard(command.Context(), home, project.Session(home), os.Getenv(githook.OverrideVariable))
	if err == nil && warning != "" {
		a.say("agentchat: warning: %s", warning)
	}
	// Git sets GIT_EDITOR to ":" unless the message was typed in an editor, and so exists nowhere else.
	if err != nil && len(args) > 0 && os.Getenv("GIT_EDITOR") != ":" {
		return fmt.Errorf("%w; until the next commit, your message is in %s", err, args[0])
	}
	return err
}
