package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/internal/checkout"
	"github.com/agentchat-go/agentchat/internal/project"
	"github.com/agentchat-go/agentchat/internal/safefile"
)

// Files in a worktree's git folder. Each holds the commit that a sync brings in.
const (
	// syncJournal is there from before a sync writes its first file until after its last step.
	syncJournal = "agentchat-sync"
	// mergeHead is there while conflicts wait to be resolved. It is git's own, so git in a shell can finish too.
	mergeHead = "MERGE_HEAD"
)

// ErrUpToDate means that a ticket's branch has all that has landed.
var ErrUpToDate = errors.New("the ticket's branch already has all of " + Integration)

// Sync brings the integration branch into the worktree. With no conflicts it commits that. Otherwise it leaves
// them in the files, and the next commit completes it.
func (t Tree) Sync(ctx context.Context) (Merge, error) {
	if pending, err := t.Syncing(ctx); err != nil {
		return Merge{}, err
	} else if pending != nil {
		return *pending, nil
	}
	theirs, err := t.repository.integration(ctx)
	if err != nil {
		return Merge{}, err
	}
	m, err := t.mergeWith(ctx, theirs)
	if err != nil || m == nil {
		return Merge{}, cmp.Or(err, ErrUpToDate)
	}
	incoming, edited, err := t.incoming(ctx, *m)
	if err != nil {
		return *m, err
	}
	if len(edited) > 0 {
		return *m, fmt.Errorf("it would overwrite uncommitted changes to %s; commit them, and sync again",
			project.Quoted(edited))
	}
	if err := writeLine(filepath.Join(t.GitDir, syncJournal), theirs); err != nil {
		return *m, err
	}
	return *m, t.apply(ctx, *m, incoming)
}

// Syncing returns the sync whose conflicts wait for a commit, or nil. It first finishes any that was interrupted.
func (t Tree) Syncing(ctx context.Context) (*Merge, error) {
	interrupted := readLine(t.GitDir, syncJournal)
	theirs := cmp.Or(interrupted, readLine(t.GitDir, mergeHead))
	if theirs == "" || !t.Exists() {
		return nil, nil
	}
	if !checkout.IsObjectID(theirs) {
		return nil, errors.New("a merge of several branches is under way in the worktree; finish it with git")
	}
	m, err := t.mergeWith(ctx, theirs)
	switch {
	case err != nil:
		return nil, err
	case m == nil:
		return nil, t.endSync(ctx)
	case interrupted == "":
		return m, nil
	}
	// The files that it had written count as edited, so nothing is written twice.
	incoming, _, err := t.incoming(ctx, *m)
	if err == nil {
		err = t.apply(ctx, *m, incoming)
	}
	if err != nil || len(m.Conflicts) == 0 {
		return nil, err
	}
	return m, nil
}

// mergeWith returns nil if the branch has that commit already.
func (t Tree) mergeWith(ctx context.Context, theirs string) (*Merge, error) {
	ours, err := t.Tip(ctx)
	if err != nil {
		return nil, err
	}
	if has, err := t.repository.Contains(ctx, ours, theirs); has || err != nil {
		return nil, err
	}
	m, err := t.repository.merge(ctx, ours, theirs)
	return &m, err
}

// incoming returns what a merge changes in the worktree, apart from the paths that have uncommitted changes.
func (t Tree) incoming(ctx context.Context, m Merge) (change project.Change, edited []string, err error) {
	uncommitted, err := t.Uncommitted(ctx)
	if err != nil {
		return change, nil, err
	}
	if change, err = t.Between(ctx, m.Ours, m.Tree); err != nil {
		return change, nil, err
	}
	return change.Only(func(path string) bool {
		_, found := slices.BinarySearch(uncommitted, path)
		if found {
			edited = append(edited, path)
		}
		return !found
	}), edited, nil
}

func (t Tree) apply(ctx context.Context, m Merge, incoming project.Change) error {
	if err := t.writeFiles(ctx, m.Tree, incoming); err != nil {
		return fmt.Errorf("the sync stopped half way: %w; clear that away, and sync again", err)
	}
	if len(m.Conflicts) > 0 {
		return t.leaveConflicts(ctx, m)
	}
	commit := m.Theirs
	behind, err := t.repository.Contains(ctx, m.Theirs, m.Ours)
	if err == nil && !behind {
		commit, err = t.WriteCommit(ctx, m.Tree, Message("Merge "+Integration, t.Project, t.Ticket), m.Ours, m.Theirs)
	}
	if err != nil {
		return err
	}
	return t.CompleteSync(ctx, m, commit, "merge "+Integration)
}

// leaveConflicts makes the index what `git merge` would have left.
func (t Tree) leaveConflicts(ctx context.Context, m Merge) error {
	var entries []string
	for _, path := range m.Conflicts {
		entries = append(entries, "0 "+strings.Repeat("0", len(m.Tree))+"\t"+path)
	}
	_, err := t.Run(ctx, "read-tree", "--reset", m.Tree)
	if err == nil {
		_, err = t.Fed(append(entries, m.stages...)...).Run(ctx, "update-index", "-z", "--index-info")
	}
	if err == nil {
		err = writeLine(filepath.Join(t.GitDir, mergeHead), m.Theirs)
	}
	if err != nil {
		return err
	}
	return safefile.Remove(filepath.Join(t.GitDir, syncJournal))
}

// CompleteSync moves the ticket's branch to the commit that holds a merge.
func (t Tree) CompleteSync(ctx context.Context, m Merge, commit, why string) error {
	if _, err := t.Run(ctx, "update-ref", "-m", why, "HEAD", commit, m.Ours); err != nil {
		return err
	}
	return t.endSync(ctx)
}

func (t Tree) endSync(ctx context.Context) error {
	if _, err := t.Run(ctx, "read-tree", "--reset", "HEAD"); err != nil {
		return err
	}
	return errors.Join(safefile.Remove(filepath.Join(t.GitDir, mergeHead)),
		safefile.Remove(filepath.Join(t.GitDir, syncJournal)))
}

// Unresolved lists those of a merge's conflicts that still have git's markers in a snapshot.
func (m Merge) Unresolved(ctx context.Context, snapshot project.Git) ([]string, error) {
	if len(m.Conflicts) == 0 {
		return nil, nil
	}
	args := []string{"grep", "--cached", "-z", "--files-with-matches", "--extended-regexp", "^(<{7}|>{7}) ", "--"}
	printed, err := snapshot.Lookup(ctx, append(args, m.Conflicts...)...)
	return strings.FieldsFunc(printed, func(r rune) bool { return r == 0 }), err
}
