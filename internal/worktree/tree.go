package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/gofrs/flock"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/checkout"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/project"
	"github.com/agentchat-go/agentchat/internal/rundir"
	"github.com/agentchat-go/agentchat/internal/safefile"
)

// adminPrefix starts the name of our worktrees' folders in .git/worktrees.
const adminPrefix = "agentchat-"

// A Tree is a ticket's worktree and branch, either of which may not exist.
type Tree struct {
	project.Git // sealed, in the worktree
	Ticket      int64
	Branch      string

	repository *Repository
}

// ticketPrefix starts the names of the project's worktrees and branches. Git refuses some names that have dots.
func (r *Repository) ticketPrefix() string {
	return regexp.MustCompile(`[^a-z0-9_-]`).ReplaceAllString(r.git.Project, "_") + "-ticket-"
}

// Tree returns a ticket's worktree. It changes nothing.
func (r *Repository) Tree(ticket int64) Tree {
	name := fmt.Sprint(r.ticketPrefix(), ticket)
	c := r.git.Checkout
	c.GitDir = filepath.Join(c.CommonDir, "worktrees", adminPrefix+name)
	c.Root = filepath.Join(paths.Real(r.folder), name)
	// It may have been made under another home folder, or moved with `git worktree move`.
	if dotGit := readLine(c.GitDir, "gitdir"); filepath.IsAbs(dotGit) {
		if there, err := checkout.Find(filepath.Dir(dotGit)); err == nil &&
			paths.Real(there.GitDir) == paths.Real(c.GitDir) {
			c.Root = there.Root
		}
	}
	return Tree{Git: r.git.In(c), Ticket: ticket, Branch: "agentchat/" + name, repository: r}
}

// trees lists the project's worktrees.
func (r *Repository) trees() (trees []Tree) {
	entries, _ := os.ReadDir(filepath.Join(r.git.CommonDir, "worktrees"))
	for _, entry := range entries {
		number, ours := strings.CutPrefix(entry.Name(), adminPrefix+r.ticketPrefix())
		if ticket, err := strconv.ParseInt(number, 10, 64); ours && err == nil {
			trees = append(trees, r.Tree(ticket))
		}
	}
	return trees
}

// Exists reports whether the worktree is there. Its folder appears whole and goes whole.
func (t Tree) Exists() bool { return exists(t.Root) && exists(t.GitDir, "HEAD") }

// Tip returns the last commit of the ticket's branch, or "" if it has no branch.
func (t Tree) Tip(ctx context.Context) (string, error) { return t.repository.tip(ctx, heads+t.Branch) }

// threadFile, in a worktree's git folder, names the thread of the ticket that it is for.
const threadFile = "agentchat-thread"

// Adopt gives the worktree to a ticket. It refuses one that holds the work of another ticket with that number,
// as a project leaves it when a new one takes its name.
func (t Tree) Adopt(ctx context.Context, ticket api.Ticket) error {
	if thread := readLine(t.GitDir, threadFile); thread != "" && thread != ticket.Thread {
		if kept, _ := t.holdsWork(ctx); kept {
			return fmt.Errorf("the branch %s and its worktree hold work of an earlier project named %s; save what you "+
				"need, and drop them with `git worktree remove --force` and `git branch -D`", t.Branch, t.Project)
		}
	}
	return writeLine(filepath.Join(t.GitDir, threadFile), ticket.Thread)
}

// Prepare makes the worktree, or finishes what a crash interrupted in it. One that has no commits of its own
// catches up with the integration branch, since it may have been made before its dependencies landed.
func (t Tree) Prepare(ctx context.Context) error {
	base, err := t.repository.integration(ctx)
	if err != nil {
		return err
	}
	tip, err := t.Tip(ctx)
	if tip == "" && err == nil {
		if t.Exists() {
			return fmt.Errorf("the branch %s is gone; restore it, or save what you need of %s and delete that", t.Branch,
				t.Root)
		}
		tip, err = base, t.repository.move(ctx, t.Branch, "", base, "branch: Created from "+Integration)
	}
	if err == nil {
		err = t.register(ctx)
	}
	if err == nil && !exists(t.Root) {
		err = t.checkOut(ctx)
	}
	if err == nil {
		err = cmp.Or(writeDotGit(t.Root, t.GitDir), t.checkOnBranch(ctx))
	}
	if err != nil {
		return err
	}
	// If either fails, the run can clear the way, and its own sync will say how.
	_, _ = t.Syncing(ctx)
	if behind, _ := t.repository.Contains(ctx, base, tip); behind && tip != base {
		_, _ = t.Sync(ctx)
	}
	return nil
}

