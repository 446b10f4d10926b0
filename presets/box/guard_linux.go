package box

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/agentchat-go/agentchat/internal/paths"
)

// guard mounts each guarded name over itself, read-only. A name that is absent needs an empty placeholder for that.
// The caller calls release when the command has ended.
func (b Box) guard(w *bubblewrap) (release func(), err error) {
	if len(b.Guarded) == 0 {
		return func() {}, nil
	}
	// Another command may be changing the folder, so nothing in it is opened by a path that could lead out.
	root, err := os.OpenRoot(b.Dir)
	if err != nil {
		return nil, err
	}
	g := &guard{bubblewrap: w, root: root, links: Links{}}
	if g.folder, err = root.Open("."); err != nil {
		root.Close()
		return nil, err
	}
	// Where the file system has no locks, release gets none either and leaves the placeholders to the listener.
	_ = syscall.Flock(int(g.folder.Fd()), syscall.LOCK_SH)
	for _, name := range b.Guarded {
		if err := g.add(name); err != nil {
			g.release()
			return nil, err
		}
	}
	return g.release, nil
}

type guard struct {
	*bubblewrap
	root   *os.Root
	folder *os.File // locked by every command that works in it
	made   []string
	pinned []string
	links  Links
}

func (g *guard) add(name string) error {
	name, isFolder := strings.CutSuffix(name, "/")
	if parent := path.Dir(name); parent != "." && !slices.Contains(g.pinned, parent) {
		// As a mount of its own, the parent cannot be moved aside.
		if err := g.bind("--bind-fd", parent, true); err != nil {
			return err
		}
		g.pinned = append(g.pinned, parent)
	}
	return g.bind("--ro-bind-fd", name, isFolder)
}

// bind mounts a name, or what it leads to. Nothing can be mounted on a link itself, so release looks at that again.
func (g *guard) bind(option, name string, isFolder bool) error {
	if target, err := g.root.Readlink(name); err == nil {
		g.links[name] = target
	}
	name, err := filepath.Rel(g.root.Name(), paths.Real(filepath.Join(g.root.Name(), name)))
	if err != nil || !filepath.IsLocal(name) || name == "." {
		return nil // the view decides about any other folder
	}
	if err := g.makePlaceholder(name, isFolder); err == nil {
		g.made = append(g.made, name)
	} else if !errors.Is(err, fs.ErrExist) {
		return err
	}
	file, err := g.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	g.bubblewrap.add(option, g.pass(file), filepath.Join(g.root.Name(), name))
	return nil
}

func (g *guard) makePlaceholder(name string, isFolder bool) error {
	if isFolder {
		return g.root.Mkdir(name, 0o777)
	}
	file, err := g.root.OpenFile(name, os.O_CREATE|os.O_EXCL, 0o444)
	if err != nil {
		return err
	}
	return file.Close()
}

// release removes the placeholders, unless that would lift the mounts of another command.
func (g *guard) release() {
	defer g.root.Close()
	defer g.folder.Close()
	g.links.Restore(g.root.Name())
	if syscall.Flock(int(g.folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		return
	}
	for _, name := range slices.Backward(g.made) {
		if info, err := g.root.Lstat(name); err == nil && (info.IsDir() || info.Size() == 0) {
			_ = g.root.Remove(name) // fails for a folder that is not empty
		}
	}
}
