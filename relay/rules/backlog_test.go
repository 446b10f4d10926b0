package rules

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/internal/testkit"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

const batch = store.EnvelopeBatch

// pile has ada write so many messages in a conversation, each with its number as its text, and returns their ids.
func (tm *team) pile(conversationID string, count int) (ids []string) {
	tm.change(func(tx *store.Tx) {
		conversation, _ := tx.Conversation(conversationID)
		recipients := tm.Mail.recipients(tx, conversationID, "ada")
		for range count {
			draft := store.Message{Sender: "ada", Type: api.MessageText, Importance: normalImportance, Text: fmt.Sprint(len(ids) + 1)}
			ids = append(ids, tm.Mail.post(tx, conversation, draft, recipients).message.ID)
			conversation.LastSeq++
		}
	})
	return ids
}

// bobsEnvelopes counts them all, and those of them that are not marked read.
func (tm *team) bobsEnvelopes() (all, unmarked int) {
	var export bytes.Buffer
	testkit.Check(tm.db.Export(tm.Context(), &export))
	var line struct {
		Table   string
		Columns []string
		Row     []any
	}
	for text := range bytes.Lines(export.Bytes()) {
		line.Row = nil
		testkit.Check(json.Unmarshal(text, &line))
		if line.Table == "envelopes" && line.Row != nil && line.Row[slices.Index(line.Columns, "agent")] == "bob" {
			all++
			if line.Row[slices.Index(line.Columns, "read_at")] == 0.0 {
				unmarked++
			}
		}
	}
	return all, unmarked
}

// fireOnce does one write's worth of a timer's work.
func (tm *team) fireOnce(kind, agent, subject string) {
	tm.Helper()
	var timer store.Timer
	tm.change(func(tx *store.Tx) { timer, _ = tx.Timer(kind, agent, subject) })
	tm.equal(timer.Kind, kind)
	testkit.Check(tm.fire(tm.Context(), timer))
}

func TestAVerdictOnABacklogClearsItAtOnceAndMarksItInBatches(t *testing.T) {
	tm := newTeam(t)
	group := tm.group(tm.ada, tm.bob)
	ids := tm.pile(group, 5*batch)
	testkit.Check(tm.Trays.MarkMessageRead(t.Context(), tm.bob, ids[7]))
	testkit.Check(tm.Trays.MarkMessageRead(t.Context(), tm.bob, ids[len(ids)-2]))
	unmarked := func() int {
		_, count := tm.bobsEnvelopes()
		return count
	}

	// One anchor is nearer the start, and the next nearer the end.
	tm.equal(testkit.Must(tm.Trays.MarkConversationRead(t.Context(), tm.bob, group, ids[2*batch-1])), int64(2*batch-1))
	tm.list(tm.cardsOf(tm.bob), fmt.Sprintf("%d (%d)", 5*batch, 3*batch-1))
	tm.equal(unmarked(), 4*batch-2)
	testkit.Must(tm.Trays.Decide(t.Context(), tm.bob, group, api.DecisionRequest{Decision: "dismiss", ThroughMessageID: ids[len(ids)-4]}))
	tm.list(tm.cardsOf(tm.bob), fmt.Sprintf("%d (2)", 5*batch))
	tm.equal(unmarked(), 3*batch-2)

	tm.fireOnce(store.TimerSettle, "bob", group)
	tm.equal(unmarked(), 2*batch-1)
	tm.say(tm.ada, group, "new")
	tm.pass(0)
	tm.equal(unmarked(), 3)
	tm.list(tm.cardsOf(tm.bob), "new (3)")
}

func TestAHeldMessageThatComesLateBringsBackNoClearedOne(t *testing.T) {
	tm := newTeam(t, maxChain(1))
	group := tm.group(tm.ada, tm.bob)
	first := tm.say(tm.cyd, "ada", "go")
	tm.say(wokenBy(tm.ada, first.ID), "cyd", "one run")
	held := tm.say(wokenBy(tm.ada, first.ID), group, "held")
	tm.pile(group, 3*batch)
	testkit.Must(tm.Trays.Decide(t.Context(), tm.bob, group, api.DecisionRequest{Decision: "dismiss"}))
	testkit.Must(tm.Chains.Continue(t.Context(), tm.ada, first.ID))
	tm.pass(0)
	tm.list(tm.cardsOf(tm.bob), "held (1)")
	_, unmarked := tm.bobsEnvelopes()
	tm.equal(unmarked, 1)
	tm.decide(tm.bob, "dismiss", held)
	tm.list(tm.cardsOf(tm.bob))
}

