package githook

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/shlex"

	"github.com/agentchat-go/agentchat/internal/paths"
)

// Status says whether the guard is in force.
type Status struct {
	Path      string `json:"path"` // the file through which git runs the guard, or would
	Installed bool   `json:"installed"`
	InForce   bool   `json:"in_force"`          // the git on PATH has it judge a commit in this working tree
	Problem   string `json:"problem,omitempty"` // why an installed guard is not in force, and the remedy
}

func (s Status) String() string {
	switch {
	case !s.Installed:
		return "the commit guard is not installed"
	case !s.InForce:
		return "the commit guard is installed, but not in force: " + s.Problem
	}
	return "the commit guard is installed and in force, through " + s.Path
}

// Status inspects the guard. It runs no hook, since a hook may change the working tree.
func (r Repository) Status(ctx context.Context, home paths.Home) (Status, error) {
	hooks, err := r.findHooks(ctx)
	if err != nil {
		return Status{}, err
	}
	command, err := r.setting(ctx, commandKey)
	if err != nil {
		return Status{}, err
	}
	var caller string
	switch {
	case command == "":
	case r.runsFromConfig(ctx):
		caller = filepath.Join(r.git.CommonDir, "config")
	default:
		caller = hooks.scriptWith(scriptKey)
	}
	// A script may also run the guard by name, as one of format 1 does.
	caller = cmp.Or(caller, hooks.scriptWith(" hooks run git"))
	format1 := r.findFormat1()
	if command == "" && len(format1) > 0 {
		command = format1Command(format1[0])
	}
	status := Status{Path: hooks.ownScript(event), Installed: command != "" || caller != ""}
	if caller != "" {
		status.Path = caller
	}
	addAgain := fmt.Sprintf("run `%s` again", home.Command("hooks", "add", "git"))
	switch {
	case !status.Installed:
	case r.git.Project == "":
		status.Problem = fmt.Sprintf("the checkout is bound to no project, so every commit passes; run `%s`",
			home.Command("project", "use", "NAME"))
	case len(format1) > 0 && (caller != format1[0] || filepath.Base(caller) != format1Hook):
		status.Problem = "another tool has moved its hook or switched it off; " + addAgain
	case caller == "":
		status.Problem = hooks.remedy(addAgain)
	case programIsGone(command):
		status.Problem = "the program that it runs is gone, so every commit fails; " + addAgain
	default:
		status.InForce = true
	}
	return status, nil
}

// runsFromConfig asks git, which fails if it is too old to take hooks from its config.
func (r Repository) runsFromConfig(ctx context.Context) bool {
	names, _ := r.git.Run(ctx, "hook", "list", event)
	return slices.Contains(strings.Split(names, "\n"), hookName)
}

func programIsGone(command string) bool {
	words, _ := shlex.Split(command)
	if len(words) == 0 {
		return false
	}
	_, err := exec.LookPath(words[0])
	return err != nil
}

// remedy says why no hook calls the guard, and how to make one.
func (h hookFolder) remedy(addAgain string) string {
	const newGit = "git 2.54 or later"
	for _, name := range vetoingHooks {
		if _, _, fits := withLine(h.ownScript(name)); h.own && fits {
			return fmt.Sprintf("its line in %s is gone or switched off; %s, or use %s", h.dir, addAgain, newGit)
		}
	}
	return fmt.Sprintf("the hooks in %s are not ours to change; use %s, or make `%s` the first command of %s",
		h.dir, newGit, Line, h.ownScript(event))
}
