package codingagent

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/internal/environ"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/termtext"
	"github.com/agentchat-go/agentchat/presets/sandbox"
)

const (
	// ServerName is the bridge's name in a coding agent, and so part of each tool's name in the relay's prompts.
	ServerName = "agentchat"
	// probeLimit bounds a question to the coding agent about itself.
	probeLimit = 30 * time.Second
)

// A Launch is all that an Agent needs to start once, for a run or for the preflight.
type Launch struct {
	Home    paths.Home
	Profile Profile
	Workdir string   // with links resolved
	Program []string // what starts the coding agent
	Self    string   // what starts this program, which is also the bridge and the gate
	Args    []string // from --args
	Scratch string   // an empty folder for generated files, out of the run's reach
	Secrets []string // files and folders to keep from a confined run; they exist, and hold no links

	Env environ.List

	// These are set for profile work only.
	User      sandbox.User
	View      sandbox.View
	Variables map[string]string // for its shell, and not for the coding agent; a preflight has none

	// These are set for a run only.
	Run       string   // its id
	Bridge    []string // the command of its MCP server
	Persist   bool     // keep its context
	Context   string   // the context to continue
	Allowance float64  // in US dollars; zero is no limit
	Temp      string   // a folder of its own outside scratch, if it needed one
	// ContextFolder lasts as long as the context, and no other context has it.
	ContextFolder string

	Gate []string // the command of a work run's edit hook
}

// Setenv sets a variable for the coding agent.
func (l *Launch) Setenv(name, value string) { l.Env = l.Env.With(name, value) }

// Getenv returns one of the coding agent's variables.
func (l *Launch) Getenv(name string) string { return l.Env.Get(name) }

// UserDir returns the folder that variable names, or else one in the user's home folder.
func (l *Launch) UserDir(variable, fallback string) string {
	dir, _ := paths.Abs(cmp.Or(l.Getenv(variable), "~/"+fallback))
	return dir
}

// LookPath searches the run's PATH, which need not be this process's. It returns "" for a missing program.
func (l *Launch) LookPath(name string) string {
	folders := filepath.SplitList(l.Getenv("PATH"))
	if filepath.IsAbs(name) {
		folders, name = []string{filepath.Dir(name)}, filepath.Base(name)
	}
	for _, dir := range folders {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(dir) {
			return path
		}
	}
	return ""
}

// Ask runs the coding agent with args, and returns what it printed even if it failed.
func (l *Launch) Ask(ctx context.Context, args ...string) (string, error) {
	return l.Probe(ctx, slices.Concat(l.Program, args)...)
}

// Probe is Ask for any program.
func (l *Launch) Probe(ctx context.Context, argv ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr, cmd.WaitDelay = l.Workdir, l.Env, &stderr, time.Second
	out, err := cmd.Output()
	if said := strings.TrimSpace(stderr.String()); err != nil && said != "" {
		// The cause may take several lines, and whatever a wrapper or a warning says comes before it.
		lines := strings.FieldsFunc(said, func(r rune) bool { return r == '\n' })
		said = strings.Join(lines[max(0, len(lines)-3):], " ")
		err = fmt.Errorf("%.500s", termtext.Line(strings.Join(strings.Fields(said), " ")))
	}
	return string(out), err
}
