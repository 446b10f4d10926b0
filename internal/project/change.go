package project

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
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

// Absent is the mode of a file that is not there.
const Absent = "000000"

// Only returns the change to those files whose paths pass a test.
func (c Change) Only(keep func(path string) bool) Change {
	c.Files = slices.DeleteFunc(slices.Clone(c.Files), func(f File) bool { return !keep(f.Path) })
	return c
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

// DigestPrefix starts each digest that is made from a change's content.
const DigestPrefix = "sha256:"

// Digest names the change by each file's content before and after, so commits to other files leave it as it is.
func (c Change) Digest() string {
	sum := sha256.New()
	for _, f := range c.Files {
		fmt.Fprintf(sum, "%s %s %s %s %s\x00", f.OldMode, f.OldID, f.Mode, f.ID, f.Path)
	}
	return fmt.Sprintf("%s%x", DigestPrefix, sum.Sum(nil))
}

// Staged returns the change that the index holds. What a merge brings in unaltered is no part of it.
func (g Git) Staged(ctx context.Context) (change Change, err error) {
	if change.Parent, err = g.head(ctx); err != nil {
		return change, err
	}
	if change.Files, err = g.StagedSince(ctx, change.Parent); err != nil {
		return change, err
	}
	merged, _ := os.ReadFile(filepath.Join(g.GitDir, "MERGE_HEAD"))
	for other := range strings.FieldsSeq(string(merged)) {
		files, err := g.StagedSince(ctx, other)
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

// StagedSince lists the files in which the index differs from a commit or a tree. An empty one stands for none.
func (g Git) StagedSince(ctx context.Context, commit string) (files []File, err error) {
	if commit == "" {
		if commit, err = g.Run(ctx, "hash-object", "-t", "tree", "--stdin"); err != nil {
			return nil, err
		}
	}
	return g.files(ctx, "diff-index", "--cached", "--ita-invisible-in-index", "--ignore-submodules=dirty",
		"--end-of-options", commit, "--")
}

// Between returns the change from one commit or tree to another.
func (g Git) Between(ctx context.Context, from, to string) (Change, error) {
	files, err := g.files(ctx, "diff-tree", "-r", "--end-of-options", from, to, "--")
	return Change{Parent: from, Files: files}, err
}

// Of returns what a commit changed in its first parent.
func (g Git) Of(ctx context.Context, commit string) (Change, error) {
	files, err := g.files(ctx, "diff-tree", "-r", "--root", "--no-commit-id", "--diff-merges=first-parent",
		"--end-of-options", commit, "--")
	return Change{Files: files}, err
}

func (g Git) files(ctx context.Context, command string, args ...string) (files []File, err error) {
	items, err := g.List(ctx, append([]string{command, "--raw", "-z", "--no-abbrev", "--no-renames"}, args...)...)
	if err != nil {
		return nil, err
	}
	for pair := range slices.Chunk(items, 2) {
		f := File{Path: pair[len(pair)-1]}
		if _, err := fmt.Sscanf(pair[0], ":%s %s %s %s", &f.OldMode, &f.Mode, &f.OldID, &f.ID); err != nil {
			return nil, fmt.Errorf("cannot read what git %s printed: %w", command, err)
		}
		files = append(files, f)
	}
	return files, nil
}
