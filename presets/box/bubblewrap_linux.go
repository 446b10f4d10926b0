package box

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/agentchat-go/agentchat/internal/environ"
	"github.com/agentchat-go/agentchat/internal/paths"
)

// bubblewrap gathers the arguments of bwrap, and the open files that they refer to.
type bubblewrap struct {
	args  []string
	files []*os.File
}

func (w *bubblewrap) add(args ...string) { w.args = append(w.args, args...) }

// pass returns the number under which bwrap will have a file.
func (w *bubblewrap) pass(file *os.File) string {
	w.files = append(w.files, file)
	return strconv.Itoa(2 + len(w.files))
}

func (w *bubblewrap) close() {
	for _, file := range w.files {
		file.Close()
	}
}

func (b Box) run(ctx context.Context, c Command) error {
	program := environ.List{"PATH=" + b.Path}.LookPath("/", "bwrap")
	if program == "" {
		return errors.New("bwrap is not on PATH")
	}
	w := &bubblewrap{args: []string{"--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent", "--new-session"}}
	defer w.close()
	argv := c.Argv
	if b.hasProxy() {
		// It is passed first, since Enter expects it at handoverFD.
		inside, err := awaitListener(ctx, newProxy(b.View.Hosts, c.Blocked))
		if err != nil {
			return err
		}
		w.pass(inside)
		argv = slices.Concat(b.Enter, argv)
		b.Env = withProxy(b.Env, proxyAddress, b.View.NoProxy())
		b.View.Read = append(slices.Clip(b.View.Read), paths.Real(b.Enter[0]))
		argv[0] = paths.Real(argv[0])
	}
	if b.Online {
		w.add("--share-net")
		b.View.Read = append(slices.Clip(b.View.Read), paths.Outermost([]string{"/etc/resolv.conf"})...)
	} else {
		filter, err := systemCallFilter()
		if err != nil {
			return err
		}
		w.add("--seccomp", w.pass(filter))
	}
	b.mount(w)
	release, err := b.guard(w)
	if err != nil {
		return fmt.Errorf("cannot guard the settings in %s: %w", b.Dir, err)
	}
	defer release()

	w.add("--chdir", b.Dir, "--")
	process := b.process(ctx, c, program, append(w.args, argv...))
	process.ExtraFiles = w.files
	return process.Run()
}

// mount builds a file system that has only the view in it.
func (b Box) mount(w *bubblewrap) {
	w.add("--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp")
	for _, name := range []string{"/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"} {
		if target, err := os.Readlink(name); err == nil {
			w.add("--symlink", target, name)
		}
	}

	var mounts [][]string // each ends in its place
	sealed := []string{"/"}
	for _, path := range b.View.Read {
		mounts = append(mounts, []string{"--ro-bind-try", path, path})
	}
	for _, path := range b.View.Hidden {
		switch info, err := os.Stat(path); {
		case err != nil:
		case info.IsDir():
			mounts = append(mounts, []string{"--tmpfs", path})
			sealed = append(sealed, path)
		default:
			mounts = append(mounts, []string{"--ro-bind", os.DevNull, path})
		}
	}
	for _, path := range b.View.Write {
		mounts = append(mounts, []string{"--bind", path, path})
	}
	for _, path := range b.View.Repository {
		mounts = append(mounts, []string{"--ro-bind", path, path})
	}
	// A folder is mounted before what lies in it. Of two mounts at one place, the later one counts.
	slices.SortStableFunc(mounts, func(a, b []string) int { return cmp.Compare(len(a[len(a)-1]), len(b[len(b)-1])) })
	w.add(slices.Concat(mounts...)...)
	for _, path := range sealed {
		if !slices.Contains(b.View.Write, path) {
			w.add("--remount-ro", path)
		}
	}
}
