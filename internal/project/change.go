package project

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode"

	"github.com/agentchat-go/agentchat/api"
)

// Change is what a commit would do.
type Change struct {
	Parent string // HEAD, or "" before the first commit
	Files  []File
}

// File is one changed path. The mode of one that is absent is all zeros.
type File struct {
	Path                     string
	OldMode, OldID, Mode, ID string
}

// Paths lists the changed paths, as the relay takes them.
func (c Change) Paths() []string {
	return mapped(c.Files, func(f File) string { return Printable(f.Path) })
}

// Printable replaces what a file's name may hold and a path on the relay may not.
func Printable(path string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, path)
}

// Digest names the change by each file's content before and after, so commits to other files leave it as it is.
func (c Change) Digest() string {
	sum := sha256.New()
	for _, f := range c.Files {
		fmt.Fprintf(sum, "%s %s %s %s %s\x00", f.OldMode, f.OldID, f.Mode, f.ID, f.Path)
	}
	return fmt.Sprintf("sha256:%x", sum.Sum(nil))
}

// Staged returns the change that the index holds. What a merge brings in unaltered is no part of it.
func (g Git) Staged(ctx context.Context) (change Change, err error) {
	if change.Parent, err = g.head(ctx); err != nil {
		return change, err
	}
	if change.Files, err = g.stagedSince(ctx, change.Parent); err != nil {
		return change, err
	}
	merged, _ := os.ReadFile(filepath.Join(g.GitDir, "MERGE_HEAD"))
	for other := range strings.FieldsSeq(string(merged)) {
		files, err := g.stagedSince(ctx, other)
		if err != nil {
			return change, err
		}
		differs := map[string]bool{}
		for _, f := range files {
			differs[f.Path] = true
		}
		change.Files = slices.DeleteFunc(change.Files, func(f File) bool { return !differs[f.Path] })
	}
	return change, nil
}

func (g Git) head(ctx context.Context) (string, error) {
	if g.base != nil {
		return *g.base, nil
	}
	return g.Lookup(ctx, "rev-parse", "--quiet", "--verify", "HEAD")
}

func (g Git) stagedSince(ctx context.Context, commit string) (files []File, err error) {
	if commit == "" {
		if commit, err = g.Run(ctx, "hash-object", "-t", "tree", "--stdin"); err != nil {
			return nil, err
		}
	}
	items, err := g.List(ctx, "diff-index", "--cached", "--raw", "-z", "--no-abbrev", "--no-renames", "--ita-invisible-in-index",
		"--ignore-submodules=dirty", "--end-of-options", commit, "--")
	for pair := range slices.Chunk(items, 2) {
		f := File{Path: pair[len(pair)-1]}
		if _, err := fmt.Sscanf(pair[0], ":%s %s %s %s", &f.OldMode, &f.Mode, &f.OldID, &f.ID); err != nil {
			return nil, fmt.Errorf("cannot read what git diff-index printed: %w", err)
		}
		files = append(files, f)
	}
	return files, err
}

