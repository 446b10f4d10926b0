package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/agent"
)

// Describe names a change for an approval, and makes its diff: these paths as they are in the working tree, or
// without any, what is staged. A digest that is given stands for a change that git does not hold.
func (p Place) Describe(ctx context.Context, a agent.Agent, typed []string, digest string) (api.ApprovalRequest, error) {
	var none api.ApprovalRequest
	p, paths, err := p.Locate(typed)
	if err != nil || digest != "" {
		return api.ApprovalRequest{ChangeSet: api.ChangeSet{Origin: p.Origin(), Paths: paths, Digest: digest}}, err
	}
	if p.Checkout == nil {
		return none, fmt.Errorf("this folder is in no checkout of %s; "+
			"ask from one, or give paths and a digest of the change", p.Project)
	}
	git, err := Plain(*p.Checkout).Seal(ctx, string(a.Home))
	if err != nil {
		return none, err
	}
	defer git.Close()
	if git, err = git.Unstored(); err != nil {
		return none, err
	}
	nothing := errors.New("nothing is staged; stage the change with `git add`, or give its paths")
	if len(paths) > 0 {
		if git, err = git.Snapshot(ctx, paths); err != nil {
			return none, err
		}
		nothing = errors.New("those paths are as in the last commit; make the change first, since an approval covers its exact content")
	}
	change, err := git.Staged(ctx)
	if err != nil || len(change.Files) == 0 {
		return none, cmp.Or(err, nothing)
	}
	described, err := a.Project(p.Project).Get(ctx)
	if err != nil {
		return none, err
	}
	return git.Request(ctx, p.Origin(), change, described.Protected)
}

// Request returns the request for approval of a change, but for its summary. The files that globs protect come first
// in its diff, and are shown even if they look binary, so that nothing else in the change can hide them.
func (g Git) Request(ctx context.Context, origin api.Origin, change Change, globs []string) (api.ApprovalRequest, error) {
	protects := api.ProjectSettings{Protected: api.ProtectedFrom(origin.Session, globs)}.Protector()
	patch := Patch{Limit: api.MaxDiff}
	err := cmp.Or(
		patch.Add(ctx, g, change.Only(protects), "--text"),
		patch.Add(ctx, g, change.Only(func(path string) bool { return !protects(path) })),
	)
	set := api.ChangeSet{Origin: origin, Paths: change.Paths(), Digest: change.Digest()}
	return api.ApprovalRequest{ChangeSet: set, Diff: patch.Diff()}, err
}
