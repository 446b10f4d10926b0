//go:build integration && linux

package agents

import "testing"

func TestATaskRunsWithItsOwnersReachAndPrintsItsLastWords(t *testing.T) {
	eachPreset(t, func(t *testing.T, w *world) {
		w.model.play(w.answer(w.chat, "Hello.")...)
		w.listen()
		w.nextGoodRun()

		w.model.play(w.call("send_message", object{"to": "@bob", "text": "From the task."}))
		wantText(t, "wake", w.Run("--home", w.home, "wake", "--task", "Write to Bob about the marker."), "ok after", "Done.")
		wantText(t, "the prompt", w.model.last(), "Write to Bob about the marker.")
		wantText(t, "Bob's mail", w.Run("--home", w.peer, "read", "@ada"), "From the task.")
	})
}