// Snapshot returns a sealed git whose index is HEAD with these paths as they are in the working tree. The real index
// is left alone, and so is the rest of the repository unless the files' content is to be stored.
func (g Git) Snapshot(ctx context.Context, paths []string, store bool) (Git, error) {
	entries, err := g.List(ctx, append([]string{"status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=all", "--"}, paths...)...)
	if err != nil {
		return g, err
	}
	names := slices.Compact(slices.Sorted(slices.Values(mapped(entries, func(entry string) string { return entry[len("XY "):] }))))
	attributes, err := g.Fed(names...).List(ctx, "check-attr", "-z", "--stdin", "filter")
	if err != nil {
		return g, err
	}
	for a := range slices.Chunk(attributes, 3) {
		if a[2] != "unspecified" && a[2] != "unset" {
			return g, fmt.Errorf("%s needs a git filter, and none is run from here; stage it in a shell", a[0])
		}
	}
	copies := filepath.Join(g.private, "tree")
	present, gone, err := copyFiles(g.Root, copies, names)
	if err != nil {
		return g, err
	}
	parent, err := g.head(ctx)
	snapshot := g.With("GIT_INDEX_FILE="+filepath.Join(g.private, "index"), "GIT_WORK_TREE="+copies)
	snapshot.Root = copies
	if err == nil {
		_, err = snapshot.Run(ctx, "read-tree", cmp.Or(parent, "--empty"))
	}
	if err == nil {
		_, err = snapshot.Fed(gone...).Run(ctx, "update-index", "--force-remove", "-z", "--stdin")
	}
	if err == nil {
		args := []string{"update-index", "--add", "--replace", "-z"}
		if !store {
			args = append(args, "--info-only")
		}
		_, err = snapshot.Fed(present...).Run(ctx, append(args, "--stdin")...)
	}
	snapshot.base = &parent
	return snapshot, err
}

// copyFiles reads through os.Root because git could be raced, by a folder that turns into a link, to read any file at all.
func copyFiles(from, to string, names []string) (present, gone []string, err error) {
	if err := os.Mkdir(to, 0o700); err != nil {
		return nil, nil, err
	}
	source, err := os.OpenRoot(from)
	if err != nil {
		return nil, nil, err
	}
	defer source.Close()
	target, err := os.OpenRoot(to)
	if err != nil {
		return nil, nil, err
	}
	defer target.Close()
	for _, name := range names {
		if strings.HasSuffix(name, "/") {
			continue // another repository
		}
		folder := filepath.Dir(filepath.Join(from, name))
		resolved, _ := filepath.EvalSymlinks(folder)
		info, err := source.Lstat(name)
		if resolved != folder || errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || err == nil && info.IsDir() {
			gone = append(gone, name)
			continue
		}
		if err == nil {
			err = copyFile(source, target, name, info.Mode())
		}
		if err != nil {
			return nil, nil, err
		}
		present = append(present, name)
	}
	return present, gone, nil
}

func copyFile(source, target *os.Root, name string, mode fs.FileMode) error {
	if err := target.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	if mode&fs.ModeSymlink != 0 {
		link, err := source.Readlink(name)
		if err != nil {
			return err
		}
		return target.Symlink(link, name)
	}
	if !mode.IsRegular() {
		return fmt.Errorf("%s is neither a file nor a link; leave it out", name)
	}
	in, err := source.Open(name)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := target.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode.Perm()|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}

// Describe names a change for an approval: these paths as they are in the working tree, or without any, what is staged.
// A digest that is given stands for a change that git does not hold.
func (p Place) Describe(ctx context.Context, scratch string, typed []string, digest string) (api.ChangeSet, error) {
	p, paths, err := p.Locate(typed)
	if err != nil || digest != "" {
		return api.ChangeSet{Origin: p.Origin(), Paths: paths, Digest: digest}, err
	}
	if p.Checkout == nil {
		return api.ChangeSet{}, fmt.Errorf("this folder is in no checkout of %s; ask from one, or give paths and a digest of the change", p.Project)
	}
	git, err := Plain(*p.Checkout).Seal(ctx, scratch)
	if err != nil {
		return api.ChangeSet{}, err
	}
	defer git.Close()
	nothing := errors.New("nothing is staged; stage the change with `git add`, or give its paths")
	if len(paths) > 0 {
		if git, err = git.Snapshot(ctx, paths, false); err != nil {
			return api.ChangeSet{}, err
		}
		nothing = errors.New("those paths are as in the last commit; make the change first, since an approval covers its exact content")
	}
	change, err := git.Staged(ctx)
	if err == nil && len(change.Files) == 0 {
		err = nothing
	}
	return api.ChangeSet{Origin: p.Origin(), Paths: change.Paths(), Digest: change.Digest()}, err
}
