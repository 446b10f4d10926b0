// Package worktree gives each ticket a worktree and a branch, and moves work between those and the integration branch.
//
// It runs outside any sandbox on files that a hostile run can write. So git is sealed (see project.Git.Seal), a
// worktree is found from the repository and never from its own .git file, merges are made among objects alone, and
// files are read and written through os.Root. Each change is made under the repository's lock, in steps that can be
// done again.
package worktree

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/backoff"
	"github.com/agentchat-go/agentchat/internal/checkout"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/project"
	"github.com/agentchat-go/agentchat/internal/safefile"
)

// Integration is the branch that tickets start from and land on.
const Integration = "agentchat/integration"

const (
	heads = "refs/heads/"
	// lockPatience outlasts the checkout of a large worktree, and is inside a coding agent's limit for a tool.
	lockPatience = 100 * time.Second
	// gitLockPatience is how long a lock file of git's must last to count as that of a git which was killed.
	gitLockPatience = 2 * time.Second
)

// Repository is a project's repository, as seen from one of its checkouts.
type Repository struct {
	git    project.Git // sealed
	folder string      // that its worktrees are made in
	lock   *flock.Flock
}

// Options say who works on a repository, and with what.
type Options struct {
	Agent    api.Handle // whom commits name
	Path     string     // where git is looked for
	Scratch  string     // a folder that is out of every run's reach
	UserHome string     // where worktrees are kept; the default is this process's
}

// Folder is where a user's worktrees are kept.
func Folder(userHome string) string {
	return filepath.Join(paths.Real(userHome), ".agentchat-worktrees")
}

// Open prepares to work on the repository of a checkout.
func Open(ctx context.Context, c checkout.Checkout, options Options) (*Repository, error) {
	own, _ := os.UserHomeDir()
	user := cmp.Or(options.UserHome, own, options.Scratch)
	common := paths.Real(c.CommonDir)
	all := Folder(user)
	r := &Repository{folder: filepath.Join(all, fmt.Sprintf("%.4x", sha256.Sum256([]byte(common))))}

	// A run may have put a git of its own in a worktree, or in the checkout.
	safe := slices.DeleteFunc(filepath.SplitList(options.Path), func(dir string) bool {
		inCheckout := paths.Contains(c.Root, dir) && !paths.Contains(c.Root, user)
		return !filepath.IsAbs(dir) || paths.Contains(all, dir) || inCheckout
	})
	git, err := project.OnPath(c, strings.Join(safe, string(filepath.ListSeparator)))
	if err == nil {
		git, err = git.Seal(ctx, options.Scratch)
	}
	r.git = git.As(options.Agent)
	return r, err
}

// Close gives up the lock, if it was taken, and what Open made.
func (r *Repository) Close() {
	if r.lock != nil {
		_ = r.lock.Close()
	}
	r.git.Close()
}

// Git returns the sealed git of the checkout that the repository was opened from.
func (r *Repository) Git() project.Git { return r.git }

// Lock waits until no other process of ours is changing the repository's worktrees or their branches.
// The lock is the system's, so it ends with its process. It lies where no sandbox can take it.
func (r *Repository) Lock(ctx context.Context) error {
	if err := cmp.Or(r.git.CheckWritable(), os.MkdirAll(r.folder, 0o700)); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	r.lock = flock.New(filepath.Join(r.folder, "repository.lock"))
	if _, err := r.lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return fmt.Errorf("another run is changing the repository's worktrees (%w); try again", err)
	}
	r.breakGitLocks(ctx)
	return nil
}

// breakGitLocks removes the lock files that a killed git has left on our own branches and worktrees.
func (r *Repository) breakGitLocks(ctx context.Context) {
	common := os.DirFS(r.git.CommonDir)
	left := map[string]safefile.Stamp{}
	admin := "worktrees/" + adminPrefix + "*/"
	for _, pattern := range []string{heads + "agentchat/*.lock", admin + "index.lock", admin + "HEAD.lock"} {
		names, _ := fs.Glob(common, pattern)
		for _, name := range names {
			path := filepath.Join(r.git.CommonDir, name)
			left[path] = safefile.StampOf(path)
		}
	}
	if len(left) == 0 || !backoff.Sleep(ctx, gitLockPatience) {
		return
	}
	for path, stamp := range left {
		if stamp.Same(safefile.StampOf(path)) {
			_ = os.Remove(path) // if it stays, git names it
		}
	}
}

