//go:build integration && linux

package agents

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/hostsession"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/proc"
	"github.com/agentchat-go/agentchat/internal/testkit"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// It runs before the parallel tests, since its relays stop and must find their ports free again.
func TestOpenSessionsTalkToEachOtherAndOutliveAKill(t *testing.T) {
	for preset, other := range map[string]string{claudeCode: codex, codex: claudeCode} {
		t.Run(preset, func(t *testing.T) {
			t.Parallel()
			// The story is @elm's. Its peer @ash is the other coding agent, so that each has a model of its own.
			w := newMachine(t, preset)
			models := map[string]*model{codex: w.model, claudeCode: newModel(t)}
			w.Env = append(w.Env, "ANTHROPIC_BASE_URL="+models[claudeCode].url)
			w.putFirstOnPath(filepath.Dir(testkit.Binary(t)))
			dir := w.knownCheckout()
			w.model = models[preset]
			peer := *w
			peer.preset, peer.model = other, models[other]
			term := w.startTmux()

			term.openWindow(dir, other)
			w.awaitIdle("ash")
			term.openWindow(dir, preset, "--tag", "backend")
			w.awaitIdle("elm")
			if len(w.model.heard())+len(peer.model.heard()) > 0 {
				t.Error("a model was asked before anyone had said anything")
			}

			// Only @ash is typed to. @elm is woken through its tag, and wakes @ash with its answer.
			var project api.Project
			w.decode(&project, "project", "show", "--project", "checkout", "--json")
			peer.model.play(w.call("send_message", object{"to": "@backend", "text": "Which port?"}), step{})
			answer := w.answer(project.ID, "@ash It is 8421.")
			answer[0].until = make(chan struct{})
			w.model.play(answer...)
			term.tmux("select-window", "-t", ":1")
			term.enter("ask the backend for its port")
			w.awaitHeard(wakeLine)
			peer.awaitHeard("message_id")
			w.awaitIdle("ash")
			peer.model.play(w.answer(project.ID, "Thanks.")...)
			close(answer[0].until)
			peer.awaitHeard("It is 8421.")
			w.awaitIdle("ash")
			w.awaitIdle("elm")
			wantText(t, "what @elm heard", w.model.last(), "You are @elm", "project checkout", "Also in it: @owner", "@ash", "Which port?")

			for _, file := range []string{".codex/config.toml", ".codex/hooks.json", ".claude/settings.json", ".claude.json"} {
				if regexp.MustCompile(`--opened|trusted_hash|"mcp"`).MatchString(w.Read(file)) {
					t.Errorf("%s was changed:\n%s", file, w.Read(file))
				}
			}
			if changed := w.in(dir, "git", "status", "--short", "--ignored"); changed != "" {
				t.Errorf("the checkout was changed:\n%s", changed)
			}

			// Mail to a killed session is kept, also while no relay runs, and wakes it when it is resumed from anywhere.
			w.killSession("elm")
			var sent struct {
				Chat string `json:"conversation_id"`
			}
			w.decode(&sent, "send", "--json", "@elm", "Are you back?")
			w.model.play(w.answer(sent.Chat, "Back again.")...)
			w.killSession("ash")
			w.awaitNoRelay()
			if preset == claudeCode { // Codex would ask whether to trust them
				w.Run("--as", "ash", "hooks", "add", preset, "--scope", "user")
			}
			term.openWindow(w.Dir, "--as", "elm")
			w.awaitHeard("Back again.")
			w.awaitIdle("elm")
			wantText(t, "the conversation", w.Run("read", "@elm"), "Back again.")
			wantText(t, "the resumed context", w.model.last(), "It is 8421.")
			if strings.Contains(w.model.last(), "You are @ash") {
				t.Error("the hooks of another agent spoke in the session")
			}

			// Forks have its context, and names of their own. They may work elsewhere.
			w.in(dir, "git", "-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-q", "--allow-empty", "-m", "first")
			w.in(dir, "git", "worktree", "add", "-q", w.Path("tree"))
			term.openWindow(w.Path("tree"), "--fork", "elm", "-n", "2")
			w.awaitIdle("fir")
			w.awaitIdle("oak")
			w.Run("send", "@oak", "Who are you?")
			w.awaitHeard("You are @oak")
			w.awaitIdle("oak")
			wantText(t, "the fork's context", w.model.last(), "It is 8421.", w.Path("tree"))

			// Compaction takes the first greeting away, so it is given again.
			term.tmux("select-window", "-t", ":oak")
			asked := len(w.model.heard())
			term.enter("/compact")
			term.await("(?i)compacted")
			w.killKeepers()
			term.enter("who are you now")
			w.awaitHeard("who are you now")
			wantText(t, "the relay that the prompt brought back", w.Run("relay", "agents"), "@oak")
			wantText(t, "the compacted context", w.model.last(), "You are @oak")
			if len(w.model.heard()) < asked+2 || strings.Contains(strings.Join(w.model.heard(), ""), codingagent.OpenLine) {
				t.Error("nothing was compacted, or the model heard the line that only starts the hooks")
			}
		})
	}
}

