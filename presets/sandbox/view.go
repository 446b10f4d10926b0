// Package sandbox works out what the shell of a work run is given: the files that it sees, a home of its own, and
// the variables that lead its tools there. Each coding agent has its own sandbox enforce that.
package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/internal/environ"
	"github.com/agentchat-go/agentchat/internal/paths"
)

// A View is all that a shell can reach. Its paths exist, and hold no links.
type View struct {
	Read  []string
	Write []string
	// Hidden lies within Read, and is kept from the shell all the same.
	Hidden []string
	// Repository is git's own files, which are read-only wherever they lie, or a run could commit past the guard.
	Repository []string
	Hosts      []string
}

// systemFolders hold programs, libraries and their settings, and none of a person's documents.
func systemFolders() []string {
	return []string{
		"/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/usr", "/etc", "/opt", "/sys",
		"/nix", "/gnu", "/snap", "/run/current-system", "/home/linuxbrew/.linuxbrew",
		"/System/Library", "/Library/Developer", "/Library/Frameworks", "/Library/Java", "/Applications/Xcode.app",
	}
}

// A Request is what a View is made from.
type Request struct {
	User       User
	Workdir    string
	Repository []string
	// Dependencies are the installed packages that a worktree borrows from the user's checkout.
	Dependencies []string
	// Secrets are never shown, whatever they lie in.
	Secrets []string
	// These are the owner's --allow-read, --allow-write and --allow-host.
	Read, Write, Hosts []string
}

// NewView shows the work folder, the system, the user's toolchains and caches, and what the owner has allowed.
func NewView(r Request) (View, error) {
	v := View{Write: paths.Outermost(append([]string{r.Workdir}, r.Write...)), Repository: r.Repository, Hosts: r.Hosts}
	if err := v.checkAllowed(r); err != nil {
		return View{}, err
	}
	tools := append(r.User.toolchains(v), r.Dependencies...)
	found := slices.DeleteFunc(slices.Concat(tools, r.User.caches()), func(path string) bool {
		resolved := paths.Real(path)
		// A run could point a link that it can change at anything.
		return v.CanChange(path) || IsPattern(resolved) || paths.Contains(resolved, r.User.Home) || Within(r.Secrets, resolved)
	})
	system := paths.Outermost(systemFolders())
	asked := paths.Outermost(slices.Concat(found, r.Read))
	v.Read = slices.DeleteFunc(paths.Outermost(slices.Concat(system, asked)), v.Writes)

	hidden := slices.Concat(r.Secrets, signInsIn(slices.DeleteFunc(tools, v.CanChange)))
	if Within(system, r.User.Home) {
		hidden = append(hidden, Sparing(slices.Concat(asked, v.Write), []string{r.User.Home})...)
	}
	v.Hidden = slices.DeleteFunc(paths.Outermost(hidden), func(path string) bool { return !Within(v.Read, path) })
	for _, path := range v.Hidden {
		if IsPattern(path) {
			return View{}, fmt.Errorf("the sandbox would read %s as a pattern and fail to hide it; "+
				"rename it without * ? [ or ]", path)
		}
	}
	return v, nil
}

func (v View) checkAllowed(r Request) error {
	for _, path := range r.Read {
		if err := v.checkPath(path, r.Secrets); err != nil {
			return fmt.Errorf("--allow-read %s: %w", path, err)
		}
	}
	for _, path := range r.Write {
		if err := v.checkPath(path, r.Secrets); err != nil {
			return fmt.Errorf("--allow-write %s: %w", path, err)
		}
		if Within(r.Repository, paths.Real(path)) {
			return fmt.Errorf("--allow-write %s: it is git's own, and a run commits through a tool; leave the flag out",
				path)
		}
		if paths.Contains(path, r.Workdir) && !paths.Contains(r.Workdir, path) {
			return fmt.Errorf("--allow-write %s: it contains the work folder, "+
				"which a run could then swap for another; make it the --workdir", path)
		}
		// Hiding it would not do: a run could move the folder that it is in.
		if i := slices.IndexFunc(r.Secrets, func(secret string) bool { return paths.Contains(path, secret) }); i >= 0 {
			return fmt.Errorf("--allow-write %s: it contains %s, which holds keys; name a folder beside that",
				path, r.Secrets[i])
		}
	}
	return nil
}

