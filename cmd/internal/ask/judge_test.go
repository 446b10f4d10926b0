package ask

import (
	"strings"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/api"
)

func TestWhenTheWaitEnds(t *testing.T) {
	paused := api.Recipient{State: api.RecipientHeld, Why: "its owner has paused it"}
	for _, c := range []struct {
		seen    sight
		quiet   time.Duration
		outcome Outcome
		words   string
	}{
		{sight{answers: 1, read: true, run: api.RunRunning}, 0, Answered, ""},
		{sight{answers: 1, run: api.RunRunning}, time.Hour, "", "is working"},
		{sight{answers: 1, verdict: api.VerdictDefer}, time.Hour, "", "until later"},
		{sight{answers: 1}, 0, "", ""},
		{sight{answers: 1}, quietFor, Answered, ""},
		{sight{answers: 1, run: api.RunTimedOut, ending: "timed out"}, 0, RunFailed, "timed out"},
		{sight{read: true, verdict: api.VerdictReply}, 0, "", ""},
		{sight{read: true, verdict: api.VerdictReply}, quietFor, Dismissed, "sent no answer"},
		{sight{run: api.RunCancelled}, 0, Cancelled, "cancelled by its owner"},
		{sight{run: api.RunLost}, time.Hour, "", "lost its connection"},
		{sight{run: api.RunInterrupted}, time.Hour, "", "cut short"},
		{sight{recipient: paused}, time.Hour, "", "is held: its owner has paused it"},
		{sight{recipient: paused, run: api.RunInterrupted}, time.Hour, "", "is held: its owner has paused it"},
	} {
		if got := judge("ada", c.seen, c.quiet); got.outcome != c.outcome || !strings.Contains(got.words, c.words) {
			t.Errorf("%+v after %s gives %+v", c.seen, c.quiet, got)
		}
	}
}
