package gate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/google/shlex"

	"github.com/agentchat-go/agentchat/internal/checkout"
	"github.com/agentchat-go/agentchat/internal/hostsession"
	"github.com/agentchat-go/agentchat/internal/keyfolders"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/project"
	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/listener"
)

const (
	hookName = "pre-commit"
	hookMark = "# agentchat commit guard, format 1."
	// earlierDir is as deep as "hooks" and holds the earlier hook under its own name, beside links to its
	// neighbours, because hook managers find their work from the path that they were started by.
	earlierDir = "hooks.before-agentchat"
)

// The earlier hook runs first, since it may change what is staged.
const hookScript = `#!/bin/sh
` + hookMark + ` Undo with: agentchat hooks remove git
earlier="$(dirname "$0")/../` + earlierDir + `/` + hookName + `"
if [ -x "$earlier" ]; then "$earlier" "$@" || exit; fi
exec %s hooks run git --default-home %s
`

// Hook is the commit guard's place in one repository.
type Hook struct {
	checkout.Checkout
	Path    string
	earlier string
}

// FindHook returns the place for the repository around the working directory.
func FindHook() (Hook, error) {
	c, err := checkout.Find(".")
	if err != nil {
		return Hook{}, fmt.Errorf("%w; run this in the project's", err)
	}
	return Hook{c, filepath.Join(c.CommonDir, "hooks", hookName), filepath.Join(c.CommonDir, earlierDir, hookName)}, nil
}

// Installed reports whether the hook is ours.
func (h Hook) Installed() bool {
	text, _ := safefile.Read(h.Path)
	return bytes.Contains(text, []byte(hookMark))
}

// Diverted returns an error if git takes its hooks from a folder that is not this repository's alone.
func (h Hook) Diverted(ctx context.Context, home paths.Home) error {
	own := filepath.Dir(h.Path)
	dir, err := project.Plain(h.Checkout).Run(ctx, "rev-parse", "--git-path", "hooks")
	if err != nil {
		return err
	}
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(h.Root, dir)
	}
	link, _ := os.Readlink(own)
	if link == "" && sameFolder(filepath.Dir(dir), h.CommonDir) && filepath.Base(dir) == "hooks" {
		return nil
	}
	return fmt.Errorf("git takes its hooks from %s, which a hook manager or other repositories may own; end your pre-commit script with `%s`", dir, home.Command("hooks", "run", "git"))
}

func sameFolder(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// Add installs the guard in front of git's commits, after any hook that is there. It reports whether there was one.
func (h Hook) Add(ctx context.Context, agent listener.Agent) (chained bool, err error) {
	if h.Project == "" {
		return false, project.Missing(ctx, agent.Client, agent.Home)
	}
	if err := h.Diverted(ctx, agent.Home); err != nil {
		return false, err
	}
	described, err := agent.Project(h.Project).Get(ctx)
	if err != nil {
		return false, agent.Explain(err)
	}
	self, err := paths.Program()
	if err != nil {
		return false, err
	}
	if err := safefile.WriteJSON(memoPath(h.Checkout), memo{Version: memoVersion, Project: h.Project, Protected: described.Protected}); err != nil {
		return false, err
	}
	if exists(h.Path) && !h.Installed() {
		if err := h.setAside(); err != nil {
			return false, err
		}
	}
	if err := safefile.Write(h.Path, fmt.Appendf(nil, hookScript, shellWord(self), shellWord(string(agent.Home)))); err != nil {
		return false, err
	}
	return exists(h.earlier), os.Chmod(h.Path, 0o755)
}

// shellWord quotes for sh, which git runs hooks with on Windows too.
func shellWord(path string) string {
	return "'" + strings.ReplaceAll(filepath.ToSlash(path), "'", `'\''`) + "'"
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (h Hook) setAside() error {
	if exists(h.earlier) {
		return fmt.Errorf("another hook has replaced the guard, which had set aside %s; delete that if it is no longer wanted, and try again", h.earlier)
	}
	neighbours, err := os.ReadDir(filepath.Dir(h.Path))
	if err = errors.Join(err, os.MkdirAll(filepath.Dir(h.earlier), 0o755)); err != nil {
		return err
	}
	for _, neighbour := range neighbours {
		if name := neighbour.Name(); name != hookName && !strings.HasSuffix(name, ".sample") {
			// Where links need a privilege, a hook that stands alone still works.
			_ = os.Symlink(filepath.Join("..", "hooks", name), filepath.Join(filepath.Dir(h.earlier), name))
		}
	}
	return os.Rename(h.Path, h.earlier)
}

// Remove undoes Add, and reports whether there was anything to undo.
func (h Hook) Remove() (bool, error) {
	if !h.Installed() {
		return false, nil
	}
	err := os.Rename(h.earlier, h.Path)
	if errors.Is(err, fs.ErrNotExist) {
		err = os.Remove(h.Path)
	}
	if err != nil {
		return false, err
	}
	return true, errors.Join(os.RemoveAll(filepath.Dir(h.earlier)), safefile.Remove(memoPath(h.Checkout)))
}

// Status says whether the guard is in force.
type Status struct {
	Path      string `json:"path"`
	Installed bool   `json:"installed"`
	Problem   string `json:"problem,omitempty"`
}

// Status inspects the hook.
func (h Hook) Status(ctx context.Context, home paths.Home) Status {
	status := Status{Path: h.Path, Installed: h.Installed()}
	if err := h.Diverted(ctx, home); err != nil {
		status.Problem = err.Error()
	} else if status.Installed && h.Project == "" {
		status.Problem = fmt.Sprintf("the checkout is bound to no project, so every commit passes; run `%s`", home.Command("project", "use", "NAME"))
	} else if fault := h.fault(); fault != "" {
		status.Problem = fmt.Sprintf("%s; run `%s` again", fault, home.Command("hooks", "add", "git"))
	}
	return status
}

// fault says why an installed guard cannot judge a commit, if it cannot.
func (h Hook) fault() string {
	if !h.Installed() {
		return ""
	}
	if info, err := os.Stat(h.Path); err == nil && info.Mode()&0o100 == 0 && runtime.GOOS != "windows" {
		return "it is not executable, so git skips it"
	}
	text, _ := safefile.Read(h.Path)
	_, command, _ := strings.Cut(string(text), "\nexec ")
	if words, _ := shlex.Split(command); len(words) > 0 {
		if _, err := exec.LookPath(words[0]); err != nil {
			return "the program that it runs is gone, so every commit fails"
		}
	}
	return ""
}

func (s Status) String() string {
	text := "the commit guard is not installed"
	if s.Installed {
		text = "the commit guard is installed as " + s.Path
	}
	return strings.TrimSuffix(text+"; "+s.Problem, "; ")
}

// SessionHome returns the home whose open session this process was started from, or "".
// One hook serves every agent that shares a repository.
func SessionHome() paths.Home {
	for _, folder := range keyfolders.List() {
		if hostsession.OfShell(paths.Home(folder)) != "" {
			return paths.Home(folder)
		}
	}
	return ""
}