func (v View) checkPath(path string, secrets []string) error {
	resolved, err := filepath.EvalSymlinks(path)
	switch {
	case err != nil:
		return fmt.Errorf("%w; create it, or leave the flag out", err)
	case Within(secrets, resolved):
		return errors.New("it holds keys or sign-ins, which no run is shown; leave the flag out")
	case IsPattern(resolved):
		return errors.New("the sandbox would read it as a pattern; name a path without * ? [ or ]")
	case v.crossesWritableLink(path):
		return fmt.Errorf("a run could change a link on the way there; name %s itself", resolved)
	}
	return nil
}

// Writes reports whether the shell can write at a path that holds no links.
func (v View) Writes(path string) bool { return Within(v.Write, path) }

// Shows reports whether the shell can read a path that holds no links.
func (v View) Shows(path string) bool {
	return v.Writes(path) || Within(v.Read, path) && !Within(v.Hidden, path)
}

// CanChange reports whether the shell could change what path leads to, or any link on the way there.
func (v View) CanChange(path string) bool {
	return v.Writes(path) || v.Writes(paths.Real(path)) || v.crossesWritableLink(path)
}

// SafePath returns env's PATH without the folders that the shell could put a program in.
func (v View) SafePath(env environ.List) string {
	folders := slices.DeleteFunc(env.Path(), func(dir string) bool { return !filepath.IsAbs(dir) || v.CanChange(dir) })
	return strings.Join(folders, string(filepath.ListSeparator))
}

func (v View) crossesWritableLink(path string) bool {
	const maxLinks = 40 // as the kernel follows
	for pending, links := []string{path}, 0; len(pending) > 0; pending = pending[1:] {
		for step := pending[0]; step != filepath.Dir(step); step = filepath.Dir(step) {
			target, err := os.Readlink(step)
			if err != nil {
				continue
			}
			folder := paths.Real(filepath.Dir(step))
			if links++; links > maxLinks || v.Writes(folder) {
				return true
			}
			if !filepath.IsAbs(target) {
				target = filepath.Join(folder, target)
			}
			pending = append(pending, target)
		}
	}
	return false
}

// Within reports whether path is one of the places, or lies in one.
func Within(places []string, path string) bool {
	return slices.ContainsFunc(places, func(place string) bool { return paths.Contains(place, path) })
}

// IsPattern reports whether a coding agent's sandbox would take a path for a glob.
func IsPattern(path string) bool { return strings.ContainsAny(path, "*?[]") }

// Sparing returns places, with each that holds one of the spared paths replaced by its other contents.
func Sparing(spared, places []string) (rest []string) {
	for _, place := range places {
		switch {
		case slices.Contains(spared, place):
		case slices.ContainsFunc(spared, func(path string) bool { return paths.Contains(place, path) }):
			entries, _ := os.ReadDir(place)
			for _, entry := range entries {
				// What a link leads to is hidden, or not, where it lies.
				if entry.Type()&fs.ModeSymlink == 0 {
					rest = append(rest, Sparing(spared, []string{filepath.Join(place, entry.Name())})...)
				}
			}
		default:
			rest = append(rest, place)
		}
	}
	return rest
}

// NoProxy returns the shell's NO_PROXY. Its own loopback is reached directly, unless this machine's has been allowed.
func (v View) NoProxy() string {
	direct := slices.DeleteFunc([]string{"localhost", "127.0.0.1", "::1"}, func(host string) bool {
		return slices.Contains(v.Hosts, host)
	})
	return strings.Join(direct, ",")
}
