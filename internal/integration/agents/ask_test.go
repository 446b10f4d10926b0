//go:build integration && linux

package agents

import (
	"os"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/internal/environ"
	"github.com/agentchat-go/agentchat/internal/testkit"
)

func TestListenLocalAndAskAreAllThatItTakes(t *testing.T) {
	t.Parallel()
	w := newWorld(t, claudeCode)
	// An empty HOME, but for a relay's record of a free port.
	machine := testkit.NewMachine(t)
	machine.Env = environ.List(w.Env).With("HOME", machine.Dir)
	relay, _ := machine.StartRelay()
	_ = relay.Signal(os.Interrupt)
	relay.ExitCode()

	// The question comes while the greeting is still being answered.
	reply := func(text string) step { return w.call("send_message", object{"text": text, "decision": "reply"}) }
	read, greeting := w.call("get_conversation", object{}), reply("Hello to you.")
	greeting.until = make(chan struct{})
	w.model.play(read, greeting, step{}, read, reply("On Friday."), step{})
	machine.Start("listen", "--local", "--preset", claudeCode)
	testkit.Eventually(t, "the greeting to be read", func() bool {
		return strings.Contains(strings.Join(w.model.heard(), ""), "This is your first message")
	})
	asker := testkit.Start(t, machine.Command("ask", "@agent", "When does the shop open?"))
	asker.Await("@agent is woken")
	close(greeting.until)
	asker.Await(`about another message: Hello to you\.\n(?s:.*)^On Friday\.\n\z`)
	if code := asker.ExitCode(); code != 0 {
		t.Errorf("ask exited %d", code)
	}
	wantText(t, "status", machine.Run("status"), "needs you nothing")
}
