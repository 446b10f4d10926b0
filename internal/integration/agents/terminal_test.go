//go:build integration && linux

package agents

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/hostsession"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/testkit"
)

// addHooks gives @ada's hooks to a checkout that the user has opened before, and returns its path.
func (w *world) addHooks(flags ...string) string {
	w.t.Helper()
	dir := w.knownCheckout()
	w.in(dir, slices.Concat([]string{testkit.Binary(w.t), "--home", w.home, "hooks", "add", w.preset, "--trust", "bob"}, flags)...)
	return dir
}

// knownCheckout makes a checkout in which the coding agents ask no first-time questions.
func (w *world) knownCheckout() string {
	w.t.Helper()
	dir := w.Path("checkout")
	w.Write(".claude.json", asJSON(object{
		"hasCompletedOnboarding": true, "bypassPermissionsModeAccepted": true, "customApiKeyResponses": object{"approved": []string{providerKey}},
		"projects": object{dir: object{"hasTrustDialogAccepted": true}},
	}))
	w.configureCodex("check_for_update_on_startup = false", fmt.Sprintf("[projects.%q]\ntrust_level = 'trusted'\n", dir))
	w.in(w.Dir, "git", "init", "-q", dir)
	return dir
}

// in runs a program, which must succeed, in a folder.
func (w *world) in(dir string, argv ...string) string {
	w.t.Helper()
	cmd := exec.Command("env", argv...)
	cmd.Dir, cmd.Env = dir, append(slices.Clone(w.Env), "LANG=C.UTF-8")
	out, err := cmd.CombinedOutput()
	if err != nil {
		w.t.Fatalf("%v: %v\n%s", argv, err, out)
	}
	return string(out)
}

// A terminal is an interactive session under tmux.
type terminal struct{ *world }

// open starts the coding agent in dir, as a person would, who also tells Codex to trust the hooks.
func (w *world) open(dir string, flags string) terminal {
	w.t.Helper()
	term, line := terminal{w}, "exec claude --permission-mode default "
	switch w.preset {
	case codex:
		line = "exec codex "
	case openCodeName:
		line = "exec opencode "
	}
	w.in(dir, "tmux", "-S", w.Path("tmux"), "new-session", "-d", "-x", "200", "-y", "50", line+flags, ";", "set", "remain-on-exit", "on")
	w.t.Cleanup(func() {
		if w.t.Failed() {
			w.t.Log(term.screen(), w.Run("--home", w.home, "hooks", "status"))
		}
		term.kill()
		term.tmux("kill-server")
	})
	if w.preset == codex {
		term.await("Trust all and continue")
		testkit.Eventually(w.t, "the choice", func() bool { term.tmux("send-keys", "2"); return strings.Contains(term.screen(), "› 2.") })
		term.tmux("send-keys", "Enter")
		term.await("Ask Codex")
	}
	return term
}

// awaitTools waits for the bridge, which Codex starts a turn without.
func (t terminal) awaitTools() {
	t.t.Helper()
	testkit.Eventually(t.t, "the tools", func() bool {
		if t.preset != codex || regexp.MustCompile(`agentchat.*connected`).MatchString(t.screen()) {
			return true
		}
		t.enter("/mcp")
		t.await("MCP Tools")
		return false
	})
}

func (t terminal) tmux(args ...string) string {
	t.t.Helper()
	return t.in(t.Dir, append([]string{"tmux", "-S", t.Path("tmux")}, args...)...)
}

func (t terminal) screen() string { return t.tmux("capture-pane", "-p") }

func (t terminal) await(pattern string) {
	t.t.Helper()
	testkit.Eventually(t.t, "the screen to show "+pattern, func() bool { return regexp.MustCompile(pattern).MatchString(t.screen()) })
}

// awaitExit asks tmux itself. Its notice on the screen needs the exit status, which it does not always collect.
func (t terminal) awaitExit() {
	t.t.Helper()
	testkit.Eventually(t.t, "the terminal's program to exit", func() bool { return t.tmux("display-message", "-p", "#{pane_dead}") == "1\n" })
}

// enter types a line. An Enter that follows too closely is taken for part of a paste.
func (t terminal) enter(line string) {
	t.t.Helper()
	prompt := "[❯›]"
	if t.preset == openCodeName {
		prompt = "┃ "
	}
	t.await(prompt)
	t.tmux("send-keys", "-l", line)
	t.await(prompt + "." + regexp.QuoteMeta(line))
	t.tmux("send-keys", "End", "Enter")
}

// kill ends the sessions' host, which for Codex is its daemon, without a chance to run a hook.
func (t terminal) kill() {
	open, _ := hostsession.List(paths.Home(t.home))
	for _, entry := range open {
		if entry.Process.Alive() {
			_ = syscall.Kill(entry.Process.PID, syscall.SIGKILL)
		}
		testkit.Eventually(t.t, "the companion's end", func() bool { return !entry.Companion.Alive() })
	}
}

// openSession is a session as `hooks status --json` prints it.
type openSession struct {
	ID       string
	PID      int
	Activity api.Activity
	Serving  bool
	Owed     int
}

// session waits for @ada's one session to be in a state.
func (w *world) session(activity api.Activity, serving bool, owed int) openSession {
	w.t.Helper()
	var report struct{ Sessions []openSession }
	testkit.Eventually(w.t, fmt.Sprintf("a session that is %s, serving %v, with %d owed", activity, serving, owed), func() bool {
		w.decode(&report, "--home", w.home, "hooks", "status", "--json")
		return len(report.Sessions) == 1 && report.Sessions[0].Activity == activity && report.Sessions[0].Serving == serving && report.Sessions[0].Owed == owed
	})
	return report.Sessions[0]
}
