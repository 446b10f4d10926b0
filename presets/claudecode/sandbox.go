package claudecode

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/presets/codingagent"
	"github.com/agentchat-go/agentchat/presets/sandbox"
)

// scriptVariable names a script that Claude Code runs in the shell before each command.
const scriptVariable = "CLAUDE_ENV_FILE"

type sandboxSettings struct {
	Enabled                  bool `json:"enabled"`
	FailIfUnavailable        bool `json:"failIfUnavailable"`
	AllowUnsandboxedCommands bool `json:"allowUnsandboxedCommands"`
	Filesystem               struct {
		DenyRead   []string `json:"denyRead"`
		AllowRead  []string `json:"allowRead"`
		AllowWrite []string `json:"allowWrite"`
		DenyWrite  []string `json:"denyWrite,omitempty"`
	} `json:"filesystem"`
	Network struct {
		AllowedDomains []string `json:"allowedDomains,omitempty"`
		// Strict refuses any other host outright, so that no command can ask for one.
		Strict bool `json:"strictAllowlist"`
	} `json:"network"`
	Credentials struct {
		EnvVars []hiddenVariable `json:"envVars,omitempty"`
	} `json:"credentials"`
}

type hiddenVariable struct {
	Name string `json:"name"`
	Mode string `json:"mode"`
}

// newSandbox returns the settings that hold the shell to the launch's view, and keep those variables from it.
func newSandbox(l *codingagent.Launch, variables []string) *sandboxSettings {
	s := &sandboxSettings{Enabled: true, FailIfUnavailable: true}
	files := &s.Filesystem
	files.DenyRead = append([]string{"/"}, l.View.Hidden...)
	if runtime.GOOS == "darwin" {
		// Programs there need more of the system than can be listed, so the places with people's files are named.
		files.DenyRead = slices.Concat([]string{"/Users", "/Volumes", l.User.Home}, l.Secrets, l.View.Hidden)
	}
	files.AllowRead = slices.Concat(readOnly(l.View), l.View.Write, l.View.Repository)
	if l.Temp != "" {
		files.AllowRead = append(files.AllowRead, paths.Real(l.Getenv("TMPDIR")))
	}
	files.AllowWrite = l.View.Write
	// Without a repository of its own there, a run could make one and commit rules for later runs.
	files.DenyWrite = l.View.Repository
	if !slices.Contains(l.View.Repository, filepath.Join(l.Workdir, ".git")) {
		files.DenyWrite = append(slices.Clip(l.View.Repository), filepath.Join(l.Workdir, ".git", "HEAD"))
	}
	s.Network.AllowedDomains = l.View.Hosts
	s.Network.Strict = true
	for _, name := range slices.Concat(sandbox.SecretVariables(l.Env), variables) {
		s.Credentials.EnvVars = append(s.Credentials.EnvVars, hiddenVariable{name, "deny"})
	}
	return s
}

// readOnly returns what the view shows, without any folder around a writable one. Some versions would
// mount it over that, unless it is at the top of the file system and so needs no mount.
func readOnly(v sandbox.View) (places []string) {
	for _, place := range v.Read {
		if filepath.Dir(place) == "/" {
			places = append(places, place)
		} else {
			places = append(places, sandbox.Sparing(v.Write, []string{place})...)
		}
	}
	return slices.DeleteFunc(places, func(path string) bool { return !v.Shows(path) || sandbox.IsPattern(path) })
}

// setShellVariables gives the shell its own variables. Claude Code itself needs the user's HOME, for the sign-in.
func setShellVariables(l *codingagent.Launch) error {
	variables := maps.Clone(l.Variables)
	// Only the proxy leads out of the sandbox, and by default tools pass it by for local and private addresses.
	variables["NO_PROXY"] = l.View.NoProxy()
	variables["no_proxy"] = variables["NO_PROXY"]

	var script strings.Builder
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		fmt.Fprintf(&script, "export %s=%s\n", name, paths.Quote(variables[name]))
	}
	path := filepath.Join(l.Scratch, "variables.sh")
	l.Setenv(scriptVariable, path)
	return safefile.WriteUnsynced(path, []byte(script.String()))
}

func (c Agent) checkSandbox(ctx context.Context, l *codingagent.Launch) error {
	switch {
	case runtime.GOOS == "darwin":
		return nil // part of the system
	case runtime.GOOS != "linux":
		return codingagent.NoSandbox(c.Facts(), "it has none on this system; listen in WSL 2")
	case l.LookPath("bwrap") == "" || l.LookPath("socat") == "":
		return codingagent.NoSandbox(c.Facts(), "its programs are not on PATH; install bubblewrap and socat")
	}
	_, err := l.Probe(ctx, l.LookPath("bwrap"),
		"--ro-bind", "/", "/", "--unshare-net", "--unshare-pid", "--proc", "/proc", "/bin/sh", "-c", ":")
	if err != nil {
		return codingagent.NoSandbox(c.Facts(), fmt.Sprintf("it does not start (%v); %s", err, codingagent.NamespaceRemedy))
	}
	return nil
}

// makeTemp keeps the shell from writing where the user's own sessions keep their scripts and output.
// That is also what Claude Code falls back on if the path is too long for a socket, as one in scratch may be.
func makeTemp(l *codingagent.Launch) (err error) {
	if l.Temp, err = os.MkdirTemp("/tmp", "agentchat-"); err != nil {
		return fmt.Errorf("cannot make the run's temporary folder: %w; free some room in /tmp", err)
	}
	l.Setenv(tempVariable, l.Temp)
	// The sockets of its proxy go here, and the shell must see them.
	sockets := filepath.Join(l.Temp, "own")
	l.Setenv("TMPDIR", sockets)
	return os.Mkdir(sockets, 0o700)
}
