package project

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/internal/checkout"
	"github.com/agentchat-go/agentchat/internal/safefile"
)

// inertSettings shape a commit, and name no program.
const inertSettings = `^(extensions\.(objectformat|refstorage)|` +
	`core\.(repositoryformatversion|autocrlf|eol|filemode|symlinks|ignorecase|` +
	`precomposeunicode|excludesfile|attributesfile|sharedrepository))$`

// Seal returns a git that starts no other program, for a checkout that a sandboxed run can write to. In place
// of the repository's config and hooks it sees a new folder under scratch, which must be out of that run's reach.
func (g Git) Seal(ctx context.Context, scratch string) (Git, error) {
	c := g.Checkout
	g.env = slices.DeleteFunc(slices.Clone(g.env), func(entry string) bool {
		return strings.HasPrefix(entry, "GIT_")
	})
	g = g.With("GIT_DIR="+c.GitDir, "GIT_WORK_TREE="+c.Root)
	settings, err := g.Lookup(ctx, "config", "--null", "--get-regexp", inertSettings)
	if err != nil {
		return g, err
	}
	if g.private, err = os.MkdirTemp(scratch, "git-"); err != nil {
		return g, err
	}
	settings += "core.fsync\ncommitted\x00" // a worktree is deleted once its commits have landed
	// Git wants a refs folder here, but keeps refs where GIT_DIR leads.
	err = errors.Join(
		os.Mkdir(filepath.Join(g.private, "refs"), 0o700),
		safefile.WriteUnsynced(filepath.Join(g.private, "config"), configFile(settings)),
	)
	for _, name := range []string{"info/exclude", "info/attributes", "shallow"} {
		if text, missing := safefile.Read(filepath.Join(c.CommonDir, name)); missing == nil {
			err = errors.Join(err, safefile.WriteUnsynced(filepath.Join(g.private, name), text))
		}
	}
	if err != nil {
		g.Close()
	}
	return g.With("GIT_COMMON_DIR="+g.private, "GIT_OBJECT_DIRECTORY="+filepath.Join(c.CommonDir, "objects"),
		"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_OPTIONAL_LOCKS=0", "GIT_LITERAL_PATHSPECS=1"), err
}

// In returns a sealed git on another working tree of its repository.
func (g Git) In(c checkout.Checkout) Git {
	g.Checkout = c
	return g.With("GIT_DIR="+c.GitDir, "GIT_WORK_TREE="+c.Root)
}

// Detached returns a sealed git with an empty working tree and index of its own, at Root. No .gitattributes
// applies to it, so none can hide a file from a diff or choose how it is merged.
func (g Git) Detached() (Git, error) {
	dir, err := os.MkdirTemp(g.private, "tree-")
	g.Root = dir
	return g.With("GIT_WORK_TREE="+dir, "GIT_INDEX_FILE="+dir+".index"), err
}

// Unstored returns a sealed git that keeps the objects that it writes to itself, until it is closed.
func (g Git) Unstored() (Git, error) {
	objects := filepath.Join(g.private, "objects")
	err := safefile.WriteUnsynced(filepath.Join(objects, "info", "alternates"), []byte(filepath.Join(g.CommonDir, "objects")+"\n"))
	return g.With("GIT_OBJECT_DIRECTORY="+objects, "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=core.fsync",
		"GIT_CONFIG_VALUE_0=none"), err
}

// Close removes a sealed git's folder.
func (g Git) Close() { _ = os.RemoveAll(g.private) }

// configFile writes out what `git config --null` printed.
func configFile(settings string) (file []byte) {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	for setting := range strings.SplitSeq(settings, "\x00") {
		name, value, assigned := strings.Cut(setting, "\n")
		if !assigned {
			value = "true"
		}
		if section, key, ok := strings.Cut(name, "."); ok {
			file = fmt.Appendf(file, "[%s]\n%s = \"%s\"\n", section, key, escape.Replace(value))
		}
	}
	return file
}

// CheckWritable refuses a repository that would have git write outside it, as one that a run has made might.
func (g Git) CheckWritable() error {
	dotGit := filepath.Join(g.Root, ".git")
	info, err := os.Lstat(dotGit)
	isRepository := err == nil && info.IsDir() && g.CommonDir == dotGit
	isWorktree := err == nil && !info.IsDir() && g.isLinkedWorktree()
	if !isRepository && !isWorktree {
		return fmt.Errorf("%s is neither a repository nor a worktree that one lists; commit from a shell", dotGit)
	}
	return filepath.WalkDir(g.CommonDir, func(path string, entry fs.DirEntry, err error) error {
		name, _ := filepath.Rel(g.CommonDir, path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil // another git's temporary file
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{"hooks", "lfs", "modules"}, name):
			return fs.SkipDir
		case entry.Type()&fs.ModeSymlink != 0 && name != "hooks":
			return fmt.Errorf("%s is a link, which a commit could write through; commit from a shell", path)
		}
		return nil
	})
}

func (g Git) isLinkedWorktree() bool {
	text, _ := safefile.Read(filepath.Join(g.GitDir, "gitdir"))
	back := strings.TrimSpace(string(text))
	if !filepath.IsAbs(back) {
		back = filepath.Join(g.GitDir, back)
	}
	root, _ := filepath.EvalSymlinks(filepath.Dir(back))
	return root == g.Root && filepath.Dir(g.GitDir) == filepath.Join(g.CommonDir, "worktrees")
}
