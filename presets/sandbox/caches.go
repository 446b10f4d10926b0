package sandbox

import (
	"cmp"
	"context"
	"net/url"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/internal/environ"
	"github.com/agentchat-go/agentchat/internal/safefile"
)

// downloads are the caches that their tools can use without writing to them.
func downloads() []place {
	return []place{
		{path: ".npm/_cacache", variable: "npm_config_cache", inside: "_cacache"},
		{path: ".yarn/berry/cache"},
		{path: ".cache/node/corepack", variable: "COREPACK_HOME"},
		{path: ".cache/ms-playwright", variable: "PLAYWRIGHT_BROWSERS_PATH"},
		{path: ".cargo/registry", variable: "CARGO_HOME", inside: "registry"},
		{path: ".cargo/git", variable: "CARGO_HOME", inside: "git"},
		{path: ".m2/repository"},
		{path: ".nuget/packages", variable: "NUGET_PACKAGES"},
		{path: ".gem/ruby"},
		{path: ".local/share/gem"},
	}
}

func (u User) gradleCaches() string {
	return place{path: ".gradle/caches", variable: "GRADLE_USER_HOME", inside: "caches"}.of(u)
}

// caches returns the folders of dependencies that the user has downloaded.
func (u User) caches() []string {
	folders := []string{
		u.goModules(),
		filepath.Join(u.gradleCaches(), "modules-2"),
		place{path: ".local/share/pnpm", variable: "PNPM_HOME"}.of(u),
	}
	for _, cache := range downloads() {
		folders = append(folders, cache.of(u))
	}
	return folders
}

// goSetting returns what `go env` would, unless that is Go's default. It saves starting Go for each run.
func (u User) goSetting(name string) string {
	if value := u.Env.Get(name); value != "" {
		return value
	}
	file := place{path: ".config/go/env", variable: "XDG_CONFIG_HOME", inside: "go/env"}
	if runtime.GOOS == "darwin" {
		file = place{path: "Library/Application Support/go/env"}
	}
	text, _ := safefile.Read(cmp.Or(u.Env.Get("GOENV"), file.of(u)))
	return strings.TrimSpace(environ.List(strings.Split(string(text), "\n")).Get(name))
}

func (u User) goModules() string {
	first, _, _ := strings.Cut(u.goSetting("GOPATH"), string(filepath.ListSeparator))
	return cmp.Or(u.goSetting("GOMODCACHE"), filepath.Join(cmp.Or(first, filepath.Join(u.Home, "go")), "pkg", "mod"))
}

// goVariables give Go the user's modules: in place if it can download nothing, and else as the first proxy to ask.
func (u User) goVariables(ctx context.Context, v View, home string) map[string]string {
	set := map[string]string{"GOMODCACHE": filepath.Join(home, "go", "pkg", "mod")}
	for _, name := range []string{"GOPROXY", "GOPRIVATE", "GONOPROXY", "GONOSUMDB", "GOSUMDB", "GOTOOLCHAIN"} {
		if value := u.goSetting(name); value != "" && !holdsPassword(value) {
			set[name] = value
		}
	}
	modules, shown := v.resolve(u.goModules())
	switch {
	case !shown:
	case len(v.Hosts) == 0:
		set["GOMODCACHE"] = modules
	default:
		local := url.URL{Scheme: "file", Path: filepath.Join(modules, "cache", "download")}
		if proxies := cmp.Or(set["GOPROXY"], u.defaultGoProxies(ctx, v)); proxies != "" {
			set["GOPROXY"] = local.String() + "," + proxies
		}
	}
	return set
}

// defaultGoProxies asks the Go on PATH which proxies it comes with. It is "" if there is none.
func (u User) defaultGoProxies(ctx context.Context, v View) string {
	// This happens outside the sandbox, so nothing that a run has written may take part.
	safe := u.Env.With("PATH", v.SafePath(u.Env))
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, safe.LookPath("/", "go"), "env", "GOPROXY")
	cmd.Dir, cmd.Env = "/", safe.Without("GOPROXY").With("GOENV", "off").With("GOTOOLCHAIN", "local")
	out, _ := cmd.Output()
	return strings.TrimSpace(string(out))
}
