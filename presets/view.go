package presets

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/checkout"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/project"
	"github.com/agentchat-go/agentchat/internal/reach"
	"github.com/agentchat-go/agentchat/presets/codingagent"
	"github.com/agentchat-go/agentchat/presets/sandbox"
)

// checkAllowances refuses --allow-read, --allow-write and --allow-host where they would have no effect.
func checkAllowances(s config.Agent, profile codingagent.Profile) error {
	for _, allowed := range []struct {
		flag   string
		values []string
	}{{"read", s.AllowRead}, {"write", s.AllowWrite}, {"host", s.AllowHost}} {
		if len(allowed.values) > 0 && profile != codingagent.Work {
			return fmt.Errorf(`--allow-%s applies only with --profile work; --allow-%[1]s "" clears a saved one`, allowed.flag)
		}
	}
	return nil
}

// checkout returns the checkout that the work folder is part of. Unless it is a project's, that is neither a
// repository of the user's whole home, such as one of dotfiles, nor one that the default folder happens to lie in.
func (r *Runner) checkout() (checkout.Checkout, bool) {
	c, err := checkout.Find(r.settings.Workdir)
	user, _ := os.UserHomeDir()
	aroundDefault := r.settings.Workdir == defaultWorkdir(r.home) && paths.Contains(c.Root, string(r.home))
	byChance := aroundDefault || paths.Contains(c.Root, user)
	return c, err == nil && (c.Project != "" || !byChance)
}

// addView works out what a work run's shell can reach.
func (r *Runner) addView(l *codingagent.Launch) error {
	home, err := os.UserHomeDir()
	if err != nil {
		return errors.New("profile work cannot tell which folder to hide; set HOME")
	}
	l.User.Home = paths.Real(home)
	request := sandbox.Request{
		User: l.User, Workdir: l.Workdir, Secrets: l.Secrets, Dependencies: r.place.borrowed.Folders,
		Read: r.settings.AllowRead, Write: r.settings.AllowWrite, Hosts: r.settings.Hosts(),
	}
	if c, found := r.checkout(); found {
		request.Repository = paths.Outermost([]string{c.CommonDir, filepath.Join(c.Root, ".git")})
	}
	l.View, err = sandbox.NewView(request)
	return err
}

// addHome gives a work run's shell a home of its own. It lasts only where all the runs that share it have the same
// reach, since each of them runs what the others have built.
func (r *Runner) addHome(ctx context.Context, l *codingagent.Launch, far reach.Reach) error {
	home := filepath.Join(l.Scratch, "home")
	switch {
	case far == reach.Everything:
		home = useHome(r.home, "trusted")
	case api.ValidID(far.Project()):
		home = useHome(r.home, "project-"+far.Project())
	}
	var author []byte
	if git, err := project.OnPath(checkout.Checkout{Root: l.Workdir}, l.View.SafePath(l.Env)); err == nil {
		author = git.AuthorConfig(ctx)
	}
	if err := sandbox.Furnish(home, l.User, l.View, author); err != nil {
		return err
	}
	home = paths.Real(home)
	l.Variables = sandbox.Variables(ctx, home, l.User, l.View)
	if path := r.pythonPath(l); path != "" {
		l.Variables[pythonPathVariable] = path // for the shell alone, since a run writes what it leads to
	}
	l.View.Write = append(slices.Clip(l.View.Write), home)
	return nil
}
