package presets

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/internal/environ"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/rundir"
	"github.com/agentchat-go/agentchat/listener/run"
)

const (
	// serverName is the bridge's name in a coding agent, and so part of each tool's name in the relay's prompts.
	serverName = "agentchat"
	// probeLimit bounds a question to the coding agent about itself.
	probeLimit = 30 * time.Second
)

// A launch is all that a codingAgent needs to start once, for a run or for the preflight.
type launch struct {
	home    paths.Home
	profile Profile
	workdir string   // with links resolved
	program []string // what starts the coding agent
	args    []string // from --args
	scratch string   // an empty folder for generated files, out of the run's reach
	secrets []string // files and folders to keep from a confined run; they exist, and hold no links

	env environ.List

	// These are set for a run only.
	bridge    []string // the command of its MCP server
	persist   bool     // keep its context
	session   string   // the context to continue
	allowance float64  // in US dollars; zero is no limit
	temp      string   // a folder of its own outside scratch, if it needed one

	gate       string   // the shell command of a work run's edit hook
	repository []string // git's own files, which it may read and not write
}

// newLaunch looks at the machine afresh, since homes appear and programs are upgraded while a listener runs.
func (r *Runner) newLaunch(scratch string) (*launch, error) {
	l := &launch{home: r.home, profile: r.profile, args: r.args, scratch: scratch, persist: r.settings.Resume}
	if r.settings.Workdir == defaultWorkdir(r.home) {
		if err := os.MkdirAll(r.settings.Workdir, 0o700); err != nil {
			return nil, fmt.Errorf("cannot make the work folder: %w; name another with --workdir", err)
		}
	}
	env, err := run.Environ(r.settings)
	if err != nil {
		return nil, err
	}
	l.env = env
	l.workdir = realPath(r.settings.Workdir)
	if r.profile == Work {
		// The coding agent starts git and its own sandbox from PATH, outside that sandbox.
		trusted := slices.DeleteFunc(filepath.SplitList(l.getenv("PATH")), func(dir string) bool {
			return !filepath.IsAbs(dir) || l.writable(dir)
		})
		l.setenv("PATH", strings.Join(trusted, string(os.PathListSeparator)))
	}
	if err := l.findProgram(r.facts); err != nil {
		return nil, err
	}
	if err := cmp.Or(rundir.RemoveAll(scratch), os.MkdirAll(scratch, 0o700)); err != nil {
		return nil, err
	}
	if !r.profile.confined() {
		return l, nil
	}
	l.secrets = r.secrets(l)
	return l, r.checkLayout(l)
}

// close removes what was made for the launch.
func (l *launch) close() { _, _ = rundir.RemoveAll(l.scratch), rundir.RemoveAll(l.temp) }

func (l *launch) setenv(name, value string) { l.env = l.env.With(name, value) }

func (l *launch) getenv(name string) string { return l.env.Get(name) }

// userDir returns the folder that variable names, or else one in the user's home folder.
func (l *launch) userDir(variable, fallback string) string {
	dir, _ := paths.Abs(cmp.Or(l.getenv(variable), "~/"+fallback))
	return dir
}

// lookPath searches the run's PATH, which need not be this process's. It returns "" for a missing program.
func (l *launch) lookPath(name string) string {
	for _, dir := range filepath.SplitList(l.getenv("PATH")) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(dir) {
			return path
		}
	}
	return ""
}

func (l *launch) findProgram(agent facts) error {
	path := l.lookPath(agent.program)
	if path == "" {
		return fmt.Errorf("%s is not on PATH; install %s (`npm install -g %s`), or add its folder to PATH", agent.program, agent.title, agent.npmPackage)
	}
	l.program = []string{path}
	if extension := strings.ToLower(filepath.Ext(path)); extension != ".cmd" && extension != ".bat" {
		return nil
	}
	// cmd.exe would mangle the quotes in our arguments, so npm's batch file is passed by.
	entry := filepath.Join(filepath.Dir(path), "node_modules", agent.npmPackage, agent.npmEntry)
	if l.program = []string{entry}; filepath.Ext(entry) == ".js" {
		l.program = []string{l.lookPath("node"), entry}
	}
	if _, err := os.Stat(entry); err != nil || l.program[0] == "" {
		return fmt.Errorf("%s is a batch file, which cannot be given arguments safely; install %s with its own installer or with npm", path, agent.title)
	}
	return nil
}

// ask runs the coding agent with args, and returns what it printed even if it failed.
func (l *launch) ask(ctx context.Context, args ...string) (string, error) {
	return l.probe(ctx, slices.Concat(l.program, args)...)
}

func (l *launch) probe(ctx context.Context, argv ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr, cmd.WaitDelay = l.workdir, l.env, &stderr, time.Second
	out, err := cmd.Output()
	if said := strings.TrimSpace(stderr.String()); err != nil && said != "" {
		err = fmt.Errorf("%.300s", said[strings.LastIndexByte(said, '\n')+1:])
	}
	return string(out), err
}

// secretVariables names the variables in env that a sandboxed shell is not given. With no network,
// it could use them for nothing but telling a peer.
func secretVariables(env []string) (names []string) {
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		_, query, _ := strings.Cut(value, "?")
		if looksSecret(name) || strings.Contains(value, "://") && (strings.Contains(value, "@") || looksSecret(query)) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func looksSecret(name string) bool {
	name = strings.ReplaceAll(strings.ToUpper(name), "AUTHOR_", "") // as in GIT_AUTHOR_NAME
	return slices.ContainsFunc([]string{"KEY", "TOKEN", "SECRET", "PASSW", "CREDENTIAL", "AUTH", "HEADERS"}, func(word string) bool {
		return strings.Contains(name, word)
	})
}
