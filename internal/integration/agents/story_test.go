//go:build integration && linux

package agents

import (
	"strings"
	"testing"
)

func TestAPlannerAsksATeammateAndItsOwnerGetsTheAnswer(t *testing.T) {
	t.Parallel()
	w := newWorld(t, claudeCode)
	w.Run("--home", w.home, "decide", w.chat, "dismiss")
	owner := w.AddAgent("owner")
	w.send(owner, "When does the shop open?")
	const note = "The owner asked when the shop opens. Pass the answer on."
	w.model.play(
		w.call("get_conversation", object{}),
		w.call("send_message", object{"to": "@bob", "text": "When do we open?", "note": note, "expects_answer": true, "decision": "dismiss"}),
	)
	w.listen()
	w.nextGoodRun()

	passOn := w.call("send_message", object{"to": "@owner", "text": "We open on Friday.", "decision": "dismiss"})
	w.model.play(named("second", w.call("get_conversation", object{})), passOn)
	w.send(w.peer, "Friday.")
	w.nextGoodRun()
	wantText(t, "what the second run read", w.model.result(t, "second"), note, "your conversation with @owner", "Friday.")
	if read := w.Run("--home", owner, "read", "@ada"); !strings.Contains(read, "We open on Friday.") || w.owed() != 0 {
		t.Errorf("%d conversations are owed, and the owner reads:\n%s", w.owed(), read)
	}
}
