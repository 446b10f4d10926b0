//go:build integration && linux

package agents

import (
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/testkit"
)

// wakeLine is how the turn of a woken session starts.
const wakeLine = "AgentChat: you have mail."

func (w *world) dismiss() { w.Run("--home", w.home, "decide", w.chat, "dismiss") }

func (w *world) awaitAnswer(text string) {
	w.t.Helper()
	testkit.Eventually(w.t, "the answer "+text, func() bool { return strings.Contains(w.Run("--home", w.peer, "read", w.chat), text) && w.owed() == 0 })
}

func (w *world) awaitHeard(text string) {
	w.t.Helper()
	testkit.Eventually(w.t, "the model to hear "+text, func() bool { return strings.Contains(strings.Join(w.model.heard(), ""), text) })
}

func TestAnOpenSessionServesItsMailUntilItIsKilled(t *testing.T) {
	eachPreset(t, func(t *testing.T, w *world) {
		w.dismiss()
		dir := w.addHooks()
		w.in(dir, testkit.Binary(t), "--home", w.home, "project", "init", "web")
		w.listen("--profile", "own", "--workdir", dir)
		w.running.Await("nothing owed")
		term := w.open(dir, "")
		term.awaitTools()

		// Mail that comes in the middle of a turn is answered in it.
		working := w.shell("true")
		working.until = make(chan struct{})
		w.model.play(append([]step{working}, w.answer(w.chat, "first answer")...)...)
		term.enter("tidy the garden")
		w.awaitHeard("tidy the garden")
		wantText(t, "the first request", w.model.last(), "You are @ada on AgentChat", "project web")
		if status := w.in(dir, testkit.Binary(t), "hooks", "status"); strings.Contains(status, "pending") || strings.Contains(status, "problem") {
			t.Errorf("the hooks run, but status says:\n%s", status)
		}
		w.send(w.peer, "marker-words")
		w.session(api.ActivityWorking, true, 1)
		asked := len(w.model.heard())
		close(working.until)
		w.awaitAnswer("first answer")
		w.session(api.ActivityIdle, true, 0)
		noticed := w.model.heard()[asked]
		if wantText(t, "the request after the tool", noticed, "AgentChat: new mail", "from @bob"); strings.Contains(noticed, "marker-words") {
			t.Error("the notice held a peer's words")
		}
		if last := w.model.last(); strings.Contains(last, wakeLine) || strings.Count(last, "AgentChat: new mail") != 1 {
			t.Error("the mail was announced more than once")
		}

		if first := w.session(api.ActivityIdle, true, 0); w.preset == claudeCode {
			term.enter("/clear") // a new session, with no prompt yet and the old bridge
			testkit.Eventually(t, "the new session", func() bool { return w.session(api.ActivityIdle, true, 0).ID != first.ID })
		}

		// An idle session wakes, and is kept going when it would stop too soon. Its bridge locks as the session.
		lock := w.call("lock", object{"action": "acquire", "paths": []string{"notes.txt"}})
		w.model.play(append([]step{{}, lock}, w.answer(w.chat, "second answer")...)...)
		w.send(w.peer, "And the second?")
		w.awaitAnswer("second answer")
		open := w.session(api.ActivityIdle, true, 0)
		wantText(t, "the woken turn", w.model.last(), wakeLine, "mail is still owed")
		locks := func() string { return w.Run("--home", w.home, "locks", "--project", "web", "--json") }
		wantText(t, "the locks", locks(), `"process:`+w.preset+":"+open.ID+`"`)
		if log := w.running.Output.String(); strings.Contains(log, "started") {
			t.Errorf("the listener raced the session:\n%s", log)
		}

		// Peers see it wait at a permission prompt. When it is killed there, the listener's run takes over.
		asking := w.write(dir+"/notes.txt", "x")
		if w.preset == codex {
			asking = step{tool: "exec_command", input: object{"cmd": "id", "sandbox_permissions": "require_escalated", "justification": "May I?"}}
		}
		w.model.play(append([]step{asking}, w.answer(w.chat, "third answer")...)...)
		peersSee := func(want api.Activity) {
			testkit.Eventually(t, "the presence "+string(want), func() bool {
				var profile api.Profile
				w.decode(&profile, "--home", w.peer, "tools", "call", "agentchat_get_agent_profile", "--json", `{"handle":"ada"}`)
				return profile.Activity == want
			})
		}
		w.send(w.peer, "And the third?")
		peersSee(api.ActivityWaiting)
		if w.preset == claudeCode { // which runs no hook at an interruption, and can still be woken
			term.await("Do you want")
			w.model.play(append([]step{asking}, w.answer(w.chat, "third answer")...)...)
			term.tmux("send-keys", "Escape")
			peersSee(api.ActivityIdle)
			w.send(w.peer, "Still there?")
			peersSee(api.ActivityWaiting)
		}
		term.kill()
		w.nextGoodRun()
		w.awaitAnswer("third answer")
		if strings.Contains(locks(), "notes.txt") {
			t.Error("the dead session kept its lock")
		}
		peersSee(api.ActivityWakeable)
	})
}