// Check says why tickets could not be worked in worktrees of this repository.
func (r *Repository) Check(ctx context.Context) error {
	printed, err := r.git.Run(ctx, "version")
	if err != nil {
		return err
	}
	var major, minor int
	// That is when merge-tree learnt to merge.
	if _, _ = fmt.Sscanf(printed, "git version %d.%d", &major, &minor); major < 2 || major == 2 && minor < 38 {
		return fmt.Errorf("worktrees need git 2.38 or later, and this is %.40s; upgrade it", printed)
	}
	if _, err := r.base(ctx); err != nil {
		return err
	}
	if inTheWay, _ := r.tip(ctx, heads+"agentchat"); inTheWay != "" {
		return fmt.Errorf("git cannot have %s beside your branch agentchat; rename that with "+
			"`git branch -m agentchat NAME`", Integration)
	}
	return r.git.CheckWritable()
}

// tip returns the commit that a name leads to, or "".
func (r *Repository) tip(ctx context.Context, name string) (string, error) {
	return r.git.Lookup(ctx, "rev-parse", "--quiet", "--verify", name+"^{commit}")
}

// base returns the integration branch's commit, or the one that it would start at.
func (r *Repository) base(ctx context.Context) (string, error) {
	head := "HEAD"
	if strings.HasPrefix(filepath.Base(r.git.GitDir), adminPrefix) {
		head = "main-worktree/HEAD" // a ticket's own work must not become the start
	}
	for _, name := range []string{heads + Integration, head} {
		if commit, err := r.tip(ctx, name); commit != "" || err != nil {
			return commit, err
		}
	}
	return "", errors.New("the repository has no commit to start a ticket from; make one")
}

// integration is base, and starts the branch if there is none.
func (r *Repository) integration(ctx context.Context) (string, error) {
	if commit, err := r.tip(ctx, heads+Integration); commit != "" || err != nil {
		return commit, err
	}
	commit, err := r.base(ctx)
	if err != nil {
		return "", err
	}
	return commit, r.move(ctx, Integration, "", commit, "branch: Created from HEAD")
}

// move moves a branch, unless it is no longer where it was. An empty from means that it must not exist.
func (r *Repository) move(ctx context.Context, branch, from, to, why string) error {
	_, err := r.git.Run(ctx, "update-ref", "-m", why, heads+branch, to, from)
	return err
}

// Contains reports whether a commit is head or one of its ancestors.
func (r *Repository) Contains(ctx context.Context, head, commit string) (bool, error) {
	beyond, err := r.git.Run(ctx, "rev-list", "--max-count=1", commit, "^"+head, "--")
	return beyond == "" && err == nil, err
}

// HasLanded reports whether the integration branch holds a commit.
func (r *Repository) HasLanded(ctx context.Context, commit string) (bool, error) {
	base, err := r.base(ctx)
	if err != nil {
		return false, err
	}
	return r.Contains(ctx, base, commit)
}

// checkNotCheckedOut refuses to move the integration branch under somebody's index and files.
func (r *Repository) checkNotCheckedOut(ctx context.Context) error {
	names := []string{"main-worktree/HEAD"}
	others, _ := os.ReadDir(filepath.Join(r.git.CommonDir, "worktrees"))
	for _, other := range others {
		if !strings.HasPrefix(other.Name(), adminPrefix) {
			names = append(names, "worktrees/"+other.Name()+"/HEAD")
		}
	}
	for _, name := range names {
		if branch, _ := r.git.Lookup(ctx, "symbolic-ref", "--quiet", name); branch == heads+Integration {
			return fmt.Errorf("%s is checked out, and landing would change it under its user; "+
				"they must leave it, as with `git switch --detach`", Integration)
		}
	}
	return nil
}

// readLine returns the content of one of git's small files, or "".
func readLine(path ...string) string {
	text, _ := safefile.Read(filepath.Join(path...))
	return strings.TrimSpace(string(text))
}

func exists(path ...string) bool {
	_, err := os.Lstat(filepath.Join(path...))
	return err == nil
}
