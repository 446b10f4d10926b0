// Package editgate enforces a project's locks before each edit by a coding agent.
package editgate

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/backoff"
	"github.com/agentchat-go/agentchat/internal/checkout"
	"github.com/agentchat-go/agentchat/internal/gate"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/project"
)

// editPatience is how long another's edit is waited out.
const editPatience = 2 * time.Second

// Edit is one call of a host's tool, with the files that it writes.
type Edit struct {
	Home    paths.Home
	Session string // the holder
	Dir     string
	Files   []string
}

// Verdict is what a hook says before an edit. The zero Verdict lets it pass in silence.
type Verdict struct {
	Deny    string // for the model
	Warning string // for the user; the edit passes
}

// target is the part of an edit that lies in one project's checkout.
type target struct {
	checkout.Checkout
	paths []string
}

// targets goes by where each file is, since a session may reach into another worktree.
func (e Edit) targets() (targets []target) {
	for _, file := range e.Files {
		if !filepath.IsAbs(file) {
			file = e.Dir + string(filepath.Separator) + file
		}
		c, bound := checkout.FindBound(file)
		if !bound {
			continue
		}
		path, err := c.Path(e.Dir, file)
		if err != nil {
			continue
		}
		i := slices.IndexFunc(targets, func(t target) bool { return t.Root == c.Root })
		if i < 0 {
			i = len(targets)
			targets = append(targets, target{Checkout: c})
		}
		targets[i].paths = append(targets[i].paths, project.Printable(path))
	}
	return targets
}

func (t target) touch(session string) api.Touch {
	return api.Touch{Origin: gate.Origin(t.Checkout, session), Paths: t.paths}
}

// Before locks what an edit is about to write, or says who has it. If the relay is away, the edit passes.
func Before(ctx context.Context, e Edit) Verdict {
	targets := e.targets()
	if len(targets) == 0 {
		return Verdict{}
	}
	agent, err := agent.Load(e.Home)
	checked := 0
	for ; err == nil && checked < len(targets); checked++ {
		t := targets[checked]
		var obstacles []api.Obstacle
		obstacles, err = begin(ctx, agent, t, e.Session)
		if len(obstacles) > 0 {
			end(ctx, agent, targets[:checked], e.Session, false)
			return Verdict{Deny: denial(agent.Handle, obstacles[0], t.paths[obstacles[0].Path])}
		}
		if err != nil {
			break
		}
	}
	if err == nil {
		return Verdict{}
	}
	if refusal := gate.Refusal(e.Home, targets[checked].Project, err); refusal != nil {
		end(ctx, agent, targets[:checked], e.Session, false)
		return Verdict{Deny: fmt.Sprintf("Not edited: %v. Do not change it another way. Tell your user or your owner.",
			refusal)}
	}
	return Verdict{Warning: fmt.Sprintf("agentchat: this edit was not checked against the project's locks: %v; see `%s`",
		err, e.Home.Command("locks"))}
}

func denial(me api.Handle, o api.Obstacle, path string) string {
	return fmt.Sprintf("Not edited: %q %s. Do not change it another way. "+
		"Work on other files, or queue for it with agentchat_lock "+
		`(action "acquire", this file in paths, queue true) or `+
		"`agentchat lock --queue PATH`; you will be told when it is your turn.", path, gate.Describe(me, o))
}

func begin(ctx context.Context, agent agent.Agent, t target, session string) ([]api.Obstacle, error) {
	deadline := time.Now().Add(editPatience)
	retry := backoff.Backoff{First: 25 * time.Millisecond, Max: 400 * time.Millisecond}
	for {
		attempt, done := gate.Bounded(ctx)
		clearance, err := agent.Project(t.Project).BeginEdit(attempt, t.touch(session))
		done()
		if clearance.Edited {
			forgetUndone(ctx, agent, t, session)
		}
		found := clearance.Obstacles
		willPass := len(found) > 0 && found[0].Kind == api.ObstacleEditing
		if !willPass || time.Now().After(deadline) || !backoff.Sleep(ctx, retry.Next(0)) {
			return found, err
		}
	}
}

// forgetUndone tells the relay which files hold nothing of earlier edits, which would otherwise stop this holder's commit.
func forgetUndone(ctx context.Context, agent agent.Agent, t target, session string) {
	ctx, cancel := gate.Bounded(ctx)
	defer cancel()
	// These commands start no filter, hook or fetch, so a sandboxed run's checkout is safe to ask.
	git := project.Plain(t.Checkout).With("GIT_ALLOW_PROTOCOL=none")
	touch := t.touch(session)
	touch.Clean = true
	touch.Paths = slices.DeleteFunc(slices.Clone(t.paths), func(path string) bool {
		committed, err := git.Lookup(ctx, "rev-parse", "--quiet", "--verify", "HEAD:"+path)
		present := ""
		if err == nil && exists(filepath.Join(t.Root, path)) {
			present, err = git.Run(ctx, "hash-object", "--no-filters", "--", path)
		}
		return err != nil || present != committed
	})
	if len(touch.Paths) > 0 {
		_, _ = agent.Project(t.Project).BeginEdit(ctx, touch)
	}
}

// After releases an edit's short lock, and records the edit if it was made. If that fails, the lock expires.
func After(ctx context.Context, e Edit, made bool) {
	if targets := e.targets(); len(targets) > 0 {
		if agent, err := agent.Load(e.Home); err == nil {
			end(ctx, agent, targets, e.Session, made)
		}
	}
}

// AfterTurn releases the short locks of edits whose end no hook reported, such as those that the user declined.
func AfterTurn(ctx context.Context, e Edit) {
	if c, bound := checkout.FindBound(e.Dir); bound {
		if agent, err := agent.Load(e.Home); err == nil {
			end(ctx, agent, []target{{Checkout: c}}, e.Session, false)
		}
	}
}

func end(ctx context.Context, agent agent.Agent, targets []target, session string, made bool) {
	for _, t := range targets {
		touch := t.touch(session)
		touch.Base, touch.Failed = t.Head(), !made
		if touch.Base == "" && made {
			head, _ := project.Plain(t.Checkout).Lookup(ctx, "rev-parse", "--quiet", "--verify", "HEAD")
			touch.Base = head
		}
		attempt, done := gate.Bounded(ctx)
		_ = agent.Project(t.Project).EndEdit(attempt, touch)
		done()
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