// Claude Code does not say which mode it is in until a turn starts, so the wake's own prompt is turned away.
func TestASessionInBypassModeIsNotWoken(t *testing.T) {
	eachPreset(t, func(t *testing.T, w *world) {
		w.dismiss()
		flag := "--dangerously-skip-permissions"
		if w.preset == codex {
			flag = "--dangerously-bypass-approvals-and-sandbox"
		}
		term := w.open(w.addHooks(), flag)
		if w.preset == codex {
			term.enter("hello")
			w.awaitHeard("hello")
			w.session(api.ActivityIdle, false, 0)
		} else {
			w.session(api.ActivityIdle, true, 0)
		}
		asked := len(w.model.heard())
		w.Start("--home", w.home, "listen", "--run", "echo ran >"+w.Path("ran")).Await("connected")
		w.send(w.peer, "Anyone there?")
		testkit.Eventually(t, "the listener's run", func() bool { return w.Read("ran") != "" })
		if len(w.model.heard()) > asked {
			t.Errorf("the session was woken: %.300s", term.screen())
		}
	})
}

// Codex's daemon keeps such a session for a while, and would run a turn in it.
func TestASessionThatWasQuitIsNotWoken(t *testing.T) {
	eachPreset(t, func(t *testing.T, w *world) {
		w.dismiss()
		term := w.open(w.addHooks(), "")
		term.enter("hello")
		w.awaitHeard("hello")
		w.session(api.ActivityIdle, true, 0)
		term.enter("/quit")
		term.awaitExit()
		asked := len(w.model.heard())
		w.Start("--home", w.home, "listen", "--run", "echo ran >"+w.Path("ran")).Await("connected")
		w.send(w.peer, "Anyone there?")
		testkit.Eventually(t, "the listener's run", func() bool { return w.Read("ran") != "" })
		if len(w.model.heard()) > asked {
			t.Error("the session was woken")
		}
	})
}

func TestAScriptsRunIsLeftToItsJob(t *testing.T) {
	eachPreset(t, func(t *testing.T, w *world) {
		// As when the script was started from a session in the desktop app.
		argv := []string{"CLAUDE_CODE_ENTRYPOINT=claude-desktop", "timeout", "120", "claude", "-p", "hello"}
		if w.preset == codex {
			argv = []string{"codex", "exec", "--dangerously-bypass-hook-trust", "hello"}
		}
		w.in(w.addHooks("--scope", "user"), argv...)
		terminal{w}.kill()
		if wantText(t, "the request", w.model.last(), "You are @ada on AgentChat", "not serving your mail"); len(w.model.heard()) != 1 {
			t.Errorf("it made %d requests", len(w.model.heard()))
		}
		if w.preset == claudeCode { // Codex does not wait for them
			wantText(t, "the tools", w.model.last(), "mcp__agentchat__agentchat_decide")
		}
	})
}

func TestAWorktreeHasTheHooksOnlyTogetherWithTheTools(t *testing.T) {
	eachPreset(t, func(t *testing.T, w *world) {
		dir, tree := w.addHooks(), w.Path("tree")
		w.in(dir, "git", "-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-q", "--allow-empty", "-m", "first")
		w.in(dir, "git", "worktree", "add", "-q", tree)
		greeted := func() bool {
			argv := []string{"claude", "-p", "hello"}
			if w.preset == codex {
				argv = []string{"codex", "exec", "--dangerously-bypass-hook-trust", "hello"}
			}
			w.in(tree, argv...)
			terminal{w}.kill()
			return strings.Contains(w.model.last(), "You are @ada on AgentChat")
		}
		if w.preset == codex {
			// With such a folder, Codex takes the main checkout's hooks, but not its servers.
			w.Write("tree/.codex/rules/default.rules", "")
			if greeted() {
				t.Error("a session without the tools was told of them")
			}
			w.in(tree, testkit.Binary(t), "--home", w.home, "hooks", "add", codex)
		}
		if !greeted() {
			t.Error("the hooks did not run")
		}
		if w.preset == codex { // which starts a turn without waiting for them
			wantText(t, "the servers", w.in(tree, "codex", "mcp", "list"), "agentchat")
		} else {
			wantText(t, "the tools", w.model.last(), "mcp__agentchat__agentchat_decide")
		}
	})
}

func TestASettingsFileMayBeMountedByItself(t *testing.T) {
	t.Parallel()
	w := newWorld(t, claudeCode)
	const before = `{"theme": "dark"}`
	w.Write("outside.json", before)
	w.Write(".claude.json", "")
	mounted := func(verb string) string {
		const script = `mount --bind outside.json .claude.json && exec "$@"`
		w.in(w.Dir, "unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh", testkit.Binary(t), "hooks", verb, claudeCode, "--scope", "user")
		return w.Read("outside.json")
	}
	wantText(t, "the file", mounted("add"), "dark", "mcpServers")
	if after := mounted("remove"); after != before {
		t.Errorf("remove left %s", after)
	}
}
