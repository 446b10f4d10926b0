package presets

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/rundir"
	"github.com/agentchat-go/agentchat/listener/run"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// newLaunch looks at the machine afresh, since homes appear and programs are upgraded while a listener runs.
func (r *Runner) newLaunch(scratch string) (*codingagent.Launch, error) {
	l := &codingagent.Launch{Home: r.home, Profile: r.profile, Args: r.args, Scratch: scratch, Persist: r.settings.Resume}
	if r.settings.Workdir == defaultWorkdir(r.home) {
		if err := os.MkdirAll(r.settings.Workdir, 0o700); err != nil {
			return nil, fmt.Errorf("cannot make the work folder: %w; name another with --workdir", err)
		}
	}
	env, err := run.Environ(r.settings)
	if err != nil {
		return nil, err
	}
	l.Env = env
	l.Workdir = paths.Real(r.settings.Workdir)
	l.User.Env = env
	l.View.Write = []string{l.Workdir}
	if r.profile.Confined() {
		l.Secrets = r.secrets(l)
		if err := cmp.Or(checkLayout(l), r.checkGitConfig(l)); err != nil {
			return nil, err
		}
	}
	if r.profile == codingagent.Work {
		if err := r.addView(l); err != nil {
			return nil, err
		}
		// The coding agent starts git and its own sandbox from PATH, outside that sandbox.
		l.Setenv("PATH", l.View.SafePath(env))
	}
	// A link on PATH outlasts an upgrade in the middle of the run, but only if the run cannot change it.
	if l.Self, err = paths.Program(); err == nil && l.View.CanChange(l.Self) {
		l.Self, err = paths.Self()
	}
	if err != nil {
		return nil, err
	}
	if err := findProgram(l, r.facts); err != nil {
		return nil, err
	}
	if err := cmp.Or(rundir.RemoveAll(scratch), os.MkdirAll(scratch, 0o700)); err != nil {
		return nil, err
	}
	if r.profile != codingagent.Work {
		return l, nil
	}
	return l, r.checkWritable(l)
}

// clean removes what was made for a launch.
func clean(l *codingagent.Launch) {
	_ = rundir.RemoveAll(l.Scratch)
	_ = rundir.RemoveAll(l.Temp)
}

func findProgram(l *codingagent.Launch, agent codingagent.Facts) error {
	path := l.LookPath(agent.Program)
	if path == "" && agent.TakesCommand {
		return fmt.Errorf("the program in --command, %s, was not found; install it, or give its whole path", agent.Program)
	}
	if path == "" {
		return fmt.Errorf("%s is not on PATH; install %s (`npm install -g %s`), or add its folder to PATH",
			agent.Program, agent.Title, agent.NPMPackage)
	}
	l.Program = []string{path}
	isBatch := slices.Contains([]string{".cmd", ".bat"}, strings.ToLower(filepath.Ext(path)))
	if !isBatch || agent.TakesCommand {
		return nil
	}
	// cmd.exe would mangle the quotes in our arguments, so npm's batch file is passed by.
	entry := filepath.Join(filepath.Dir(path), "node_modules", agent.NPMPackage, agent.NPMEntry)
	l.Program = []string{entry}
	if filepath.Ext(entry) == ".js" {
		l.Program = []string{l.LookPath("node"), entry}
	}
	if _, err := os.Stat(entry); err != nil || l.Program[0] == "" {
		return fmt.Errorf("%s is a batch file, which cannot be given arguments safely; "+
			"install %s with its own installer or with npm", path, agent.Title)
	}
	return nil
}