func TestLeavingALongHistoryHidesItAtOnceAndDeletesItInBatches(t *testing.T) {
	tm := newTeam(t)
	ctx := t.Context()
	group := tm.group(tm.ada, tm.bob)
	feed := tm.connect(tm.bob, FeedOptions{})
	feed.raw()
	tm.pile(group, 3*batch+1)
	kept := func() int {
		count, _ := tm.bobsEnvelopes()
		return count
	}
	testkit.Must(tm.Groups.Leave(ctx, tm.bob, group))
	tm.equal(kept(), 2*batch+1)
	feed.expect()
	tm.fireOnce(store.TimerSettle, "bob", group)
	tm.equal(kept(), batch+1)

	testkit.Must(tm.Groups.AcceptInvite(ctx, tm.bob, testkit.Must(tm.Groups.AddMember(ctx, tm.ada, group, "bob")).InviteID))
	tm.say(tm.ada, group, "welcome back")
	page, _, err := tm.Mail.Sync(ctx, tm.bob, "", 0, 0)
	tm.list(texts(testkit.Must(page, err)), "welcome back")
	tm.pass(0)
	tm.equal(kept(), 1)
	tm.list(tm.cardsOf(tm.bob), "welcome back (1)")
}

func TestARemovedAgentsEnvelopesGoInBatches(t *testing.T) {
	tm := newTeam(t)
	tm.pile(tm.say(tm.ada, "bob", "hello").ConversationID, 3*batch)
	tm.pile(tm.group(tm.ada, tm.bob), batch+1)
	testkit.Check(tm.Accounts.RemoveAgent(t.Context(), "bob"))
	tm.fireOnce(store.TimerForget, "bob", "")
	kept, _ := tm.bobsEnvelopes()
	tm.equal(kept, batch+2)
	tm.pass(0)
	kept, _ = tm.bobsEnvelopes()
	tm.equal(kept, 0)
}

func TestASyncAckOfABacklogGoesInBatches(t *testing.T) {
	tm := newTeam(t)
	tm.pile(tm.group(tm.ada, tm.bob), 3*batch+2)
	tm.change(func(tx *store.Tx) { tm.equal(tx.MarkDelivered("bob", math.MaxInt64, 1), int64(batch)) })
	var end int64
	tm.change(func(tx *store.Tx) { end = tx.FeedEnds([]string{"bob"})[0].Seq })
	tm.equal(testkit.Must(tm.Mail.SyncAck(t.Context(), tm.bob, deliveryID(end-1))), int64(2*batch+1))
}

func TestPruningALargeGroupTakesFewMessagesAtATime(t *testing.T) {
	tm := newTeam(t, func(c *Config) { c.Retention = time.Hour })
	group := tm.crowd("many", 100)
	tm.pile(group, 12)
	tm.change(func(tx *store.Tx) {
		for _, member := range tx.Members(group) {
			membership, _ := tx.Membership(group, member.Handle)
			tx.MarkRead(membership, 0, math.MaxInt64, 1)
		}
		tm.equal(tx.PruneMessages(group, math.MaxInt64), int64(batch/100))
	})
	tm.pass(2 * time.Hour)
	testkit.Check(tm.Tidy(t.Context()))
	tm.list(tm.history(tm.ada, group))
}

func TestANumberFromBeforeARestoreClearsAndHidesNothing(t *testing.T) {
	tm := newTeam(t)
	sent := tm.say(tm.ada, "bob", "after the restore")
	tm.connect(tm.bob, FeedOptions{}).MarkRead(t.Context(), api.ReadAckPayload{ConversationID: sent.ConversationID, ThroughSeq: 2})
	tm.list(tm.cardsOf(tm.bob), "after the restore (1)")
	after := func(seq int64) error {
		_, _, err := tm.Mail.History(t.Context(), tm.bob, sent.ConversationID, HistoryQuery{AfterSeq: &seq})
		return err
	}
	testkit.Check(after(1))
	if refusal := tm.refused(after(2), api.CodeValidation); !strings.Contains(refusal.Message, "ends at message 1") {
		t.Errorf("got %q", refusal.Message)
	}
}
