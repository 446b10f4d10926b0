//go:build integration && linux

package agents

import (
	"strings"
	"testing"
)

// answerAsInstructed does what a run's prompt says, word for word, for the question that start makes owed.
// It returns the requests that this took.
func (w *world) answerAsInstructed(start func()) (requests []string) {
	before := len(w.model.heard())
	w.model.play(w.call("get_conversation", object{}), w.call("send_message", object{"text": "Abacus.", "decision": "reply"}))
	start()
	w.nextGoodRun()
	if w.owed() != 0 {
		w.t.Fatal("the question is still owed")
	}
	requests = w.model.heard()[before:]
	// A real model would spend a request on finding a tool whose arguments it has not been shown.
	wantText(w.t, "the first request", requests[0], "expects_answer", "before_seq")
	return requests
}

func TestAnAnswerTakesThreeRequestsAndOurPromptNeverChanges(t *testing.T) {
	eachPreset(t, func(t *testing.T, w *world) {
		first := w.answerAsInstructed(func() { w.listen() })
		second := w.answerAsInstructed(func() { w.send(w.AddAgent("eve"), "And the last word?") })
		ours := func(request string) string {
			_, prompt, _ := strings.Cut(request, "You are `@ada`")
			prompt, _, _ = strings.Cut(prompt, "Never send keys")
			return prompt
		}
		if len(first) != 3 || len(second) != 3 || ours(first[0]) == "" || ours(first[0]) != ours(second[0]) {
			t.Errorf("%d and %d requests, with the prompts\n%s\n%s", len(first), len(second), ours(first[0]), ours(second[0]))
		}
	})
}

func BenchmarkOneAnsweredQuestion(b *testing.B) {
	for _, preset := range ownDrivers {
		b.Run(preset, func(b *testing.B) {
			w := newWorld(b, preset)
			requests := w.answerAsInstructed(func() { w.listen() })
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(len(requests)), "requests")
			b.ReportMetric(float64(len(strings.Join(requests, "")))/1000, "KB")
		})
	}
}
