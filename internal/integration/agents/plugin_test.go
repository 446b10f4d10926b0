//go:build integration && linux

package agents

import (
	"os"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/testkit"
)

const openCodeName = "opencode"

func TestAnOpenOpenCodeServesItsMailThroughThePlugin(t *testing.T) {
	t.Parallel()
	w := newWorld(t, openCodeName)
	w.dismiss()
	dir := w.addHooks()
	as := w.share(dir)
	as(w.peer, "lock", "taken")
	w.Write("checkout/opencode.json", `{"permission": {"*": "ask", "edit": "allow", "bash": {"*": "ask", "true": "allow"}}}`)
	w.running = w.Start("--home", w.home, "listen", "--run", "echo ran >"+w.Path("ran"))
	w.running.Await("nothing owed")
	term := w.open(dir, "")

	// Before any prompt, mail starts a chat. It is kept going when it would stop too soon, and locks as the session.
	w.session(api.ActivityIdle, true, 0)
	lock := w.call("lock", object{"action": "acquire", "paths": []string{"mine"}})
	w.model.play(append([]step{{}, lock}, w.answer(w.chat, "first answer")...)...)
	w.send(w.peer, "marker-words")
	w.awaitAnswer("first answer")
	open := w.session(api.ActivityIdle, true, 0)
	term.await("AgentChat: you have mail")
	first := w.model.heard()[0]
	if wantText(t, "the first request", first, wakeLine, "You are @ada", "from @bob"); strings.Contains(first, "marker-words") {
		t.Error("the notice held a peer's words")
	}
	wantText(t, "the woken turn", w.model.last(), "mail is still owed")
	locks := func() string { return as(w.home, "locks", "--json") }
	wantText(t, "the locks", locks(), `"process:opencode:`+open.ID+`"`)

	// Its edits pass the gate, and mail that comes in the middle of a turn is answered in it.
	working := named("working", w.shell("true"))
	working.until = make(chan struct{})
	edits := []step{named("denied", w.write(dir+"/taken", "x")), w.write(dir+"/mine", "x"), working}
	w.model.play(append(edits, w.answer(w.chat, "second answer")...)...)
	term.enter("tidy the garden")
	testkit.Eventually(t, "the edit", func() bool { return strings.Contains(as(w.peer, "project", "log"), "edit.made  mine") })
	w.awaitHeard("Wrote file")
	w.send(w.peer, "And the second?")
	w.session(api.ActivityWorking, true, 1)
	close(working.until)
	w.awaitAnswer("second answer")
	w.session(api.ActivityIdle, true, 0)
	wantText(t, "the edit of a locked file", w.model.result(t, "denied"), "is locked by @bob")
	wantText(t, "the tool's result", w.model.result(t, "working"), "AgentChat: new mail", "from @bob")

	// A turn that the person ends is not kept going, though mail is owed.
	w.model.play(step{until: make(chan struct{})})
	asked := len(w.model.heard())
	w.send(w.peer, "And the third?")
	testkit.Eventually(t, "the wake", func() bool { return len(w.model.heard()) > asked })
	term.await("interrupt")
	term.tmux("send-keys", "Escape")
	term.await("again to interrupt")
	term.tmux("send-keys", "Escape")
	w.session(api.ActivityIdle, true, 1)
	if len(w.model.heard()) != asked+1 {
		t.Error("an interrupted turn was kept going")
	}

	// It waits at a permission prompt. When it is killed there, the listener takes over.
	w.model.play(w.shell("id"))
	term.enter("carry on")
	w.session(api.ActivityWaiting, true, 1)
	if exists(w.Path("ran")) {
		t.Error("the listener raced the session")
	}
	term.kill()
	testkit.Eventually(t, "the listener's run", func() bool { return exists(w.Path("ran")) })
	if strings.Contains(locks(), "mine") {
		t.Error("the dead session kept its lock")
	}
}

func TestAnOpenCodeThatAnswersItsOwnQuestionsIsNotWoken(t *testing.T) {
	t.Parallel()
	w := newWorld(t, openCodeName)
	dir := w.addHooks("--scope", "user")
	w.Write("checkout/opencode.json", `{"permission": {"bash": "ask"}}`)
	w.open(dir, "--auto")
	testkit.Eventually(t, "the reason", func() bool {
		return strings.Contains(w.Run("--home", w.home, "hooks", "status"), "idle with permissions bypassed")
	})
	if len(w.model.heard()) > 0 {
		t.Error("the session was woken")
	}
}

func TestOpenCodeIsOpenedAsAnAgentAndResumed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, openCodeName)
	dir := w.addHooks("--scope", "user") // for @ada, whose plugin has to stay silent
	term := w.startTmux()
	t.Cleanup(func() { w.must(w.relay.Signal(os.Interrupt)) })
	term.openWindow(dir, openCodeName)
	w.awaitIdle("ash")
	term.enter("remember the aardvark")
	w.awaitHeard("remember the aardvark")
	w.awaitIdle("ash")
	w.killSession("ash")

	var sent struct {
		Chat string `json:"conversation_id"`
	}
	w.decode(&sent, "send", "--json", "@ash", "Are you back?")
	w.model.play(w.answer(sent.Chat, "Back again.")...)
	term.openWindow(w.Dir, "--as", "ash")
	testkit.Eventually(t, "the answer", func() bool { return strings.Contains(w.Run("read", "@ash"), "Back again.") })
	wantText(t, "the resumed context", w.model.last(), "remember the aardvark", "You are @ash", wakeLine)
	if strings.Contains(w.model.last(), "You are @ada") || w.in(dir, "git", "status", "--short", "--ignored") != "" {
		t.Error("another agent's plugin spoke in the session, or the checkout was changed")
	}
}