// register writes what `git worktree add` would, as gitrepository-layout describes it. That command runs hooks and
// filters.
func (t Tree) register(ctx context.Context) error {
	err := errors.Join(
		writeLine(filepath.Join(t.GitDir, "gitdir"), filepath.ToSlash(filepath.Join(t.Root, ".git"))),
		writeLine(filepath.Join(t.GitDir, "commondir"), "../.."),
	)
	if err != nil || t.Exists() {
		return err
	}
	// HEAD comes last, so a registration that has it is whole.
	if !exists(t.CommonDir, "reftable") {
		return writeLine(filepath.Join(t.GitDir, "HEAD"), "ref: "+heads+t.Branch)
	}
	err = errors.Join(os.MkdirAll(filepath.Join(t.GitDir, "reftable"), 0o777),
		writeLine(filepath.Join(t.GitDir, "HEAD"), "ref: "+heads+".invalid"))
	if err == nil {
		git := t.Git
		git.Root = t.GitDir // the worktree's folder may not exist yet
		_, err = git.Run(ctx, "symbolic-ref", "HEAD", heads+t.Branch)
	}
	return err
}

// checkOut fills a folder that no run knows of, and then gives it the worktree's name.
func (t Tree) checkOut(ctx context.Context) error {
	unfinished := t.Checkout
	unfinished.Root += ".new"
	err := cmp.Or(rundir.RemoveAll(unfinished.Root), os.MkdirAll(unfinished.Root, 0o700))
	for _, name := range []string{"index", mergeHead, syncJournal} {
		err = cmp.Or(err, safefile.Remove(filepath.Join(t.GitDir, name))) // of a worktree that was deleted by hand
	}
	if err == nil {
		_, err = t.In(unfinished).Run(ctx, "read-tree", "--reset", "-u", "HEAD")
	}
	if err != nil {
		return err
	}
	return os.Rename(unfinished.Root, t.Root)
}

// writeDotGit leads the run's own git, and the edit gate, to the repository.
func writeDotGit(root, gitDir string) error {
	path := filepath.Join(root, ".git")
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s should be the file that names its repository; move it away", path)
	}
	return writeLine(path, "gitdir: "+filepath.ToSlash(gitDir))
}

func writeLine(path, line string) error {
	if readLine(path) == line {
		return nil
	}
	return safefile.Write(path, []byte(line+"\n"))
}

func (t Tree) checkOnBranch(ctx context.Context) error {
	branch, err := t.Lookup(ctx, "symbolic-ref", "--quiet", "HEAD")
	if err == nil && branch != heads+t.Branch {
		err = fmt.Errorf("the worktree %s has left its branch; bring the work back to %s there", t.Root, t.Branch)
	}
	return err
}

// Uncommitted lists the files of the worktree that its branch does not hold as they are.
func (t Tree) Uncommitted(ctx context.Context) ([]string, error) {
	if !t.Exists() {
		return nil, nil
	}
	if err := t.checkOnBranch(ctx); err != nil {
		return nil, err
	}
	return t.Unsettled(ctx)
}

func (t Tree) useLock() *flock.Flock {
	return flock.New(filepath.Join(t.repository.folder, filepath.Base(t.GitDir)+".lock"))
}

// Use keeps the worktree from being removed until release is called, or the process ends.
func (t Tree) Use() (release func(), err error) {
	lock := t.useLock()
	return func() { _ = lock.Close() }, lock.RLock()
}

// inUse needs the repository's lock, as Use does.
func (t Tree) inUse() bool {
	lock := t.useLock()
	defer lock.Close()
	free, _ := lock.TryLock()
	return !free
}

// holdsWork reports whether anything would be lost with the worktree and its branch, but for ignored files.
func (t Tree) holdsWork(ctx context.Context) (bool, error) {
	uncommitted, err := t.Uncommitted(ctx)
	submodules, _ := os.ReadDir(filepath.Join(t.GitDir, "modules"))
	if err != nil || len(uncommitted)+len(submodules) > 0 {
		return true, err
	}
	tip, err := t.Tip(ctx)
	if err != nil || tip == "" {
		return err != nil, err
	}
	landed, err := t.repository.HasLanded(ctx, tip)
	return !landed, err
}

// remove deletes the worktree and its branch. The registration goes last, so Tidy finds what a crash leaves.
func (t Tree) remove(ctx context.Context) error {
	trash := t.Root + ".old"
	err := cmp.Or(rundir.RemoveAll(trash), rundir.RemoveAll(t.Root+".new"))
	if err == nil && exists(t.Root) {
		err = os.Rename(t.Root, trash)
	}
	if err == nil {
		err = rundir.RemoveAll(trash)
	}
	if err == nil {
		_, err = t.repository.git.Run(ctx, "update-ref", "-d", heads+t.Branch)
	}
	if err != nil {
		return err
	}
	return errors.Join(safefile.Remove(t.useLock().Path()), os.RemoveAll(t.GitDir))
}
