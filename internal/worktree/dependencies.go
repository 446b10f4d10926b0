package worktree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/internal/paths"
)

// Dependencies are what a worktree borrows from the user's checkout, where they are installed and not tracked.
type Dependencies struct {
	Folders []string // in the user's checkout, which a run must be able to read
	// PythonPath leads to the worktree's own code, where a virtualenv's editable install leads to the user's.
	PythonPath []string
}

// borrowedIgnore keeps a borrowed folder out of commits, and tells it from one that a run or a commit has made.
const borrowedIgnore = "# Links to your own checkout's dependencies, made by agentchat.\n*\n"

// Borrow gives the worktree the node_modules and virtualenvs that lie in a folder of the user's checkout.
// Each becomes a real folder of links, so a run can add to it or replace a package, and only the worktree changes.
func (t Tree) Borrow(ctx context.Context, folder string) (borrowed Dependencies, err error) {
	user := t.repository.git
	untracked, err := user.List(ctx, "ls-files", "-z", "--others", "--directory", "--", folder)
	if err != nil {
		return borrowed, err
	}
	root, err := os.OpenRoot(t.Root)
	if err != nil {
		return borrowed, err
	}
	defer root.Close()
	for _, entry := range untracked {
		name, isFolder := strings.CutSuffix(entry, "/") // a link has no slash
		source := filepath.Join(user.Root, name)
		isVirtualenv := exists(source, "pyvenv.cfg")
		if !isFolder || path.Base(name) != "node_modules" && !isVirtualenv || !claimFolder(root, name) {
			continue
		}
		linkEntries(root, name, source)
		borrowed.Folders = append(borrowed.Folders, source)
		if isVirtualenv {
			borrowed.PythonPath = append(borrowed.PythonPath, t.editable(source)...)
		}
	}
	return borrowed, nil
}

// claimFolder reports whether a folder is for borrowed dependencies, and makes it one if it is absent or empty.
func claimFolder(root *os.Root, name string) bool {
	ignore := path.Join(name, ".gitignore")
	if info, err := root.Lstat(ignore); err == nil {
		return info.Mode().IsRegular() && info.Size() == int64(len(borrowedIgnore))
	}
	if info, err := root.Lstat(name); err == nil && (!info.IsDir() || root.Remove(name) != nil) {
		return false
	}
	if root.Mkdir(name, 0o777) != nil {
		return false
	}
	file, err := root.OpenFile(ignore, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return false
	}
	_, err = file.WriteString(borrowedIgnore)
	return errors.Join(err, file.Close()) == nil
}

// linkEntries links to whatever a folder lacks of source's entries. What fails shows as a missing package.
func linkEntries(root *os.Root, folder, source string) {
	entries, _ := os.ReadDir(source)
	for _, entry := range entries {
		name, original := path.Join(folder, entry.Name()), filepath.Join(source, entry.Name())
		switch target, notLink := os.Readlink(original); {
		case slices.Contains([]string{".cache", ".tmp", ".vite", ".vite-temp"}, entry.Name()):
			// Tools write to these, so each worktree has its own.
		case notLink == nil:
			// A workspace's package is a relative link, which must lead to the worktree's own code.
			_ = root.Symlink(target, name)
		case entry.IsDir() && (entry.Name() == ".bin" || strings.HasPrefix(entry.Name(), "@")):
			_ = root.Mkdir(name, 0o777)
			linkEntries(root, name, original)
		default:
			_ = root.Symlink(original, name)
		}
	}
}

// editable returns the worktree's counterparts of the folders that a virtualenv imports from the user's checkout.
func (t Tree) editable(virtualenv string) (folders []string) {
	files, _ := fs.Glob(os.DirFS(virtualenv), "lib/python*/site-packages/*.pth")
	for _, file := range files {
		for line := range strings.Lines(readLine(virtualenv, file)) {
			line = strings.TrimSpace(line)
			if strings.HasPrefix(line, "import __editable__") {
				line = filepath.Dir(virtualenv) // setuptools does this for packages at the top of their project
			}
			inside, err := filepath.Rel(t.repository.git.Root, paths.Real(line))
			if err == nil && filepath.IsLocal(inside) && !paths.Contains(virtualenv, line) {
				folders = append(folders, filepath.Join(t.Root, inside))
			}
		}
	}
	return folders
}
