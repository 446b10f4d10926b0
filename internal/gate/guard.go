package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/checkout"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/project"
	"github.com/agentchat-go/agentchat/internal/safefile"
)

// OverrideVariable holds the reason for which one commit passes the guard.
const OverrideVariable = "AGENTCHAT_OVERRIDE"

// inspection is what the relay and the repository hold against one change.
type inspection struct {
	api.ProjectClient
	me     api.Handle
	origin api.Origin
	change project.Change
	paths  []string

	obstacles []api.Obstacle // each with its place in paths
	globs     []string
}

func inspect(ctx context.Context, agent agent.Agent, git project.Git, c checkout.Checkout, session string, change project.Change) (*inspection, error) {
	in := &inspection{ProjectClient: agent.Project(c.Project), me: agent.Handle, origin: origin(c, session), change: change, paths: change.Paths()}
	offset := 0
	for batch := range slices.Chunk(in.paths, api.MaxChangedPaths) {
		attempt, done := context.WithTimeout(ctx, answerLimit)
		clearance, err := in.CheckCommit(attempt, api.Touch{Origin: in.origin, Paths: batch})
		done()
		if err != nil {
			return nil, err
		}
		for _, obstacle := range clearance.Obstacles {
			obstacle.Path += offset
			in.obstacles = append(in.obstacles, obstacle)
		}
		in.globs, offset = clearance.Protected, offset+len(batch)
	}
	// An edit has been committed if a commit since has touched its file. The relay cannot know.
	in.obstacles = slices.DeleteFunc(in.obstacles, func(o api.Obstacle) bool {
		return o.Kind == api.ObstacleEdited && change.Parent != "" && touchedSince(ctx, git, string(o.Base), change.Parent, change.Files[o.Path].Path)
	})
	return in, nil
}

func touchedSince(ctx context.Context, git project.Git, base, head, path string) bool {
	if base == head {
		return false
	}
	args := []string{"rev-list", "--max-count=1", head}
	if checkout.IsObjectID(base) {
		args = append(args, "^"+base)
	}
	commit, _ := git.With("GIT_LITERAL_PATHSPECS=1").Run(ctx, append(args, "--", path)...)
	return commit != ""
}

func protected(globs, paths []string) []string {
	settings := api.ProjectSettings{Protected: globs}
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !settings.Protects(path) })
}

// quoted names the first few of a commit's files, which anyone may have named.
func quoted(paths []string) string {
	var names []string
	for _, path := range paths {
		names = append(names, fmt.Sprintf("%.100q", path))
	}
	return project.Some(names)
}

// blockage says what the first obstacle is, and how many paths have one.
func (in *inspection) blockage() string {
	text := quoted([]string{in.paths[in.obstacles[0].Path]}) + " " + describe(in.me, in.obstacles[0])
	if others := in.blocked()[1:]; len(others) > 0 {
		text += ", and others hold or have edited " + quoted(others)
	}
	return text
}

func (in *inspection) blocked() (paths []string) {
	seen := map[int]bool{}
	for _, obstacle := range in.obstacles {
		if !seen[obstacle.Path] {
			paths, seen[obstacle.Path] = append(paths, in.paths[obstacle.Path]), true
		}
	}
	return paths
}

func (in *inspection) override(ctx context.Context, paths []string, reason string) error {
	for batch := range slices.Chunk(paths, api.MaxChangedPaths) {
		if err := in.OverrideCommit(ctx, api.Touch{Origin: in.origin, Paths: batch, Reason: fmt.Sprintf("%.500s", project.Printable(reason))}); err != nil {
			return fmt.Errorf("the override could not be logged: %w", err)
		}
	}
	return nil
}

