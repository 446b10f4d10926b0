package sandbox

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/internal/environ"
	"github.com/agentchat-go/agentchat/internal/paths"
)

// Furnish makes dir a home for the run's shell, with links to what the view shows of the user's.
// gitConfig becomes its ~/.gitconfig.
func Furnish(dir string, u User, v View, gitConfig []byte) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("cannot make the run's home: %w", err)
	}
	_ = os.Chmod(dir, 0o700) // an earlier run may have locked itself out
	// Earlier runs have written here, so no link of theirs may lead us out.
	home, err := os.OpenRoot(dir)
	if err != nil {
		return fmt.Errorf("cannot open the run's home: %w", err)
	}
	defer home.Close()

	for _, p := range managers() {
		link(home, p.path, v, p.of(u))
	}
	link(home, ".local/lib", v, filepath.Join(u.Home, ".local/lib"))
	for _, p := range downloads() {
		if len(v.Hosts) == 0 {
			link(home, p.path, v, p.of(u))
		} else {
			unlink(home, p.path) // a run that can download needs caches that it can fill
		}
	}
	// Whatever is there is removed first, since it may be a pipe.
	if err = home.RemoveAll(".gitconfig"); err == nil {
		err = home.WriteFile(".gitconfig", gitConfig, 0o600)
	}
	if err != nil {
		return fmt.Errorf("cannot furnish the run's home: %w; delete %s", err, dir)
	}
	return nil
}

// link makes name lead to target, if the view shows that. What a run has put in its place stays.
func link(home *os.Root, name string, v View, target string) {
	unlink(home, name)
	if resolved, shown := v.resolve(target); shown && home.MkdirAll(filepath.Dir(name), 0o700) == nil {
		_ = home.Symlink(resolved, name)
	}
}

func unlink(home *os.Root, name string) {
	if info, err := home.Lstat(name); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		_ = home.Remove(name)
	}
}

// resolve returns where path leads, and whether that exists and is shown.
func (v View) resolve(path string) (string, bool) {
	resolved, err := filepath.EvalSymlinks(path)
	return resolved, err == nil && v.Shows(resolved)
}

// Variables returns those that a shell needs in order to use home in place of the user's.
func Variables(ctx context.Context, home string, u User, v View) map[string]string {
	set := u.goVariables(ctx, v, home)
	set["HOME"] = home
	// The work folder is a mount of its own, at which git would stop looking for the repository around it.
	set["GIT_DISCOVERY_ACROSS_FILESYSTEM"] = "1"
	// Left as they are, these would send a tool to a folder that it cannot write to.
	for name, path := range map[string]string{
		"XDG_CACHE_HOME": ".cache", "XDG_CONFIG_HOME": ".config", "XDG_DATA_HOME": ".local/share", "XDG_STATE_HOME": ".local/state",
		"GOPATH": "go", "GOBIN": "go/bin", "GOCACHE": ".cache/go-build", "GOENV": ".config/go/env",
		"npm_config_cache": ".npm", "NPM_CONFIG_CACHE": ".npm", "YARN_CACHE_FOLDER": ".cache/yarn",
		"PIP_CACHE_DIR": ".cache/pip", "UV_CACHE_DIR": ".cache/uv", "CCACHE_DIR": ".cache/ccache",
		"CARGO_HOME": ".cargo", "CARGO_TARGET_DIR": ".cache/cargo-target", "GRADLE_USER_HOME": ".gradle",
		"COREPACK_HOME": ".cache/node/corepack", "NUGET_PACKAGES": ".nuget/packages", "GIT_CONFIG_GLOBAL": ".gitconfig",
	} {
		if u.Env.Get(name) != "" {
			set[name] = filepath.Join(home, path)
		}
	}
	if modules, shown := v.resolve(filepath.Join(u.gradleCaches(), "modules-2")); shown {
		set["GRADLE_RO_DEP_CACHE"] = filepath.Dir(modules)
	}
	set["PATH"] = v.RealPath(u.Env)
	return set
}

// RealPath returns env's PATH without the links on the way to its folders. Those may be hidden, as fnm's are.
func (v View) RealPath(env environ.List) string {
	folders := slices.Clone(env.Path())
	for i, folder := range folders {
		if filepath.IsAbs(folder) && !v.CanChange(folder) {
			folders[i] = paths.Real(folder)
		}
	}
	return strings.Join(folders, string(filepath.ListSeparator))
}
