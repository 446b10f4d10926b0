// Package githook is the commit guard: what it does before a commit, how it is installed, and whether it is in force.
//
// Hook files belong to the user and to hook managers, so the guard's command is kept in the repository's config.
// Git 2.54 and later run it from there, whatever happens to the files. For an older git, one line in a hook calls it.
package githook

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/checkout"
	"github.com/agentchat-go/agentchat/internal/hostsession"
	"github.com/agentchat-go/agentchat/internal/keyfolders"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/project"
	"github.com/agentchat-go/agentchat/internal/safefile"
)

// event is the hook that the guard runs in. It follows pre-commit, so the guard sees what a formatter
// has staged, and spends no approval on a change that a linter refuses. --no-verify skips both.
const event = "commit-msg"

// The guard's keys in the repository's config.
const (
	hookName   = "agentchat"
	commandKey = "hook." + hookName + ".command"
	eventKey   = "hook." + hookName + ".event"
	// scriptKey holds the shell code that Line runs.
	scriptKey = "agentchat.guard"
)

// unlessConfigured keeps Line from running the guard a second time under a git that has run it from the config.
const unlessConfigured = "git hook list " + event + " 2>/dev/null | grep -qx " + hookName + " || "

// Repository is the git repository that the guard is for.
type Repository struct{ git project.Git }

// Find returns the repository around the working directory.
func Find() (Repository, error) {
	c, err := checkout.Find(".")
	if err != nil {
		return Repository{}, fmt.Errorf("%w; run this in the project's checkout", err)
	}
	return Repository{project.Plain(c)}, nil
}

// ownHooks is the folder of hooks that only this repository uses, and that git does not track.
func (r Repository) ownHooks() string { return filepath.Join(r.git.CommonDir, "hooks") }

// Add installs the guard. Status tells whether that was enough to put it in force.
func (r Repository) Add(ctx context.Context, agent agent.Agent) error {
	if r.git.Project == "" {
		return project.Missing(ctx, agent.Client, agent.Home)
	}
	described, err := agent.Project(r.git.Project).Get(ctx)
	if err != nil {
		return agent.Explain(err)
	}
	self, err := paths.Program()
	if err != nil {
		return err
	}
	if err := remember(r.git.Checkout, described.Protected); err != nil {
		return err
	}
	command := shellWord(self) + " hooks run git --default-home " + shellWord(string(agent.Home))
	// The event comes last, because git refuses to commit while a hook has an event and no command.
	for _, setting := range [][2]string{
		{scriptKey, unlessConfigured + command + ` "$@"`}, {commandKey, command}, {eventKey, event},
	} {
		if _, err := r.git.Run(ctx, "config", "--local", "--replace-all", setting[0], setting[1]); err != nil {
			return err
		}
	}
	if err := r.placeLine(ctx); err != nil {
		return err
	}
	// Last, so that a crash leaves no commit unguarded.
	_, err = r.removeFormat1()
	return err
}

// shellWord quotes for sh, which git runs hooks with on Windows too.
func shellWord(path string) string {
	return "'" + strings.ReplaceAll(filepath.ToSlash(path), "'", `'\''`) + "'"
}

// Remove undoes Add, and reports whether there was anything to undo.
func (r Repository) Remove(ctx context.Context) (removed bool, err error) {
	for _, key := range []string{eventKey, commandKey, scriptKey} {
		value, err := r.setting(ctx, key)
		if err == nil && value != "" {
			removed = true
			_, err = r.git.Run(ctx, "config", "--local", "--unset-all", key)
		}
		if err != nil {
			return false, err
		}
	}
	hadFormat1, err := r.removeFormat1()
	if err != nil {
		return false, err
	}
	if err := r.removeLines(""); err != nil {
		return false, err
	}
	return removed || hadFormat1, safefile.Remove(memoPath(r.git.Checkout))
}

func (r Repository) setting(ctx context.Context, key string) (string, error) {
	return r.git.Lookup(ctx, "config", "--local", "--get", key)
}

// IsAutomaticMerge reports whether the hook's arguments are those of a merge that git completes by itself.
func IsAutomaticMerge(args []string) bool {
	return len(args) > 0 && filepath.Base(args[0]) == "MERGE_MSG"
}

// SessionHome returns the home whose open session this process was started from, or "".
// One hook serves every agent that shares a repository.
func SessionHome() paths.Home {
	for _, folder := range keyfolders.List() {
		if hostsession.OfShell(paths.Home(folder)) != "" {
			return paths.Home(folder)
		}
	}
	return ""
}
