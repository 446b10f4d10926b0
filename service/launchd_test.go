//go:build !windows

package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"

	"github.com/agentchat-go/agentchat/internal/safefile"
)

// scriptedLaunchd answers as launchctl does, including its lag after a bootout.
type scriptedLaunchd struct {
	noDesktop bool
	disabled  bool
	loaded    string // path of the loaded plist
	pid       int
	stopping  int // prints for which a booted-out job still shows
	busy      int // loads that still fail after that
	changes   []string
	atBootout func()
}

// scriptedAgent does what kardianos/service does on macOS, where alone that code is built.
type scriptedAgent struct {
	control
	launchd *scriptedLaunchd
	path    string
	text    []byte
}

func (a scriptedAgent) Install() error { return safefile.Create(a.path, a.text) }

func (a scriptedAgent) Start() error {
	_, err := a.launchd.run(context.Background(), "launchctl", "load", a.path)
	return err
}

func (s *scriptedLaunchd) run(_ context.Context, _ string, args ...string) (string, error) {
	verb, target := args[0], args[1]
	switch {
	case s.noDesktop:
		return "", errors.New("Could not find domain for user gui: 501")
	case verb == "print" && target == "gui/501":
		return "gui/501 = {\n}\n", nil
	case verb == "print" && s.loaded == "":
		return "", errors.New("Could not find service in domain for user gui: 501")
	case verb == "print":
		state := "state = not running\n\tlast exit code = 0"
		if s.pid != 0 {
			state = fmt.Sprint("state = running\n\tpid = ", s.pid)
		}
		out := fmt.Sprintf("%s = {\n\tpath = %s\n\t%s\n\tcoalition = {\n\t\tstate = active\n\t}\n}\n", target, s.loaded, state)
		if s.stopping--; s.stopping == 0 {
			s.loaded = ""
		}
		return out, nil
	}
	s.changes = append(s.changes, verb)
	switch verb {
	case "bootout":
		s.atBootout()
		s.stopping, s.busy = 3, 1
		return "", errors.New("Boot-out failed: 36: Operation now in progress")
	case "enable":
		s.disabled = false
	case "load":
		if s.busy--; s.busy >= 0 || s.disabled || s.loaded != "" {
			return "", errors.New("Load failed: 5: Input/output error")
		}
		s.loaded, s.pid = target, s.pid+100
	}
	return "", nil
}

func withLaunchd(t *testing.T, test func(*testing.T, *scriptedLaunchd, launchd, Definition)) {
	synctest.Test(t, func(t *testing.T) {
		script, home := &scriptedLaunchd{atBootout: func() {}}, t.TempDir()
		open := func(name string, text []byte) (control, error) {
			return scriptedAgent{launchd: script, path: home + "/Library/LaunchAgents/" + name + ".plist", text: text}, nil
		}
		test(t, script, launchd{userHome: home, uid: 501, run: script.run, open: open}, definitionFor(awkwardHome))
	})
}

func wantState(t *testing.T, l launchd, d Definition, want State) {
	t.Helper()
	got, err := l.inspect(t.Context(), d)
	want.Path = l.path(d)
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Fatalf("state (-want +got):\n%s%v", diff, err)
	}
}

func TestLaunchdReplacesTheNodeCLIThenUninstalls(t *testing.T) {
	withLaunchd(t, func(t *testing.T, script *scriptedLaunchd, l launchd, d Definition) {
		node := d
		node.Executable, node.Arguments = "/opt/node", []string{d.Home + "/bin/" + nodeEntry, "--home", d.Home}
		if err := safefile.Write(l.path(d), renderPlist(node)); err != nil {
			t.Fatal(err)
		}
		script.loaded, script.pid, script.disabled = l.path(d), 7, true
		wantState(t, l, d, State{Installed: true, NodeCLI: true, Running: true, PID: 7})

		if notes, err := install(t.Context(), l, d); err != nil || len(notes) != 1 {
			t.Fatalf("install = %q, %v", notes, err)
		}
		if diff := cmp.Diff([]string{"bootout", "enable", "load", "load"}, script.changes); diff != "" {
			t.Errorf("launchctl calls (-want +got):\n%s", diff)
		}
		wantState(t, l, d, State{Installed: true, Current: true, Running: true, PID: 107})

		script.pid = 0
		wantState(t, l, d, State{Installed: true, Current: true, Detail: "not running, last exit code 0"})

		script.atBootout = func() {
			if _, err := os.Stat(l.path(d)); err == nil {
				t.Error("the plist is still there at the stop, which a run that uninstalls does not outlive")
			}
		}
		for _, want := range []bool{true, false} {
			if removed, err := uninstall(t.Context(), l, d); removed != want || err != nil || script.loaded != "" {
				t.Fatalf("uninstall = %v, %v with %q loaded; want %v", removed, err, script.loaded, want)
			}
		}
		wantState(t, l, d, State{})
	})
}

func TestLaunchdLeavesAnotherHomesJobAlone(t *testing.T) {
	for name, path := range map[string]func(launchd, Definition) string{
		"same file":          launchd.path,
		"another HOME's job": func(l launchd, _ Definition) string { return filepath.Join(l.userHome, "other.plist") },
	} {
		withLaunchd(t, func(t *testing.T, script *scriptedLaunchd, l launchd, d Definition) {
			script.loaded = path(l, d)
			if err := safefile.Write(script.loaded, renderPlist(definitionFor(d.Home+"2"))); err != nil {
				t.Fatal(err)
			}
			_, installErr := install(t.Context(), l, d)
			_, uninstallErr := uninstall(t.Context(), l, d)
			if installErr == nil || uninstallErr == nil || script.changes != nil {
				t.Errorf("%s: install %v, uninstall %v, calls %q", name, installErr, uninstallErr, script.changes)
			}
		})
	}
}

func TestLaunchdWithoutADesktopWritesNothing(t *testing.T) {
	withLaunchd(t, func(t *testing.T, script *scriptedLaunchd, l launchd, d Definition) {
		script.noDesktop = true
		if _, err := install(t.Context(), l, d); err == nil || !strings.Contains(err.Error(), "no desktop session") {
			t.Errorf("install = %v", err)
		}
		if _, err := os.Stat(l.path(d)); err == nil {
			t.Error("a refused install left its plist")
		}
	})
}
