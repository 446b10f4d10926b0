//go:build !windows

package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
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
			"run the command without --install under your own supervisor " +
			"(a container's restart policy, runit, tmux), or, " +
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
	// On WSL the Node CLI starts this script from a launcher in Windows.
	script := filepath.Join(s.userHome, ".agentchat", "daemon", d.Label+".sh")
	if _, err := os.Stat(script); err == nil {
		state.NodeLauncher = fmt.Sprintf("%s.vbs in the shell:startup folder, delete %s", d.Label, script)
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
		state.Detail = fmt.Sprintf("%s (%s), last exit status %s",
			unit["ActiveState"], unit["SubState"], unit["ExecMainStatus"])
	}
	return state, nil
}

func (s systemd) install(ctx context.Context, d Definition) ([]string, error) {
	unit, err := openControl(d.Label, renderUnit(d))
	if err != nil {
		return nil, err
	}
	// The library does not replace a unit.
	if err := safefile.Remove(s.path(d)); err != nil {
		return nil, err
	}
	err = unit.Install()
	if _, refused := errors.AsType[*exec.ExitError](err); refused {
		// The library enables by name, which fails where XDG_CONFIG_HOME moves the manager's own folder,
		// and it drops what systemctl said. Enabling by path works there, and elsewhere gives the cause.
		_, err = s.systemctl(ctx, "enable", s.path(d))
	}
	if err != nil {
		return nil, err
	}
	var notes []string
	if !s.linger(ctx) {
		notes = append(notes, fmt.Sprintf(
			"the service stops when you log out; to keep it running, run: sudo loginctl enable-linger %d", s.uid))
	}
	if err := unit.Restart(); err != nil {
		return nil, fmt.Errorf("systemd did not start the service (%w); see `systemctl --user status %s`", err, d.Label)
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
	if s.check(ctx) != nil {
		// With no manager to ask, removing the files is what keeps it from starting again.
		return s.removeFiles(d)
	}
	unit, err := openControl(d.Label, nil)
	if err != nil {
		return err
	}
	// The library does only part of this for a unit that is damaged or half removed.
	unfinished := unit.Uninstall()
	if err := s.removeFiles(d); err != nil {
		return err
	}
	if unfinished != nil {
		if _, err := s.systemctl(ctx, "daemon-reload"); err != nil {
			return err
		}
	}
	// These fail for a unit that systemd has already forgotten, so the outcome is judged instead.
	_ = unit.Stop()
	_, _ = s.systemctl(ctx, "reset-failed", unitName(d))
	state, err := s.inspect(ctx, d)
	if state.Running {
		return fmt.Errorf("the service is removed, but still runs; run `systemctl --user stop %s`", d.Label)
	}
	return err
}

func (s systemd) removeFiles(d Definition) error {
	wanted := filepath.Join(filepath.Dir(s.path(d)), "default.target.wants", unitName(d))
	return cmp.Or(safefile.Remove(wanted), safefile.Remove(s.path(d)))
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
