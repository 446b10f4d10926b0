package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/internal/environ"
	"github.com/agentchat-go/agentchat/internal/paths"
)

// User is whose toolchains and caches a run borrows.
type User struct {
	Home string // with links resolved
	Env  environ.List
}

// A place is where a tool keeps something, unless a variable moves it.
type place struct {
	path     string // from the home
	variable string // names path, or the folder that it is in if inside is set
	inside   string
}

// of returns where the user has it.
func (p place) of(u User) string {
	if moved := u.Env.Get(p.variable); p.variable != "" && filepath.IsAbs(moved) {
		return filepath.Join(moved, p.inside)
	}
	return filepath.Join(u.Home, p.path)
}

// managers are where version managers keep toolchains and the choice among them. Their shims look there at each call.
func managers() []place {
	return []place{
		{path: ".nvm", variable: "NVM_DIR"},
		{path: ".volta", variable: "VOLTA_HOME"},
		{path: ".nodenv", variable: "NODENV_ROOT"},
		{path: ".pyenv", variable: "PYENV_ROOT"},
		{path: ".rbenv", variable: "RBENV_ROOT"},
		{path: ".goenv", variable: "GOENV_ROOT"},
		{path: ".rustup", variable: "RUSTUP_HOME"},
		{path: ".asdf", variable: "ASDF_DATA_DIR"},
		{path: ".tool-versions"},
		{path: ".sdkman/candidates", variable: "SDKMAN_CANDIDATES_DIR"},
		{path: ".local/share/mise", variable: "MISE_DATA_DIR"},
		{path: ".config/mise/config.toml", variable: "MISE_GLOBAL_CONFIG_FILE"},
		{path: ".local/share/uv/python", variable: "UV_PYTHON_INSTALL_DIR"},
		// Virtualenvs that are kept outside their projects.
		{path: ".virtualenvs", variable: "WORKON_HOME"},
		{path: ".local/share/virtualenvs", variable: "XDG_DATA_HOME", inside: "virtualenvs"},
		{path: ".cache/pypoetry/virtualenvs", variable: "XDG_CACHE_HOME", inside: "pypoetry/virtualenvs"},
		{path: ".config/git/ignore", variable: "XDG_CONFIG_HOME", inside: "git/ignore"},
	}
}

// toolchains returns what the programs on PATH need in order to run. It follows no link that a run could have made.
func (u User) toolchains(v View) (shown []string) {
	for _, manager := range managers() {
		shown = append(shown, manager.of(u))
	}
	for _, variable := range []string{"GOROOT", "JAVA_HOME", "VIRTUAL_ENV", "CONDA_PREFIX"} {
		if dir := u.Env.Get(variable); u.isInstallation(dir) {
			shown = append(shown, dir)
		}
	}
	for _, variable := range []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE"} {
		shown = append(shown, u.Env.Get(variable))
	}
	// This is where `pip install --user` puts what ~/.local/bin starts.
	shown = append(shown, filepath.Join(u.Home, ".local/lib"))
	for _, dir := range u.Env.Path() {
		if !filepath.IsAbs(dir) || slices.Contains([]string{"/usr/bin", "/usr/sbin"}, paths.Real(dir)) {
			continue
		}
		for _, path := range append(linkedPrograms(dir), dir) {
			if !v.CanChange(path) {
				shown = append(shown, u.installationOf(paths.Real(path)))
			}
		}
	}
	slices.Sort(shown)
	return slices.DeleteFunc(slices.Compact(shown), func(path string) bool { return !filepath.IsAbs(path) })
}

// signInsIn returns the files in which toolchains keep a registry's token, or a project's variables.
func signInsIn(toolchains []string) (files []string) {
	// Each is one toolchain, or a manager's folder that has many at one of these depths.
	layouts := []string{".", "*", "envs/*", "versions/*", "versions/*/envs/*", "versions/node/*", "installs/*/*", "tools/image/*/*"}
	for _, dir := range toolchains {
		for _, root := range matches(dir, layouts...) {
			files = append(files, matches(root, "etc/npmrc", "pip.conf", ".condarc", "conda-meta/state", "bin/postactivate")...)
		}
	}
	return files
}

// linkedPrograms returns the links in dir that lead to a program.
func linkedPrograms(dir string) (links []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type()&fs.ModeSymlink == 0 {
			continue
		}
		link := filepath.Join(dir, entry.Name())
		if info, err := os.Stat(link); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			links = append(links, link)
		}
	}
	return links
}

// installationOf returns the whole of what a program, or a folder of them, was installed with.
// Any other folder's parent stays hidden: ~/src/shop/bin is no reason to show ~/src/shop.
func (u User) installationOf(path string) string {
	if before, _, found := strings.Cut(path, "/node_modules/"); found {
		return before + "/node_modules"
	}
	bin := path
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		bin = filepath.Dir(path)
	}
	for _, root := range []string{filepath.Dir(bin), bin} {
		if u.isInstallation(root) {
			return root
		}
	}
	return path
}

// isInstallation knows a toolchain by the files that it comes with.
func (u User) isInstallation(dir string) bool {
	if !filepath.IsAbs(dir) || paths.Contains(dir, u.Home) || paths.Contains(dir, filepath.Join(u.Home, ".local")) {
		return false
	}
	// A project can have the names below by chance, or be its own virtualenv.
	// Only Go, Homebrew and the likes of jenv are installed by cloning.
	if len(matches(dir, ".git")) > 0 {
		return len(matches(dir, "pkg/tool/*/compile", "Cellar", "libexec/*env")) > 0
	}
	return len(matches(dir,
		"pkg/tool", "include/node", "lib/node_modules", "pyvenv.cfg", "conda-meta", "lib/python[23]*", "lib/pypy*",
		"lib/ruby", "lib/rustlib", "lib/jvm.cfg", "lib/gcc", "lib/clang", "lib/erlang", "lib/std/std.zig",
		"lib/maven-core-*.jar", "lib/gradle-launcher-*.jar", "host/fxr", "shims",
	)) > 0
}

// matches returns the files under dir that fit any of the patterns.
func matches(dir string, patterns ...string) (found []string) {
	for _, pattern := range patterns {
		names, _ := fs.Glob(os.DirFS(dir), pattern)
		for _, name := range names {
			found = append(found, filepath.Join(dir, name))
		}
	}
	return found
}

// LocationVariables names the variables that say where a user's toolchains and caches are.
func LocationVariables() []string {
	names := []string{"GOROOT", "GOPATH", "GOMODCACHE", "JAVA_HOME", "GRADLE_USER_HOME", "PNPM_HOME"}
	for _, p := range slices.Concat(managers(), downloads()) {
		if p.variable != "" && !strings.HasPrefix(p.variable, "XDG_") {
			names = append(names, p.variable)
		}
	}
	return names
}
