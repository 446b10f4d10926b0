package cmd

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/githook"
	"github.com/agentchat-go/agentchat/cmd/internal/install"
	"github.com/agentchat-go/agentchat/cmd/internal/local"
	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/keyfolders"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/project"
	"github.com/agentchat-go/agentchat/internal/rundir"
)

// A commandAction is a command's RunE. A homeAction is one that is also given the home to act in.
type (
	commandAction = func(command *cobra.Command, args []string) error
	homeAction    = func(command *cobra.Command, home paths.Home, args []string) error
)

// inHome adapts the action of a command that works on the chosen home. With none given and
// none signed in, that is the home of @owner on this machine's relay.
func (a *app) inHome(action homeAction) commandAction {
	return a.choosingHome(action, func(usual paths.Home, _ string) bool { return !inUse(usual) })
}

// asPerson is inHome for what a person says to agents. It also takes @owner if the default home is
// an agent of this machine's relay.
func (a *app) asPerson(action homeAction) commandAction {
	return a.choosingHome(action, func(usual paths.Home, data string) bool {
		return !inUse(usual) || local.OnRelay(usual, data)
	})
}

// inUse reports whether a home is signed in, or waits for the code that will sign it in.
func inUse(home paths.Home) bool {
	pending, _ := credentials.LoadPending(home)
	return pending != nil || local.SignedIn(home)
}

func (a *app) choosingHome(action homeAction, ownerInstead func(usual paths.Home, data string) bool) commandAction {
	return func(command *cobra.Command, args []string) error {
		home, err := a.givenHome(command)
		if err != nil {
			return err
		}
		data, _ := paths.RelayData("")
		if a.mayBeOwner(command) && ownerInstead(home, data) && atKeyboard() && local.HasRelay(data) {
			if home, err = local.Owner(command.Context(), data); err != nil {
				return err
			}
		}
		// The person may have a listener too, whose runs are the person's own.
		if inRun() && rundir.InheritedIn(home).ID == "" && local.IsOwner(home) {
			return notInRun("act as @owner")
		}
		keyfolders.Add(string(home))
		return offerNamedAgent(home, action(command, home, args))
	}
}

// offerNamedAgent adds a remedy to the error of a signed-out home, if the machine has an agent that --as could choose.
func offerNamedAgent(home paths.Home, err error) error {
	if !errors.Is(err, credentials.ErrSignedOut) || home.Name() != "" {
		return err
	}
	for _, named := range paths.NamedHomes() {
		if local.SignedIn(named) {
			return fmt.Errorf("%w; or choose one of this machine's agents, as with --as %s", err, named.Name())
		}
	}
	return err
}

// homeGiven reports whether the command line or the environment names a home.
func (a *app) homeGiven() bool {
	return a.homeFlag != "" || a.asFlag != "" || strings.TrimSpace(os.Getenv("AGENTCHAT_HOME")) != ""
}

// givenHome returns the home that is named, or else the default one.
func (a *app) givenHome(command *cobra.Command) (paths.Home, error) {
	if !command.Flags().Changed("as") {
		return paths.ResolveHome(a.homeFlag)
	}
	if a.homeFlag != "" {
		return "", usageError(command, "--as and --home cannot be used together")
	}
	handle, err := api.ParseHandle(a.asFlag)
	if err != nil {
		return "", fmt.Errorf("--as: %w", err)
	}
	signsIn := slices.Contains([]string{"login", "register", "recover"}, family(command))
	if handle == api.OwnerHandle && !signsIn {
		data, err := paths.RelayData("")
		if err != nil {
			return "", err
		}
		return local.Owner(command.Context(), data)
	}
	if home, found := local.HomeOf(handle); found {
		return home, nil
	}
	home, err := paths.NamedHome(string(handle))
	if _, missing := os.Stat(string(home)); err == nil && missing != nil && !signsIn && !command.Flags().Changed("local") {
		return "", fmt.Errorf("this machine has no agent named %s; make one with `%s`, or sign one in with `%s`",
			handle, paths.Command("relay", "add-agent", string(handle), "--named"), home.Command("login"))
	}
	return home, err
}

// mayBeOwner reports whether the command could take @owner's home unasked. What serves an agent or signs one in never does.
func (a *app) mayBeOwner(command *cobra.Command) bool {
	forAgents := []string{
		"listen", "forward", "answer", "mcp", "hooks", "open", "login", "logout",
		"register", "recover", install.ServiceCommand,
	}
	return !a.homeGiven() && !slices.Contains(forAgents, family(command))
}

// atKeyboard is false inside a run or an open session, and where the environment has some agent's key.
func atKeyboard() bool {
	for _, variable := range []string{rundir.IDVariable, project.SessionVariable, credentials.KeyVariable} {
		if os.Getenv(variable) != "" {
			return false
		}
	}
	return githook.SessionHome() == ""
}

func inRun() bool { return os.Getenv(rundir.IDVariable) != "" }

// notInRun refuses, inside a run, what only the person may do. It stops a model that follows a hint or a peer's advice.
// It is no defence against a command that has the user's files, and so their keys.
func notInRun(action string) error {
	if inRun() {
		return fmt.Errorf("a run cannot %s; ask its owner to", action)
	}
	return nil
}

// family returns the name of the top-level command that this one is, or is under.
func family(command *cobra.Command) string {
	for command.HasParent() && command.Parent().HasParent() {
		command = command.Parent()
	}
	return command.Name()
}
