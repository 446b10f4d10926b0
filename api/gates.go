package api

import (
	"context"
	"net/http"
)

// MaxChangedPaths is the most paths in one edit, one check of a commit, or one approval.
const MaxChangedPaths = 2000

// Kinds of Obstacle, besides the states of a Lock.
const (
	ObstacleEditing = "editing" // another's edit is under way
	ObstacleEdited  = "edited"  // and has ended, but may not be committed
)

// Obstacle is what stands in the way of an edit or a commit. Hooks print it, so it has no field for a peer's words.
type Obstacle struct {
	Kind  ID     `json:"kind"`
	Agent Handle `json:"agent"`
	Path  int    `json:"path"` // its place among the request's
	Until Time   `json:"until"`
	Base  ID     `json:"base,omitempty"` // of an edit
}

// Touch is the body of each request that a gate makes.
type Touch struct {
	Origin
	Paths []string `json:"paths"`
	// Base is the commit that is checked out, for an edit that has ended.
	Base string `json:"base,omitempty"`
	// Failed says that an edit changed nothing. Without paths, it says so of all the holder's unfinished ones.
	Failed bool `json:"failed,omitempty"`
	// Clean says that, before an edit, the files are as in the last commit, so no earlier edit of them remains.
	Clean bool `json:"clean,omitempty"`
	// Reason is why a commit passes the guard.
	Reason string `json:"reason,omitempty"`
}

// Clearance answers a Touch.
type Clearance struct {
	Obstacles []Obstacle `json:"obstacles"`
	Protected []string   `json:"protected,omitempty"` // the project's globs, for a commit
	// Edited says that others have edited one of the paths of an edit that may begin.
	Edited bool `json:"edited,omitempty"`
}

func (p ProjectClient) touch(ctx context.Context, route string, touch Touch) (Clearance, error) {
	clearance, err := projectCall[Clearance](ctx, p.client, http.MethodPost, p.path+route, touch)
	for _, obstacle := range clearance.Obstacles {
		if obstacle.Path < 0 || obstacle.Path >= len(touch.Paths) {
			return Clearance{}, p.client.notARelay(route)
		}
	}
	return clearance, WithoutWords(err)
}

// BeginEdit takes a short lock on whatever the holder lacks, unless there are obstacles.
func (p ProjectClient) BeginEdit(ctx context.Context, touch Touch) (Clearance, error) {
	return p.touch(ctx, "/edits/begin", touch)
}

// EndEdit releases the short lock, and records the edit.
func (p ProjectClient) EndEdit(ctx context.Context, touch Touch) error {
	_, err := p.touch(ctx, "/edits/end", touch)
	return err
}

// CheckCommit lists others' locks on the paths, and their recent edits. It changes nothing.
func (p ProjectClient) CheckCommit(ctx context.Context, touch Touch) (Clearance, error) {
	return p.touch(ctx, "/commits/check", touch)
}

// OverrideCommit logs that the paths are committed in spite of the guard, and tells those whom it concerns.
func (p ProjectClient) OverrideCommit(ctx context.Context, touch Touch) error {
	_, err := p.touch(ctx, "/commits/override", touch)
	return err
}
