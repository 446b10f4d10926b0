package rules

import (
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/internal/testkit"

	"github.com/agentchat-go/agentchat/api"
)

func TestProgressIsOfOneMessageAndOnlyForItsSender(t *testing.T) {
	tm := newTeam(t)
	ctx := t.Context()
	earlier := tm.say(tm.ada, "bob", "one")
	fail := func(id, conversation string) {
		run := api.Run{ID: api.ID(id), State: api.RunFailed, ConversationID: api.ID(conversation), StartedAt: at(tm.now()), CostUSD: new(1.0)}
		testkit.Check(tm.Listeners.ReportRuns(ctx, tm.bob, api.RunReport{Runs: []api.Run{run}}))
	}
	fail("before", earlier.ConversationID)
	tm.pass(time.Second)
	question := tm.say(tm.ada, "bob", "two")
	fail("elsewhere", tm.say(tm.cyd, "bob", "three").ConversationID)
	tm.decide(tm.bob, api.VerdictDismiss, earlier)
	offline := api.Recipient{Handle: "bob", State: api.RecipientOffline}
	tm.equal(testkit.Must(tm.Mail.Progress(ctx, tm.ada, question.ID)), api.Progress{Recipient: offline})

	fail("ours", question.ConversationID)
	tm.decide(tm.bob, api.VerdictDismiss, question)
	progress := testkit.Must(tm.Mail.Progress(ctx, tm.ada, question.ID))
	tm.equal([]any{progress.Read, progress.Verdict, progress.Run.ID, progress.Run.CostUSD == nil}, []any{true, "dismiss", api.ID("ours"), true})
	tm.refused(errOf(tm.Mail.Progress(ctx, tm.bob, question.ID)), api.CodeMessageNotFound)
}

func TestTheOwnerReadsAGroupThatItHasNotJoined(t *testing.T) {
	tm := newTeam(t)
	group, owner := tm.group(tm.ada), tm.add("owner")
	tm.say(tm.ada, group, "hello")
	tm.list(tm.history(owner, group), "hello")
	latest, _, err := tm.Mail.History(t.Context(), owner, group, HistoryQuery{})
	tm.list(texts(testkit.Must(latest, err)), "hello")
	tm.list(tm.cardsOf(owner))
}