func (w *world) startTmux() terminal {
	term := terminal{w}
	term.tmux("new-session", "-d", "-x", "200", "-y", "50", "cat", ";", "set", "-g", "remain-on-exit", "on")
	w.t.Cleanup(func() {
		if w.t.Failed() {
			for window := range strings.FieldsSeq(term.tmux("list-windows", "-F", "#{window_id}")) {
				w.t.Log(strings.TrimSpace(term.tmux("capture-pane", "-p", "-t", window)))
			}
		}
		for _, name := range []string{"ash", "elm", "fir", "oak"} {
			w.killSession(name)
		}
		term.tmux("kill-server")
		w.awaitNoRelay()
	})
	return term
}

func (t terminal) openWindow(dir string, args ...string) {
	t.t.Helper()
	t.tmux(slices.Concat([]string{"new-window", "-c", dir, testkit.Binary(t.t), "open"}, args)...)
}

// keepers finds them by their folder, which is the relay's.
func (w *world) keepers() (found []proc.Info) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, _ := strconv.Atoi(entry.Name())
		if p, lives := proc.Find(pid); lives && proc.Dir(pid) == w.Path(".agentchat-relay") {
			found = append(found, p)
		}
	}
	return found
}

func (w *world) killKeepers() {
	w.t.Helper()
	keepers := w.keepers()
	for _, keeper := range keepers {
		keeper.Kill()
	}
	testkit.Eventually(w.t, "the keepers' end", func() bool { return !slices.ContainsFunc(keepers, proc.Info.Alive) })
	wantText(w.t, "the refusal", w.Fail("relay", "agents"), "no relay is running")
}

// awaitNoRelay waits for the keepers too, since one that stands by may yet take the relay over.
func (w *world) awaitNoRelay() {
	w.t.Helper()
	testkit.Eventually(w.t, "the relay's end", func() bool {
		return len(w.keepers()) == 0 && w.Read(".agentchat-relay/admin.key") == ""
	})
}

func (w *world) namedHome(name string) string { return w.Path(".agentchat-agents", name, "home") }

// awaitIdle waits until a named agent has one session, which is idle and serves its mail.
func (w *world) awaitIdle(name string) {
	w.t.Helper()
	testkit.Eventually(w.t, fmt.Sprintf("@%s to be idle", name), func() bool {
		var report struct{ Sessions []openSession }
		w.decode(&report, "--home", w.namedHome(name), "hooks", "status", "--json")
		return len(report.Sessions) == 1 && report.Sessions[0].Activity == api.ActivityIdle && report.Sessions[0].Serving
	})
}

func (w *world) killSession(name string) {
	w.t.Helper()
	open, _ := hostsession.List(paths.Home(w.namedHome(name)))
	for _, entry := range open {
		_ = syscall.Kill(entry.Process.PID, syscall.SIGKILL)
		testkit.Eventually(w.t, "the companion's end", func() bool { return !entry.Companion.Alive() })
	}
}
