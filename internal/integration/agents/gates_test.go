//go:build integration && linux

package agents

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/internal/testkit"
)

// share makes a checkout the project of @bob, who approves, and @ada.
func (w *world) share(dir string) (as func(home string, args ...string) string) {
	w.Env = append(w.Env, "AGENTCHAT_GATE_WAIT=20s")
	w.Write(".gitconfig", "[user]\nname = test\nemail = test@example.com\n")
	as = func(home string, args ...string) string {
		return w.in(dir, slices.Concat([]string{testkit.Binary(w.t), "--home", home}, args)...)
	}
	as(w.peer, "project", "init", "shop")
	as(w.peer, "project", "add", "ada")
	as(w.peer, "project", "set", "--protected", "*.yml")
	as(w.home, "project", "use", "shop")
	return as
}

func TestAWorkRunIsGatedAndCommitsThroughItsTool(t *testing.T) {
	eachPreset(t, func(t *testing.T, w *world) {
		dir := w.Path("checkout")
		w.in(w.Dir, "git", "init", "-q", dir)
		as := w.share(dir)
		as(w.peer, "lock", "taken", "--reason", "marker-reason")
		commit := func(id, path string) step {
			return named(id, w.call("commit", object{"paths": []string{path}, "message": "Add " + path}))
		}
		script := []step{
			named("denied", w.write(dir+"/taken", "mine")), w.write(dir+"/free", "mine"), w.write(dir+"/app.yml", "limit: 2"),
			named("shell", w.shell("echo mine >taken; git add -A && git commit -qm sneaked; git status --short")),
			w.write(dir+"/.git/planted", "mine"),
			commit("locked", "taken"), commit("free", "free"), commit("protected", "app.yml"),
			w.call("decide", object{"conversation_id": w.chat, "decision": "dismiss"}), {},
		}
		if w.preset == codex {
			script = slices.Insert(script, 0, step{tool: "apply_patch", input: "*** Begin Patch\n*** Update File: absent\n@@\n-a\n+b\n*** End Patch"})
		}
		w.model.play(script...)
		w.listen("--profile", "work", "--workdir", dir)
		w.nextGoodRun()
		for id, want := range map[string]string{
			"denied": "is locked by @bob", "shell": "?? taken", "locked": "is locked by @bob", "free": "Committed", "protected": "request 1 is pending",
		} {
			wantText(t, id, w.model.result(t, id), want)
		}
		if w.Read("checkout/.git/planted") != "" {
			t.Error("the run wrote to the repository")
		}
		if strings.Contains(w.model.last(), "marker-reason") {
			t.Error("a peer's words reached the model")
		}
		log := as(w.peer, "project", "log")
		if wantText(t, "the log", log, "@ada  edit.made  free", "@ada  lock.released  free"); strings.Contains(log, "edit.made  absent") {
			t.Errorf("a patch that failed counts as an edit:\n%s", log)
		}

		w.model.play(commit("approved", "app.yml"), w.shell("true"), commit("rest", "."))
		as(w.peer, "unlock")
		as(w.peer, "approval", "approve", "1")
		w.nextGoodRun()
		if got := w.in(dir, "git", "log", "--format=", "--name-only"); got != "taken\napp.yml\nfree\n" {
			t.Errorf("the commits are:\n%s", got)
		}
	})
}

func TestAWorkRunWhoseGateDoesNotStartIsStopped(t *testing.T) {
	t.Parallel()
	w := newWorld(t, codex)
	dir := w.Path("checkout")
	w.in(w.Dir, "git", "init", "-q", dir)
	w.share(dir)
	// The real Codex, to which our hashes are as wrong as they would be to a release that works them out otherwise.
	w.Write("bin/codex", "#!/bin/bash\nexec "+installed("codex")+` "${@//sha256:/sha256:0}"`+"\n")
	if err := os.Chmod(w.Path("bin/codex"), 0o700); err != nil {
		t.Fatal(err)
	}
	w.putFirstOnPath(w.Path("bin"))
	w.model.play(w.call("inbox", object{"timeout_seconds": 0}), w.shell("sleep 60"))
	w.listen("--profile", "work", "--workdir", dir)
	wantText(t, "the run", w.nextRun().Ending(), "failed", "Codex did not start the edit gate")
}

func TestAnUncheckedEditIsInTheRunsRecord(t *testing.T) {
	eachPreset(t, func(t *testing.T, w *world) {
		dir := w.Path("checkout")
		w.in(w.Dir, "git", "init", "-q", dir)
		w.share(dir)
		editing, ending := w.write(dir+"/free", "mine"), step{until: make(chan struct{})}
		editing.until = make(chan struct{})
		w.model.play(editing, ending)
		w.listen("--profile", "work", "--workdir", dir, "--resume")
		w.awaitHeard("on AgentChat")
		address := w.relay.Await(`listening on http://(\S+)`)[1]
		w.must(w.relay.Signal(os.Interrupt))
		w.relay.ExitCode()
		close(editing.until)
		testkit.Eventually(t, "the edit", func() bool { return w.Read("checkout/free") != "" })
		w.relay, _ = w.StartRelay("--addr", address)
		w.running.AwaitCount("connected to", 2)
		close(ending.until)
		wantText(t, "the run", w.nextGoodRun().Ending(), "an edit was not checked")
		w.nextGoodRun() // for the new connection

		// A resumed run starts the gate too, and has its own record.
		w.model.play(w.answer(w.chat, "done")...)
		w.send(w.peer, "And now?")
		if detail := w.nextGoodRun().Detail; detail != "" {
			t.Errorf("the next run says: %s", detail)
		}
	})
}

func TestOfTwoSessionsThatGoForOneFileOneIsBlocked(t *testing.T) {
	eachPreset(t, func(t *testing.T, w *world) {
		w.dismiss()
		dir := w.addHooks()
		as := w.share(dir)
		// Shell commands must find their agent by their session, not by who added the guard.
		as(w.peer, "hooks", "add", "git")
		argv := []string{"claude", "-p", "work", "--permission-mode=acceptEdits", "--allowedTools=Bash"}
		if w.preset == codex {
			argv = []string{"codex", "exec", "--dangerously-bypass-hook-trust", "--dangerously-bypass-approvals-and-sandbox", "work"}
		}
		commit := w.shell("git add notes && git commit -qm notes && echo committed")
		pause := commit
		pause.id, pause.until = "first-commit", make(chan struct{})
		w.model.play(w.call("lock", object{"action": "acquire", "paths": []string{"notes"}}), w.write(dir+"/notes", "first"), pause,
			w.read(dir+"/notes"), named("second-edit", w.write(dir+"/notes", "second")), named("second-commit", commit))
		first := exec.Command("env", argv...)
		first.Dir, first.Env = dir, w.Env
		running := testkit.Start(t, first)
		testkit.Eventually(t, "the first session's edit", func() bool { return len(w.model.heard()) == 3 })
		w.in(dir, argv...)
		close(pause.until)
		running.ExitCode()
		terminal{w}.kill()

		wantText(t, "the second edit", w.model.result(t, "second-edit"), "is locked by another session of @ada", "agentchat_lock")
		wantText(t, "the second commit", w.model.result(t, "second-commit"), "not committed", "another session of @ada")
		if got := strings.TrimSpace(w.in(dir, "git", "show", "HEAD:notes")); got != "first" {
			t.Errorf("%q was committed", got)
		}
	})
}
