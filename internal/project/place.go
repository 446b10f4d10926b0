// Package project is the client's side of a project: where a command acts from, and what its paths and
// its change are called on the relay.
package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/checkout"
	"github.com/agentchat-go/agentchat/internal/hostsession"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/rundir"
)

// SessionVariable passes a holder down to the commands that it starts.
const SessionVariable = "AGENTCHAT_SESSION"

// Session returns the run or session that this process acts from, or "" for a plain shell.
func Session(home paths.Home) string {
	if session := Inherited(home); session != "" {
		return session
	}
	return hostsession.OfShell(home)
}

// Inherited returns the holder that this process was started under, which comes before a coding agent's own session.
func Inherited(home paths.Home) string {
	// A run's listener renews the locks of its own agent only.
	if run := os.Getenv(rundir.IDVariable); run != "" && os.Getenv("AGENTCHAT_HOME") == string(home) {
		return api.RunSession + run
	}
	return os.Getenv(SessionVariable)
}

// Place is where an agent acts from.
type Place struct {
	Project string
	Session string
	Dir     string
	// Checkout is the project's working tree around Dir. Without one, paths are taken as typed and count in every checkout.
	Checkout *checkout.Checkout
}

// At returns the place for a folder. A project that is named overrides the checkout's.
func At(dir, named, session string) Place {
	p := Place{Project: strings.ToLower(strings.TrimSpace(named)), Session: session, Dir: dir}
	if strings.HasPrefix(p.Project, "grp_") {
		p.Project = strings.TrimSpace(named) // an id keeps its case
	}
	if c, bound := checkout.FindBound(dir); bound && (p.Project == "" || p.Project == c.Project) {
		p.Project, p.Checkout = c.Project, &c
	}
	return p
}

// Origin describes the place to the relay.
func (p Place) Origin() api.Origin {
	if p.Checkout == nil {
		return api.Origin{Session: p.Session}
	}
	return api.Origin{Session: p.Session, Checkout: p.Checkout.ID(), FoldCase: p.Checkout.FoldCase}
}

// Locate gives typed paths their one spelling, and returns the place that they are in, which may be another worktree.
func (p Place) Locate(typed []string) (Place, []string, error) {
	if p.Checkout == nil || len(typed) == 0 {
		return p, mapped(typed, filepath.ToSlash), nil
	}
	around := func(path string) checkout.Checkout {
		if !filepath.IsAbs(path) {
			path = p.Dir + string(filepath.Separator) + path
		}
		if c, _ := checkout.FindBound(path); c.Project == p.Project {
			return c
		}
		return *p.Checkout
	}
	first := around(typed[0])
	for _, path := range typed[1:] {
		if other := around(path); other.Root != first.Root {
			return p, nil, fmt.Errorf("the paths are in two checkouts, %s and %s; give those of one at a time",
				first.Root, other.Root)
		}
	}
	p.Checkout = &first
	canonical, err := first.Paths(p.Dir, typed)
	return p, canonical, err
}

// Bind records a project in the config of a checkout's repository.
func Bind(ctx context.Context, c checkout.Checkout, name string) error {
	git := Plain(c)
	_, err := git.Run(ctx, "config", "--local", "--replace-all", checkout.CloneKey, c.Clone)
	if err == nil {
		_, err = git.Run(ctx, "config", "--local", "--replace-all", checkout.ProjectKey, name)
	}
	return err
}

// ErrNoProject means that neither the folder nor the caller names one.
var ErrNoProject = errors.New("this folder is in no project's checkout")

// Missing explains why a command has no project to act on.
func Missing(ctx context.Context, client *api.Client, home paths.Home) error {
	projects, err := client.Projects(ctx)
	if err != nil || len(projects) == 0 {
		return cmp.Or(err, fmt.Errorf("%w; start one with `%s`, or join one with `%s`",
			ErrNoProject, home.Command("project", "init", "NAME"), home.Command("project", "use", "NAME")))
	}
	names := mapped(projects, func(p api.Project) string { return p.Name })
	return fmt.Errorf("%w; give --project (yours: %s), or bind a clone with `%s`",
		ErrNoProject, strings.Join(names, ", "), home.Command("project", "use", names[0]))
}

func mapped[From, To any](list []From, convert func(From) To) (converted []To) {
	for _, item := range list {
		converted = append(converted, convert(item))
	}
	return converted
}