// spendApproval reports whether the change had an approval, which is now used.
func (in *inspection) spendApproval(ctx context.Context, paths []string) (bool, error) {
	_, err := in.UseApproval(ctx, api.ChangeSet{Origin: in.origin, Paths: paths, Digest: in.change.Digest()})
	if refusal, ok := errors.AsType[*api.Error](err); ok && (refusal.Code == api.CodeApprovalNotFound || refusal.Code == api.CodeConflict) {
		return false, nil
	}
	return err == nil, err
}

// memo is what the guard remembers of a repository.
type memo struct {
	Version   int      `json:"version"`
	Project   string   `json:"project"`
	Protected []string `json:"protected"` // for when the relay is away
	// Approved is the last change whose approval was spent, so that a commit which then failed can be tried again.
	Approved string `json:"approved,omitempty"`
}

const memoVersion = 1

func memoPath(c checkout.Checkout) string { return filepath.Join(c.CommonDir, "agentchat-guard.json") }

func readMemo(c checkout.Checkout) (m memo, found bool) {
	if safefile.ReadJSON(memoPath(c), &m) != nil || m.Version != memoVersion || m.Project != c.Project {
		return memo{Version: memoVersion, Project: c.Project}, false
	}
	return m, true
}

// Remember notes a checkout's protected paths, so that Guard knows them even if the relay is away at its first commit.
func Remember(c checkout.Checkout, protected []string) error {
	return safefile.WriteJSON(memoPath(c), memo{Version: memoVersion, Project: c.Project, Protected: protected})
}

// Forget deletes what Guard remembers of a checkout.
func Forget(c checkout.Checkout) error { return safefile.Remove(memoPath(c)) }

// Guard judges what is staged, from a git hook. It returns an error to stop the commit, or else any warning.
func Guard(ctx context.Context, home paths.Home, session, overrideReason string) (warning string, err error) {
	c, _ := checkout.Find(".")
	if c.Project == "" {
		return "", nil
	}
	git := project.Plain(c)
	change, err := git.Staged(ctx)
	if err != nil || len(change.Files) == 0 {
		return "", err
	}
	remembered, known := readMemo(c)
	var in *inspection
	agent, err := agent.Load(home)
	if err == nil {
		in, err = inspect(ctx, agent, git, c, session, change)
	}
	if err != nil {
		if guarded := protected(remembered.Protected, change.Paths()); !known || len(guarded) > 0 {
			return "", fmt.Errorf("not committed: %s may need approval, which cannot be checked: %w", cmp.Or(quoted(guarded), "the change"), agent.Explain(err))
		}
		return fmt.Sprintf("this commit was not checked against the project's locks: %v", err), nil
	}
	remembered.Protected = in.globs
	defer func() { _ = safefile.WriteJSON(memoPath(c), remembered) }() // without it, the guard only refuses more

	overrideReason = strings.TrimSpace(overrideReason)
	if len(in.obstacles) > 0 && overrideReason == "" {
		return "", fmt.Errorf("not committed: %s; leave that out of the commit, or agree it with them and set %s to the reason", in.blockage(), OverrideVariable)
	}
	unapproved, attempt := protected(in.globs, in.paths), change.Parent+" "+change.Digest()
	if len(unapproved) > 0 && remembered.Approved != attempt {
		if approved, err := in.spendApproval(ctx, unapproved); err != nil {
			return "", fmt.Errorf("not committed: %w", err)
		} else if approved {
			remembered.Approved = attempt
		}
	}
	if remembered.Approved == attempt {
		unapproved = nil
	}
	switch passed := slices.Compact(slices.Sorted(slices.Values(append(in.blocked(), unapproved...)))); {
	case len(passed) == 0:
		return "", nil
	case overrideReason == "":
		return "", fmt.Errorf("not committed: this exact change has no approval, which %s needs; stage it, run `%s`, and commit once it is approved",
			quoted(unapproved), home.Command("approval", "request", "--summary", "TEXT"))
	default:
		return "the guard is overridden for " + quoted(passed) + "; that is in the project's log", in.override(ctx, passed, overrideReason)
	}
}
