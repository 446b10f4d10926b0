// Package gate holds a change against a project's locks and approvals, and commits for a sandboxed run.
// The edit gate and the commit guard are built on it.
//
// Hosts give a hook's output the system's authority, so what a gate says holds only handles,
// times and the caller's own paths, and never what a peer wrote.
package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/checkout"
	"github.com/agentchat-go/agentchat/internal/project"
)

// Origin says where a session's edit or commit is made.
func Origin(c checkout.Checkout, session string) api.Origin {
	return project.Place{Session: session, Checkout: &c}.Origin()
}

// Inspection is what the relay and the repository hold against one change.
type Inspection struct {
	api.ProjectClient
	me     api.Handle
	origin api.Origin
	change project.Change
	Paths  []string // of the change

	obstacles []api.Obstacle // each with its place in Paths
	Globs     []string       // the project's protected paths
}

// Inspect asks the relay what stands in the way of a change.
func Inspect(
	ctx context.Context, agent agent.Agent, git project.Git, c checkout.Checkout, session string, change project.Change,
) (*Inspection, error) {
	in := &Inspection{
		ProjectClient: agent.Project(c.Project),
		me:            agent.Handle,
		origin:        Origin(c, session),
		change:        change,
		Paths:         change.Paths(),
	}
	offset := 0
	for batch := range slices.Chunk(in.Paths, api.MaxChangedPaths) {
		attempt, done := Bounded(ctx)
		clearance, err := in.CheckCommit(attempt, api.Touch{Origin: in.origin, Paths: batch})
		done()
		if err != nil {
			return nil, err
		}
		for _, obstacle := range clearance.Obstacles {
			obstacle.Path += offset
			in.obstacles = append(in.obstacles, obstacle)
		}
		in.Globs, offset = clearance.Protected, offset+len(batch)
	}
	// An edit has been committed if a commit since has touched its file. The relay cannot know.
	in.obstacles = slices.DeleteFunc(in.obstacles, func(o api.Obstacle) bool {
		return o.Kind == api.ObstacleEdited && change.Parent != "" &&
			touchedSince(ctx, git, string(o.Base), change.Parent, change.Files[o.Path].Path)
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

// Protected returns those of paths that globs protect.
func Protected(globs, paths []string) []string {
	settings := api.ProjectSettings{Protected: globs}
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !settings.Protects(path) })
}

// Blockage says what the first obstacle is, and how many paths have one.
func (in *Inspection) Blockage() string {
	text := project.Quoted([]string{in.Paths[in.obstacles[0].Path]}) + " " + Describe(in.me, in.obstacles[0])
	if others := in.Blocked()[1:]; len(others) > 0 {
		text += ", and others hold or have edited " + project.Quoted(others)
	}
	return text
}

// Blocked returns the paths that have an obstacle.
func (in *Inspection) Blocked() (paths []string) {
	seen := map[int]bool{}
	for _, obstacle := range in.obstacles {
		if !seen[obstacle.Path] {
			paths = append(paths, in.Paths[obstacle.Path])
			seen[obstacle.Path] = true
		}
	}
	return paths
}

// Override logs that paths are committed against the rules.
func (in *Inspection) Override(ctx context.Context, paths []string, reason string) error {
	for batch := range slices.Chunk(paths, api.MaxChangedPaths) {
		touch := api.Touch{Origin: in.origin, Paths: batch, Reason: fmt.Sprintf("%.500s", project.Printable(reason))}
		if err := in.OverrideCommit(ctx, touch); err != nil {
			return fmt.Errorf("the override could not be logged: %w", err)
		}
	}
	return nil
}

// SpendApproval reports whether the change had an approval, which is now used.
func (in *Inspection) SpendApproval(ctx context.Context, paths []string) (bool, error) {
	_, err := in.UseApproval(ctx, api.ChangeSet{Origin: in.origin, Paths: paths, Digest: in.change.Digest()})
	refusal, refused := errors.AsType[*api.Error](err)
	if refused && (refusal.Code == api.CodeApprovalNotFound || refusal.Code == api.CodeConflict) {
		return false, nil
	}
	return err == nil, err
}
