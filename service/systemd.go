//go:build !windows

package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/google/shlex"

	"github.com/agentchat-go/agentchat/internal/safefile"
)

// The command goes through sh because systemd rejects an executable path that holds a quote.
// 126 and 127 are sh's codes for a program that is gone. OOMPolicy keeps a child's death by
// memory from stopping the whole unit.
const unitFormat = `# Written by agentchat. Installing again replaces this file.
[Unit]
Description=%s
StartLimitIntervalSec=0

[Service]
ExecStart=/bin/sh -c 'exec "$$@"' sh %s
Restart=always
RestartSec=%.0f
RestartPreventExitStatus=%d 126 127
KillMode=mixed
OOMPolicy=continue
TimeoutStopSec=%.0f

[Install]
WantedBy=default.target
`

type systemd struct {
	userHome string
	uid      int
	run      tool
}

func unitName(d Definition) string { return d.Label + ".service" }

func (s systemd) path(d Definition) string {
	return filepath.Join(s.userHome, ".config", "systemd", "user", unitName(d))
}

func (s systemd) systemctl(ctx context.Context, args ...string) (string, error) {
	return s.run(ctx, "systemctl", append([]string{"--user"}, args...)...)
}

func (s systemd) check(ctx context.Context) error {
	_, err := s.systemctl(ctx, "show", "--property=Version")
	if err == nil {
		return nil
	}
	if _, statErr := os.Stat("/run/systemd/system"); statErr != nil {
		return errors.New("this machine does not run systemd, so nothing can start a service; " +
			"run the command without --install under your own supervisor (a container's restart policy, runit, tmux), or, " +
			"on WSL, set systemd=true under [boot] in /etc/wsl.conf")
	}
	return fmt.Errorf("cannot reach your systemd user manager (%w); log in directly rather than through su or sudo, "+
		"or run: sudo loginctl enable-linger %[2]d && export XDG_RUNTIME_DIR=/run/user/%[2]d", err, s.uid)
}

func (s systemd) inspect(ctx context.Context, d Definition) (State, error) {
	state, err := inspectFile(d, s.path(d), renderUnit(d), unitCommand)
	if err != nil {
		return state, err
	}
	out, err := s.systemctl(ctx, "show", unitName(d),
		"--property=FragmentPath,ActiveState,SubState,MainPID,ExecMainStatus")
	if err != nil {
		if state.Installed {
			state.Detail = err.Error()
		}
		return state, nil
	}
	unit := map[string]string{}
	for line := range strings.SplitSeq(out, "\n") {
		key, value, _ := strings.Cut(line, "=")
		unit[key] = value
	}
	if loadedElsewhere(unit["FragmentPath"], state.Path) {
		return State{Path: unit["FragmentPath"], Installed: true, OtherHome: true}, nil
	}
	state.PID, _ = strconv.Atoi(unit["MainPID"])
	state.Running = state.PID != 0
	if state.Installed && !state.Running {
		state.Detail = fmt.Sprintf("%s (%s), last exit status %s", unit["ActiveState"], unit["SubState"], unit["ExecMainStatus"])
	}
	return state, nil
}

func (s systemd) install(ctx context.Context, d Definition) ([]string, error) {
	if err := safefile.Write(s.path(d), renderUnit(d)); err != nil {
		return nil, err
	}
	// Enabling by path also works when XDG_CONFIG_HOME moves the manager's own folder.
	for _, args := range [][]string{{"enable", s.path(d)}, {"daemon-reload"}, {"restart", unitName(d)}} {
		if _, err := s.systemctl(ctx, args...); err != nil {
			return nil, err
		}
	}
	var notes []string
	if !s.linger(ctx) {
		notes = append(notes, fmt.Sprintf(
			"the service stops when you log out; to keep it running, run: sudo loginctl enable-linger %d", s.uid))
	}
	// On WSL the Node CLI starts this script from a Windows launcher, which is out of our reach.
	if _, err := os.Stat(filepath.Join(s.userHome, ".agentchat", "daemon", d.Label+".sh")); err == nil {
		notes = append(notes, fmt.Sprintf(
			"the Node CLI also starts from Windows; delete %s.vbs from the shell:startup folder, then sign out and in", d.Label))
	}
	return notes, nil
}

// linger asks that the user's services outlive a logout, and reports whether they will.
func (s systemd) linger(ctx context.Context) bool {
	uid := strconv.Itoa(s.uid)
	if out, _ := s.run(ctx, "loginctl", "show-user", uid, "--property=Linger", "--value"); strings.TrimSpace(out) == "yes" {
		return true
	}
	_, err := s.run(ctx, "loginctl", "--no-ask-password", "enable-linger", uid)
	return err == nil
}

func (s systemd) uninstall(ctx context.Context, d Definition) error {
	// With no manager to ask, removing the files is what keeps it from starting again.
	reachable := s.check(ctx) == nil
	if reachable {
		// These fail for a unit that is damaged or half removed, so the outcome is judged instead.
		_, stopErr := s.systemctl(ctx, "stop", unitName(d))
		_, _ = s.systemctl(ctx, "disable", unitName(d))
		_, _ = s.systemctl(ctx, "reset-failed", unitName(d))
		if state, err := s.inspect(ctx, d); err != nil || state.Running {
			return cmp.Or(err, stopErr, fmt.Errorf("%s is still running", unitName(d)))
		}
	}
	wanted := filepath.Join(filepath.Dir(s.path(d)), "default.target.wants", unitName(d))
	if err := cmp.Or(safefile.Remove(wanted), safefile.Remove(s.path(d))); err != nil || !reachable {
		return err
	}
	_, err := s.systemctl(ctx, "daemon-reload")
	return err
}

func renderUnit(d Definition) []byte {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%", "$", "$$")
	var words []string
	for _, word := range d.command() {
		words = append(words, `"`+escape.Replace(word)+`"`)
	}
	// A final backslash would join the next line to this one.
	description := strings.TrimRight(strings.ReplaceAll(d.Description, "%", "%%"), `\ `)
	return fmt.Appendf(nil, unitFormat,
		description, strings.Join(words, " "), restartDelay.Seconds(), exitConfig, stopGrace.Seconds())
}

// unitCommand returns the words of a unit's ExecStart line.
func unitCommand(unit []byte) []string {
	for line := range strings.Lines(string(unit)) {
		if command, ok := strings.CutPrefix(line, "ExecStart="); ok {
			words, _ := shlex.Split(strings.NewReplacer("%%", "%", "$$", "$").Replace(command))
			return words
		}
	}
	return nil
}
