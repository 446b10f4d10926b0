package githook

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// vetoingHooks can refuse a commit and are skipped by --no-verify. The guard prefers the first.
var vetoingHooks = []string{event, "pre-commit"}

// hookFolder is where git takes a working tree's hook files from.
type hookFolder struct {
	dir  string
	own  bool   // it is the repository's own, so we may write there
	root string // of the working tree
}

func (r Repository) findHooks(ctx context.Context) (hookFolder, error) {
	dir, err := r.git.Run(ctx, "rev-parse", "--git-path", "hooks")
	if err != nil {
		return hookFolder{}, err
	}
	if dir = filepath.Clean(dir); !filepath.IsAbs(dir) {
		dir = filepath.Join(r.git.Root, dir)
	}
	if filepath.Base(dir) == "hooks" && sameFile(filepath.Dir(dir), r.git.CommonDir) && !isLink(r.ownHooks()) {
		return hookFolder{dir: r.ownHooks(), own: true, root: r.git.Root}, nil
	}
	return hookFolder{dir: dir, root: r.git.Root}, nil
}

// ownScript returns the script in which the user's own commands for a hook belong.
// That is the hook's file, unless a manager writes that file and runs another for the user.
func (h hookFolder) ownScript(name string) string {
	hook := filepath.Join(h.dir, name)
	switch text := read(hook); {
	case isPreCommits(text):
		return hook + ".legacy"
	case filepath.Base(h.dir) == "_": // husky
		return filepath.Join(filepath.Dir(h.dir), name)
	}
	return hook
}

// isPreCommits reports whether pre-commit or prek wrote a hook.
func isPreCommits(hook string) bool { return strings.Contains(hook, "hook-impl") }

// scripts lists the files whose commands git runs for a hook.
func (h hookFolder) scripts(name string) []string {
	hook := filepath.Join(h.dir, name)
	if !executable(hook) {
		return nil
	}
	scripts := []string{hook}
	// husky, whose scripts lie outside this folder, runs them whatever their mode.
	if own := h.ownScript(name); executable(own) || filepath.Dir(own) != h.dir {
		scripts = append(scripts, own)
	}
	if strings.Contains(read(hook), "call_lefthook") {
		for _, pattern := range []string{"lefthook*.*", ".lefthook*.*", ".config/lefthook*.*"} {
			configs, _ := fs.Glob(os.DirFS(h.root), pattern)
			for _, config := range configs {
				scripts = append(scripts, filepath.Join(h.root, config))
			}
		}
	}
	return scripts
}

// scriptWith returns a file that git runs before a commit and that has text outside a comment, or "".
func (h hookFolder) scriptWith(text string) string {
	for _, name := range vetoingHooks {
		for _, script := range h.scripts(name) {
			for line := range strings.Lines(read(script)) {
				if strings.Contains(line, text) && !strings.HasPrefix(strings.TrimSpace(line), "#") {
					return script
				}
			}
		}
	}
	return ""
}

// read returns a file's bytes as they are, or "" if it has none to give.
func read(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

func executable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && (info.Mode()&0o111 != 0 || runtime.GOOS == "windows")
}

func isLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
