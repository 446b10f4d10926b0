//go:build integration && linux

// Package startup tests package service on a real systemd and under Wine.
package startup

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/internal/integration/desktop"
	"github.com/agentchat-go/agentchat/internal/testkit"
	"github.com/agentchat-go/agentchat/service"
)

// A machine is one system on which the test daemon runs.
type machine struct {
	home      string // as the daemon sees it
	hostHome  string // as the test does
	daemon    func(args ...string) string
	processes func() string
	login     func() // ends the service, if it runs, and does what logging in does
}

func TestSystemd(t *testing.T) {
	session := desktop.Systemd(t)
	daemon := session.Home + "/daemon"
	run := func(name string, args ...string) string { return desktop.Output(t, session.Command(name, args...)) }
	home := session.Home + `/it's "50%" $HOME %h zoë \`
	m := machine{
		home: home, hostHome: home,
		daemon:    daemonIn(t, session),
		processes: func() string { return run("sh", "-c", "cat /proc/[0-9]*/cmdline 2>/dev/null || true") },
		login: func() {
			run("systemctl", "--user", "stop", "agentchatd-test")
			run("systemctl", "--user", "start", "default.target")
		},
	}

	if out := run("env", "-u", "XDG_RUNTIME_DIR", daemon, "install", home); !strings.Contains(out, "cannot reach your systemd user manager") {
		t.Errorf("install without a bus said %s", out)
	}

	quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%", "$", "$$").Replace(home)
	unit := fmt.Sprintf("[Service]\nExecStart=%q \"%s/bin/agentchat-listener.mjs\" --home \"%[2]s\"\n", daemon, quoted)
	run("sh", "-c", `mkdir -p .config/systemd/user && printf %s "$0" >.config/systemd/user/agentchatd-test.service &&
		systemctl --user daemon-reload && systemctl --user start agentchatd-test`, unit)
	if notes := m.replaceNodeCLI(t); !strings.Contains(notes, "loginctl enable-linger") {
		t.Errorf("install without lingering said %s", notes)
	}

	run("mkdir", "other")
	if out := run("env", "HOME="+session.Home+"/other", daemon, "uninstall", home); !strings.Contains(out, "left alone") {
		t.Errorf("uninstall under another HOME said %s", out)
	}
	m.live(t)

	// A unit that a full disk left empty is replaced, and removed.
	const empty = ": >.config/systemd/user/agentchatd-test.service; systemctl --user daemon-reload"
	run("sh", "-c", empty+`; rm "$0/broken" "$0/events"`, home)
	m.daemon("install", home)
	m.await(t, "start ")
	run("sh", "-c", empty)
	if out := m.daemon("uninstall", home); out != "true" || m.events() != "start stop " {
		t.Errorf("uninstall of an empty unit said %s, after %q", out, m.events())
	}
	if left := run("find", ".config", "-name", "agentchatd-*"); left != "" {
		t.Errorf("left behind: %s", left)
	}
}

func TestSystemdWithItsFolderMoved(t *testing.T) {
	session := desktop.Systemd(t, "XDG_CONFIG_HOME=/run/user/4242/config")
	m := machine{home: session.Home + "/agent", hostHome: session.Home + "/agent", daemon: daemonIn(t, session)}
	m.daemon("install", m.home)
	m.await(t, "start ")
	m.daemon("install", m.home)
	m.await(t, "start stop start ")
	if out := m.daemon("uninstall", m.home); out != "true" || m.state(t).Running {
		t.Errorf("uninstall said %s", out)
	}
	if left := desktop.Output(t, session.Command("find", ".", "/run/user/4242/config", "-name", "agentchatd-*")); left != "" {
		t.Errorf("left behind: %s", left)
	}
}

// daemonIn gives the session's user the test daemon, as ~/daemon, and returns a function that runs it.
func daemonIn(t *testing.T, session *desktop.Session) func(args ...string) string {
	built := filepath.Join(t.TempDir(), "daemon")
	desktop.Output(t, exec.Command("go", "build", "-o", built, "./testdata/daemon"))
	daemon := session.Copy(t, built)
	return func(args ...string) string { return desktop.Output(t, session.Command(daemon, args...)) }
}

func TestWindows(t *testing.T) {
	wine := desktop.Wine(t)
	daemon := wine.Build(t, "./testdata/daemon")
	const home = `C:\it's 50% $HOME %USERNAME% zoë`
	startup := wine.Profile + `\AppData\Roaming\Microsoft\Windows\Start Menu\Programs\StartUp\agentchatd-test`
	m := machine{
		home: home, hostHome: wine.HostPath(home),
		daemon: func(args ...string) string { return wine.Output(t, daemon, args...) },
	}
	m.login = func() {
		var status struct {
			Launcher int `json:"launcher_pid"`
		}
		content, err := os.ReadFile(wine.HostPath(wine.Profile + `\AppData\Local\AgentChat\services\agentchatd-test.status`))
		if err != nil || json.Unmarshal(content, &status) != nil {
			t.Fatalf("launcher status %q: %v", content, err)
		}
		m.daemon("kill", strconv.Itoa(status.Launcher))
		testkit.Eventually(t, "the program to follow its launcher", func() bool { return strings.HasSuffix(m.events(), "stop ") })
		wine.Output(t, "start", startup+".lnk")
	}

	if err := os.WriteFile(wine.HostPath(startup+".vbs"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if notes := m.daemon("install", home); !strings.Contains(notes, "agentchatd-test.vbs and restart Windows") {
		t.Errorf("install beside the Node CLI's launcher said %s", notes)
	}
	m.live(t)

	t.Run("a file is replaced while it is read", func(t *testing.T) {
		wine.Output(t, wine.BuildTest(t, "github.com/agentchat-go/agentchat/internal/safefile"))
	})
}

func (m machine) replaceNodeCLI(t *testing.T) (notes string) {
	t.Helper()
	var node service.State
	testkit.Eventually(t, "the Node CLI to run", func() bool { node = m.state(t); return node.Running })
	if !node.NodeCLI || node.Current || node.OtherHome {
		t.Fatalf("the Node CLI's service reads as %+v", node)
	}
	notes = m.daemon("install", m.home)
	if !strings.Contains(notes, "replaced the Node CLI") {
		t.Fatalf("install said %s", notes)
	}
	m.await(t, "start ")
	if list := m.processes(); !strings.Contains(list, "daemon.exe") || strings.Contains(list, "agentchat-listener.mjs") {
		t.Errorf("the Node CLI still runs:\n%s", list)
	}
	return notes
}

// live takes a freshly installed service through everything that can happen to it.
func (m machine) live(t *testing.T) {
	first := m.await(t, "start ")
	if !first.Current || first.NodeCLI {
		t.Fatalf("after install: %+v", first)
	}
	for _, verb := range []string{"install", "uninstall"} {
		if out := m.daemon(verb, m.home+"2"); !strings.Contains(out, "left alone") {
			t.Fatalf("%s from another home said %s", verb, out)
		}
	}

	m.daemon("kill", strconv.Itoa(first.PID))
	m.await(t, "start start ")
	m.daemon("install", m.home) // over the running copy
	m.await(t, "start start stop start ")
	m.login()
	m.await(t, "start start stop start stop start ")

	for _, want := range []string{"true", "false"} {
		if out := m.daemon("uninstall", m.home); out != want {
			t.Fatalf("uninstall said %s, want %s", out, want)
		}
	}
	const lived = "start start stop start stop start stop "
	if state := m.state(t); state.Installed || state.Running || m.events() != lived {
		t.Fatalf("after uninstall: %+v, events %q", state, m.events())
	}

	if err := os.WriteFile(filepath.Join(m.hostHome, "broken"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	m.daemon("install", m.home)
	testkit.Eventually(t, "the fault to show", func() bool { return strings.Contains(m.state(t).Detail, "status 78") })
	time.Sleep(4 * time.Second) // longer than the restart delay
	if got := m.events(); got != lived+"fault " {
		t.Errorf("a permanent fault was restarted: %q", got)
	}
	if out := m.daemon("uninstall", m.home); out != "true" {
		t.Errorf("uninstall of a failed service said %s", out)
	}
}

func (m machine) state(t *testing.T) (state service.State) {
	t.Helper()
	if out := m.daemon("inspect", m.home); json.Unmarshal([]byte(out), &state) != nil {
		t.Fatalf("inspect said %s", out)
	}
	return state
}

func (m machine) events() string {
	content, _ := os.ReadFile(filepath.Join(m.hostHome, "events"))
	return string(content)
}

// await waits until the service runs with the given history.
func (m machine) await(t *testing.T, events string) (state service.State) {
	t.Helper()
	testkit.Eventually(t, "the events "+events, func() bool {
		if m.events() != events {
			return false
		}
		state = m.state(t)
		return state.Running
	})
	return state
}
