package open

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/internal/environ"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/proc"
	"github.com/agentchat-go/agentchat/internal/safefile"
)

const (
	// WindowCommand is the hidden subcommand of open that calls RunWindow.
	WindowCommand = "window"
	// MaxWindows is more sessions than one person can follow.
	MaxWindows = 16
)

// window is what a tmux window is to run. It goes by a file, since a window otherwise has the environment
// of the tmux server, and tmux's command line would show the user's keys and alter their arguments.
type window struct {
	Dir  string       `json:"dir"`
	Env  environ.List `json:"env"`
	Args []string     `json:"args"`
}

func windowPath(home paths.Home) string { return filepath.Join(scratch(home), "window.json") }

// RunInTmux opens a session for each of homes, of which an empty one gets a new name. Inside tmux they are new windows.
// Outside it they get a session of their own, which this terminal then shows if attach is set.
func RunInTmux(ctx context.Context, r Request, homes []paths.Home, attach bool) error {
	tmux, err := exec.LookPath("tmux")
	if err != nil {
		return errors.New("-n needs tmux, which is not on PATH; install it, or run `agentchat open` in a terminal for each")
	}
	sessions, err := r.prepareAll(ctx, homes)
	if err != nil {
		return err
	}
	var names []string
	var target string // the tmux session that has been made
	for _, s := range sessions {
		place := []string{"new-window", "-d"}
		if target != "" {
			place = append(place, "-t", target+":")
		} else if os.Getenv("TMUX") == "" {
			place = []string{"new-session", "-d"}
		}
		made, err := r.startWindow(ctx, tmux, place, s)
		if err != nil {
			return err
		}
		target, names = made, append(names, s.self.Handle.At())
	}
	r.Say("opened %s in tmux", strings.Join(names, ", "))
	switch {
	case os.Getenv("TMUX") != "":
		return nil
	case attach:
		return proc.Become([]string{tmux, "attach-session", "-t", target}, os.Environ())
	}
	r.Say("see them with: tmux attach-session -t %s", paths.Quote(target))
	return nil
}

func (r Request) prepareAll(ctx context.Context, homes []paths.Home) (sessions []*session, _ error) {
	unlock, err := lockNames(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	for _, r.Home = range homes {
		s, err := r.prepare(ctx)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(sessions, func(other *session) bool { return other.home == s.home }) {
			return nil, fmt.Errorf("the arguments after -- resume %s, which one session at a time can be; "+
				"start several from its context with --fork", s.self.Handle.At())
		}
		sessions = append(sessions, s)
	}
	return sessions, nil
}

// startWindow returns the id of the tmux session that has the new window.
func (r Request) startWindow(ctx context.Context, tmux string, place []string, s *session) (string, error) {
	self, err := paths.Self()
	if err != nil {
		return "", err
	}
	args := slices.Concat([]string{"--home", string(s.home), "open"}, r.HookFlags, []string{"--"}, r.Args)
	if err := safefile.WriteJSON(windowPath(s.home), window{s.Dir, os.Environ(), args}); err != nil {
		return "", err
	}
	naming := []string{"-P", "-F", "#{session_id}", "-n", string(s.self.Handle)}
	program := []string{tmuxWord(self), "--home", tmuxWord(string(s.home)), "open", WindowCommand}
	cmd := exec.CommandContext(ctx, tmux, slices.Concat(place, naming, program)...)
	cmd.Env = environ.List(os.Environ()).Without(homeVariable) // a server that this starts would give it to every window
	out, err := cmd.CombinedOutput()
	if err != nil {
		_ = os.Remove(windowPath(s.home))
		return "", fmt.Errorf("tmux cannot open a window: %s", strings.TrimSpace(string(out)))
	}
	return strings.TrimSpace(string(out)), nil
}

// tmuxWord keeps tmux from taking a word's last semicolon for the end of its command.
func tmuxWord(word string) string {
	if rest, ends := strings.CutSuffix(word, ";"); ends {
		return rest + `\;`
	}
	return word
}

// RunWindow is the program of a window that RunInTmux has made. It returns only an error.
func RunWindow(home paths.Home) error {
	var w window
	if err := safefile.ReadJSON(windowPath(home), &w); err != nil {
		return errors.New("this command is for `agentchat open -n` to start")
	}
	self, err := paths.Self()
	if err := errors.Join(err, os.Remove(windowPath(home)), os.Chdir(w.Dir)); err != nil {
		return err
	}
	ofTerminal := []string{"TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "TMUX", "TMUX_PANE"}
	env := w.Env.Without(ofTerminal...)
	for _, name := range ofTerminal {
		if value, set := os.LookupEnv(name); set {
			env = env.With(name, value)
		}
	}
	// Or the window would close before anyone could read why its session failed. An old tmux lacks this.
	_ = exec.Command("tmux", "set-option", "-w", "-t", os.Getenv("TMUX_PANE"), "remain-on-exit", "failed").Run()
	return proc.Become(append([]string{self}, w.Args...), env)
}
