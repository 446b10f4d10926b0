package rules

import (
	"context"
	"errors"
	"slices"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

var errGlobsChanged = errors.New("the protected globs have changed")

// changeProtected is changeProject for a write that must know which of some paths are protected. Matching
// takes as long as the globs and paths make it, so it is done before the transaction, and again if the globs changed.
func changeProtected[T any](ctx context.Context, s *Projects, me Caller, project string, want store.Lock,
	fn func(p *projectTx, protected []string) (T, error),
) (result T, err error) {
	for {
		globs, err := read(ctx, s.db, func(tx *store.Tx) ([]string, error) {
			p, err := s.enter(tx, me, projectID(tx, project))
			if err != nil {
				return nil, err
			}
			return p.Protected, nil
		})
		if err != nil {
			return result, err
		}
		protected, err := s.matchGlobs(ctx, me, api.ProtectedFrom(want.Session, globs), want.Paths)
		if err != nil {
			return result, err
		}
		result, err = changeProject(ctx, s, me, project, func(p *projectTx) (none T, _ error) {
			if !slices.Equal(p.Protected, globs) {
				return none, errGlobsChanged
			}
			return fn(p, protected)
		})
		if !errors.Is(err, errGlobsChanged) {
			return result, err
		}
	}
}

// matchGlobs lets one caller keep only one processor busy, and only while it waits for the answer.
func (s *Projects) matchGlobs(ctx context.Context, me Caller, globs, paths []string) (protected []string, err error) {
	if err := s.matching.Take(ctx, me.Handle); err != nil {
		return nil, err
	}
	defer s.matching.Release(me.Handle)
	protects := api.ProjectSettings{Protected: globs}.Protector()
	for _, path := range paths {
		if protects(path) {
			protected = append(protected, path)
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	return protected, nil
}
