package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/checkout"
	"github.com/agentchat-go/agentchat/internal/project"
	"github.com/agentchat-go/agentchat/internal/worktree"
)

// draft is a commit that has been written, and to which no branch leads yet.
type draft struct {
	git     project.Git // sealed, in the working tree that it is for
	change  project.Change
	commit  string
	subject string
	// publish moves the branch to it.
	publish func() error
}

func (w Workplace) draft(
	ctx context.Context, repository *worktree.Repository, request CommitRequest,
) (d draft, err error) {
	d.git = repository.Git()
	var tree worktree.Tree
	var sync *worktree.Merge
	if w.WorktreeFolder == "" {
		err = d.git.CheckWritable()
	} else if tree, err = w.ownTree(ctx, repository); err == nil {
		d.git = tree.Git
		sync, err = tree.Syncing(ctx)
	}
	if err != nil {
		return d, err
	}
	paths, err := within(d.git.Checkout, cmp.Or(w.WorktreeFolder, w.Folder), request.Paths)
	if err != nil {
		return d, err
	}
	message := worktree.Message(request.Message, d.git.Project, w.Ticket)
	d.subject, _, _ = strings.Cut(fmt.Sprintf("%.200s", message), "\n")
	if sync != nil {
		err = d.writeMerge(ctx, *sync, paths, message)
		d.publish = func() error { return tree.CompleteSync(ctx, *sync, d.commit, "commit (merge): "+d.subject) }
		return d, err
	}
	err = d.write(ctx, paths, message)
	d.publish = func() error { return d.advance(ctx) }
	return d, err
}

func (d *draft) write(ctx context.Context, paths []string, message string) error {
	if err := checkAtRest(d.git.Checkout); err != nil {
		return err
	}
	snapshot, err := d.git.Snapshot(ctx, paths)
	if err != nil {
		return err
	}
	if d.change, err = snapshot.Staged(ctx); err != nil || len(d.change.Files) == 0 {
		return cmp.Or(err, errors.New("those paths are as in the last commit, or ignored"))
	}
	return d.store(ctx, snapshot, message, d.change.Parent)
}

// writeMerge takes the files that conflicted along with paths. Its change is what was done to git's own result,
// so what the sync brings in needs no approval again, and undoing any of that does.
func (d *draft) writeMerge(ctx context.Context, m worktree.Merge, paths []string, message string) error {
	snapshot, err := d.git.SnapshotOn(ctx, m.Tree, slices.Concat(paths, m.Conflicts))
	if err != nil {
		return err
	}
	if marked, err := m.Unresolved(ctx, snapshot); err != nil || len(marked) > 0 {
		return cmp.Or(err, fmt.Errorf("the markers of a conflict are still in %s; resolve it first",
			project.Quoted(marked)))
	}
	d.change.Parent = m.Ours
	if d.change.Files, err = snapshot.StagedSince(ctx, m.Tree); err != nil {
		return err
	}
	return d.store(ctx, snapshot, message, m.Ours, m.Theirs)
}

func (d *draft) store(ctx context.Context, snapshot project.Git, message string, parents ...string) error {
	tree, err := snapshot.Run(ctx, "write-tree")
	if err == nil {
		d.commit, err = snapshot.WriteCommit(ctx, tree, message, parents...)
	}
	return err
}

// advance stages the change in the real index, and moves the branch unless another commit came first.
func (d *draft) advance(ctx context.Context) error {
	var entries []string
	for _, f := range d.change.Files {
		entries = append(entries, f.Mode+" "+f.ID+"\t"+f.Path)
	}
	_, err := d.git.Fed(entries...).Run(ctx, "update-index", "-z", "--index-info")
	if err == nil {
		_, err = d.git.Run(ctx, "update-ref", "-m", "commit: "+d.subject, "HEAD", d.commit, d.change.Parent)
	}
	if err != nil {
		return fmt.Errorf("not committed: %w; try again", err)
	}
	return nil
}

// within spells paths for git, and keeps them to the work folder. A link names itself here, not what it leads to.
func within(c checkout.Checkout, workdir string, typed []string) (paths []string, err error) {
	folder, err := c.Path(workdir, ".")
	if err != nil {
		return nil, err
	}
	for _, one := range typed {
		dir, name := filepath.Split(one)
		path, err := c.Path(workdir, cmp.Or(dir, "."))
		if err != nil && filepath.IsAbs(one) {
			path, err = c.Path(workdir, one) // the root itself
			name = ""
		}
		if err != nil {
			return nil, err
		}
		path = filepath.ToSlash(filepath.Join(path, name))
		if one == "" || strings.HasPrefix(path+"/", "../") || !slices.Contains(slices.Collect(api.Lineage(path)), folder) {
			return nil, fmt.Errorf("%q is not in the work folder", one)
		}
		paths = append(paths, path)
	}
	return paths, nil
}

func checkAtRest(c checkout.Checkout) error {
	for _, name := range []string{"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"} {
		if _, err := os.Lstat(filepath.Join(c.GitDir, name)); err == nil {
			return errors.New("a merge or a rebase is under way in this checkout; its owner must finish that first")
		}
	}
	return nil
}
