package worktree

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/agentchat-go/agentchat/internal/project"
)

const (
	submoduleMode = "160000"
	// arriving is the name that a file has in the worktree until it is whole.
	arriving = ".agentchat-arriving"
)

// writeFiles makes a change, whose new content is in a tree, to the worktree's files. Git writes them to a folder
// of its own, since in the worktree a run could race it, with a folder that turns into a link, to write anywhere.
func (t Tree) writeFiles(ctx context.Context, tree string, change project.Change) error {
	git, err := t.Detached()
	if err != nil {
		return err
	}
	var written []string
	for _, f := range change.Files {
		if f.Mode != project.Absent {
			written = append(written, f.Path)
		}
	}
	if _, err = git.Run(ctx, "read-tree", tree); err == nil {
		_, err = git.Fed(written...).Run(ctx, "checkout-index", "-z", "--stdin")
	}
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(t.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	// Removals come first, since a file may take the place of a folder.
	for _, f := range change.Files {
		if f.Mode == project.Absent {
			if err := removeFile(root, f); err != nil {
				return err
			}
		}
	}
	for _, name := range written {
		if err := replaceFile(root, name, filepath.Join(git.Root, name)); err != nil {
			return err
		}
	}
	return nil
}

// removeFile also removes the folders that it leaves empty.
func removeFile(root *os.Root, f project.File) error {
	if err := root.Remove(f.Path); err != nil && !errors.Is(err, fs.ErrNotExist) && f.OldMode != submoduleMode {
		return err
	}
	for dir := path.Dir(f.Path); dir != "."; dir = path.Dir(dir) {
		if info, err := root.Lstat(dir); err != nil || !info.IsDir() || root.Remove(dir) != nil {
			break
		}
	}
	return nil
}

// replaceFile puts a copy of a file or a link under a name, in one step. A folder stands for a submodule.
func replaceFile(root *os.Root, name, source string) error {
	info, err := os.Lstat(source)
	if err != nil {
		return err
	}
	if info.IsDir() {
		return root.MkdirAll(name, 0o777)
	}
	if err := cmp.Or(root.MkdirAll(path.Dir(name), 0o777), root.RemoveAll(arriving)); err != nil {
		return err
	}
	defer func() { _ = root.Remove(arriving) }()
	if target, notLink := os.Readlink(source); notLink == nil {
		err = root.Symlink(target, arriving)
	} else {
		err = copyInto(root, source, info.Mode().Perm())
	}
	if err != nil {
		return err
	}
	return root.Rename(arriving, name)
}

func copyInto(root *os.Root, source string, mode fs.FileMode) error {
	in, err := os.Open(source)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := root.OpenFile(arriving, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}
