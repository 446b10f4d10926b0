package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Unsettled lists the files, among paths if any are given, on which HEAD, the index and the working tree do not
// all agree. Ignored files are left out, and so are the empty, read-only placeholders of a sandbox.
func (g Git) Unsettled(ctx context.Context, paths ...string) ([]string, error) {
	args := []string{"status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=all",
		"--"}
	entries, err := g.List(ctx, append(args, paths...)...)
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(entry string) bool {
		name, untracked := strings.CutPrefix(entry, "?? ")
		if !untracked {
			return false
		}
		info, err := os.Lstat(filepath.Join(g.Root, name))
		return err == nil && info.Mode().IsRegular() && info.Size() == 0 && info.Mode()&0o222 == 0
	})
	names := mapped(entries, func(entry string) string { return entry[len("XY "):] })
	slices.Sort(names)
	return slices.Compact(names), nil
}

// Snapshot returns a sealed git whose index is HEAD with these paths as they are in the working tree.
// The real index is left alone.
func (g Git) Snapshot(ctx context.Context, paths []string) (Git, error) {
	parent, err := g.head(ctx)
	if err != nil {
		return g, err
	}
	return g.SnapshotOn(ctx, parent, paths)
}

// SnapshotOn is Snapshot with another commit or tree in place of HEAD.
func (g Git) SnapshotOn(ctx context.Context, base string, paths []string) (Git, error) {
	names, err := g.Unsettled(ctx, paths...)
	if err != nil {
		return g, err
	}
	snapshot, err := g.Detached()
	if err != nil {
		return g, err
	}
	present, gone, err := copyFiles(g.Root, snapshot.Root, names)
	if err == nil {
		_, err = snapshot.Run(ctx, "read-tree", cmp.Or(base, "--empty"))
	}
	if err == nil {
		_, err = snapshot.Fed(gone...).Run(ctx, "update-index", "--force-remove", "-z", "--stdin")
	}
	if err == nil {
		_, err = snapshot.Fed(present...).Run(ctx, "update-index", "--add", "--replace", "-z", "--stdin")
	}
	if err != nil {
		return g, err
	}
	snapshot.base = &base
	changed, err := snapshot.StagedSince(ctx, base)
	if err != nil {
		return g, err
	}
	return snapshot, g.checkUnfiltered(ctx, changed)
}

// checkUnfiltered refuses files that would be stored wrongly without their filter.
func (g Git) checkUnfiltered(ctx context.Context, files []File) error {
	names := mapped(files, func(f File) string { return f.Path })
	attributes, err := g.Fed(names...).List(ctx, "check-attr", "-z", "--stdin", "filter")
	if err != nil {
		return err
	}
	for a := range slices.Chunk(attributes, 3) {
		if a[2] != "unspecified" && a[2] != "unset" {
			return fmt.Errorf("%s needs a git filter, and none is run from here; stage it in a shell", a[0])
		}
	}
	return nil
}

// copyFiles reads through os.Root because git could be raced, by a folder that turns into a link, to read any file at all.
func copyFiles(from, to string, names []string) (present, gone []string, err error) {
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
