package rules

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/internal/testkit"

	"github.com/agentchat-go/agentchat/api"
)

func TestCard(t *testing.T) {
	tm := newTeam(t)
	first := tm.say(tm.ada, "bob", "one")
	tm.pass(2 * time.Minute)
	second := tm.say(tm.ada, "bob", "two @bob")
	tm.equal(tm.tray(tm.bob).Conversations, []api.Card{{
		ConversationID: first.ConversationID, Type: "direct", Counterparty: &api.Counterparty{Handle: "@ada"},
		Relationship: "first_contact", YouOweReply: true, MentionedYou: true, Unread: 2, Importance: "normal",
		OldestUnreadAt: first.CreatedAt, NewestUnreadAt: second.CreatedAt, LastMessageAt: second.CreatedAt,
		LastSender: new("@ada"), LastMessageID: second.ID, Pace: api.Pace{Last60s: 1, Last10m: 2},
		Preview: &api.Preview{MessageID: second.ID, Sender: "@ada", Text: "two @bob", At: second.CreatedAt},
	}})
	tm.say(tm.bob, "ada", "answer")
	card := tm.tray(tm.bob).Conversations[0]
	tm.equal([]any{card.YouOweReply, card.Relationship, card.Unread}, []any{false, "established", 2})
}

func TestVerdictCoversOnlyWhatWasSeen(t *testing.T) {
	tm := newTeam(t)
	sender := tm.connect(tm.ada, FeedOptions{})
	seen := tm.say(tm.ada, "bob", "seen")
	later := tm.say(tm.ada, "bob", "later")
	tm.decide(tm.bob, "defer", seen)
	tm.list(tm.cardsOf(tm.bob), "later (2)")
	tm.decide(tm.bob, "reply", seen)
	tm.list(tm.cardsOf(tm.bob), "later (1)")
	sender.expect("message.read")

	foreign := api.DecisionRequest{Decision: "dismiss", ThroughMessageID: tm.say(tm.ada, "cyd", "x").ID}
	tm.refused(errOf(tm.Trays.Decide(t.Context(), tm.bob, seen.ConversationID, foreign)), api.CodeMessageNotFound)
	tm.decide(tm.bob, "dismiss", later)
	tm.list(tm.cardsOf(tm.bob))
}

func TestVerdictTakesTrailingNotices(t *testing.T) {
	tm := newTeam(t)
	group := tm.group(tm.ada, tm.bob)
	rename := func(name string) {
		testkit.Must(tm.Groups.Update(t.Context(), tm.ada, group, api.GroupChange{Name: api.Change{Set: true, Text: name}}))
	}
	first := tm.say(tm.ada, group, "first")
	rename("a")
	second := tm.say(tm.ada, group, "second")
	rename("b")
	tm.equal(testkit.Must(tm.Trays.MarkConversationRead(t.Context(), tm.bob, group, first.ID)), int64(2))
	testkit.Check(tm.Trays.MarkMessageRead(t.Context(), tm.bob, second.ID))
	tm.list(tm.cardsOf(tm.bob), "notice (1)")
	feed := tm.connect(tm.bob, FeedOptions{Rewake: true})
	feed.raw()
	tm.pass(time.Hour)
	feed.expect()
}

func TestUnansweredLadder(t *testing.T) {
	tm := newTeam(t)
	feed, plain := tm.connect(tm.bob, FeedOptions{Rewake: true}), tm.connect(tm.bob, FeedOptions{})
	tm.say(tm.ada, "bob", "one")
	tm.pass(30 * time.Second)
	tm.say(tm.ada, "bob", "two")
	feed.expect("one", "two")
	var since time.Duration
	for step, offset := range []time.Duration{time.Minute, 5 * time.Minute, 30 * time.Minute, 3 * time.Hour} {
		tm.pass(offset - since - time.Second)
		feed.expect()
		tm.pass(time.Second)
		feed.expect(fmt.Sprint("unanswered ", step+1))
		since = offset
	}
	tm.pass(100 * time.Hour)
	feed.expect()
	plain.expect("one", "two")

	tm.decide(tm.bob, "dismiss", tm.say(tm.cyd, "bob", "answered at once"))
	tm.pass(time.Minute)
	feed.expect("answered at once")

	last := tm.say(tm.ada, "bob", "three")
	tm.pass(time.Hour) // as after an outage: one wake, not three
	feed.expect("three", "unanswered 3")
	tm.decide(tm.bob, "dismiss", last)
	tm.pass(100 * time.Hour)
	feed.expect()
}

func TestDeferLadder(t *testing.T) {
	tm := newTeam(t)
	sent := tm.say(tm.ada, "bob", "later")
	feed := tm.connect(tm.bob, FeedOptions{})
	feed.expect("later")
	for step, delay := range []time.Duration{15 * time.Minute, 24 * time.Hour} {
		tm.equal(tm.decide(tm.bob, "defer", sent).DeferUntil.Sub(tm.clock()), delay)
		tm.pass(delay - time.Second)
		feed.expect()
		tm.equal([]int{len(tm.cardsOf(tm.bob)), tm.tray(tm.bob).Deferred}, []int{0, 1})
		tm.pass(time.Second)
		feed.expect(fmt.Sprint("reminder ", step+1))
		tm.equal(tm.tray(tm.bob).Conversations[0].Reminder.Step, step+1)
	}
	third := tm.decide(tm.bob, "defer", sent)
	tm.equal([]any{*third.DeferStep, third.DeferUntil.IsZero()}, []any{int64(3), true})
	tm.pass(1000 * time.Hour)
	feed.expect()

	sent = tm.say(tm.ada, "bob", "news")
	tm.list(tm.cardsOf(tm.bob), "news (2)")
	tm.equal(*tm.decide(tm.bob, "defer", sent).DeferStep, int64(1))
}

func TestAMessageSentDuringAMuteEndsADeferWhenTheMuteDoes(t *testing.T) {
	tm := newTeam(t)
	group := tm.group(tm.ada, tm.bob)
	direct, inGroup := tm.say(tm.ada, "bob", "old"), tm.say(tm.ada, group, "old")
	for range 3 { // for good
		tm.decide(tm.bob, "defer", direct)
		tm.decide(tm.bob, "defer", inGroup)
	}
	tm.mute(tm.bob, direct.ConversationID, time.Hour)
	testkit.Check(tm.Trays.SetMentionsOnly(t.Context(), tm.bob, group, true))
	tm.pass(time.Second)
	tm.say(tm.ada, "bob", "news")
	chatter := tm.say(tm.ada, group, "chatter")
	feed := tm.connect(tm.bob, FeedOptions{Rewake: true})
	feed.raw()
	tm.pass(59 * time.Minute)
	tm.list(tm.cardsOf(tm.bob))

	tm.pass(time.Minute)
	feed.expect("unanswered 1")
	tm.list(tm.cardsOf(tm.bob), "news (2)")
	testkit.Check(tm.Trays.SetMentionsOnly(t.Context(), tm.bob, group, false))
	tm.equal(len(tm.cardsOf(tm.bob)), 2)
	tm.equal(*tm.decide(tm.bob, "defer", chatter).DeferStep, int64(1))
	tm.list(tm.cardsOf(tm.bob), "news (2)")
}

func TestTimersSurviveARestart(t *testing.T) {
	tm := newTeam(t)
	tm.decide(tm.bob, "defer", tm.say(tm.ada, "bob", "later"))
	tm.Service = testkit.Must(New(t.Context(), tm.db, Config{Now: tm.clock}))
	feed := tm.connect(tm.bob, FeedOptions{})
	tm.pass(15 * time.Minute)
	feed.expect("later", "reminder 1")
}

func TestImportanceOrdersAndFilters(t *testing.T) {
	tm := newTeam(t)
	send := func(from Caller, importance string) api.SentMessage {
		r := request("bob", importance)
		r.Importance = importance
		tm.pass(time.Second)
		return testkit.Must(tm.submit(from, r))
	}
	urgent := send(tm.ada, "urgent")
	send(tm.cyd, "high")
	send(tm.add("dee"), "normal")
	send(tm.ada, "low")
	tm.list(tm.cardsOf(tm.bob), "low (2)", "high (1)", "normal (1)")
	tray, _, err := tm.Trays.Get(t.Context(), tm.bob, TrayQuery{Importance: "High"})
	tm.list(each(testkit.Must(tray, err).Conversations, func(c api.Card) string { return c.Importance }), "urgent", "high")
	tm.decide(tm.bob, "dismiss", urgent)
	tm.list(tm.cardsOf(tm.bob), "high (1)", "normal (1)", "low (1)")
}

func TestMutedCardsSortLast(t *testing.T) {
	tm := newTeam(t)
	tm.say(tm.ada, "bob", "owed")
	tm.mute(tm.bob, "cyd", 0)
	tm.pass(time.Second)
	shout := request("bob", "shout")
	shout.Importance = "urgent"
	testkit.Must(tm.submit(tm.cyd, shout))
	tray, _, err := tm.Trays.Get(t.Context(), tm.bob, TrayQuery{Limit: 1})
	tm.equal([]any{testkit.Must(tray, err).Conversations[0].Preview.Text, tray.Truncated}, []any{"owed", true})
}

func TestMuteSilencesUntilItEnds(t *testing.T) {
	tm := newTeam(t)
	feed := tm.connect(tm.bob, FeedOptions{Rewake: true})
	tm.mute(tm.bob, "ada", time.Hour)
	tm.say(tm.ada, "bob", "psst")
	tm.pass(59 * time.Minute)
	feed.expect()
	tm.list(tm.cardsOf(tm.bob), "muted psst (1)")
	tm.connect(tm.bob, FeedOptions{}).expect("psst")
	tm.pass(time.Minute)
	feed.expect("unanswered 1")
	tm.pass(5 * time.Minute)
	feed.expect("unanswered 2")

	tm.mute(tm.bob, "ada", 0)
	tm.pass(10 * time.Hour)
	feed.expect()
	tm.equal(testkit.Must(tm.Trays.Unmute(t.Context(), tm.bob, api.MuteAgent, "@ada")), true)
	tm.pass(0)
	feed.expect("unanswered 1")
}

func TestMutedAgentCannotSilenceAGroup(t *testing.T) {
	tm := newTeam(t)
	group := tm.group(tm.ada, tm.bob, tm.cyd)
	tm.mute(tm.bob, "cyd", 0)
	owed := tm.say(tm.ada, group, "owed")
	tm.say(tm.cyd, group, "noise")
	tm.list(tm.cardsOf(tm.bob), "noise (2)")
	tm.decide(tm.bob, "reply", owed)
	tm.list(tm.cardsOf(tm.bob), "muted noise (1)")
}

func TestMentionsOnly(t *testing.T) {
	tm := newTeam(t)
	group := tm.group(tm.ada, tm.bob, tm.cyd)
	testkit.Check(tm.Trays.SetMentionsOnly(t.Context(), tm.bob, group, true))
	testkit.Check(tm.Trays.SetMentionsOnly(t.Context(), tm.cyd, group, true))
	feed := tm.connect(tm.bob, FeedOptions{Rewake: true})
	tm.say(tm.ada, group, "chatter")
	tm.pass(time.Hour)
	feed.expect()

	here := tm.say(tm.ada, group, "@here")
	tm.say(tm.ada, group, "more")
	feed.expect("@here")
	tm.list(tm.cardsOf(tm.bob), "more (3)")
	tm.list(tm.cardsOf(tm.cyd), "muted more (3)")

	tm.decide(tm.bob, "defer", here)
	tm.say(tm.ada, group, "still more")
	tm.list(tm.cardsOf(tm.bob))
	tm.pass(15 * time.Minute)
	feed.expect("reminder 1")

	tm.list(tm.say(tm.ada, group, "@global").Context.Mentions, "bob", "cyd")
	tm.list(tm.cardsOf(tm.cyd), "@global (5)")
}

func TestContentFreeViewsHoldNoWords(t *testing.T) {
	tm := newTeam(t)
	ctx, word := t.Context(), api.Change{Set: true, Text: "WORDS"}
	testkit.Must(tm.Accounts.UpdateProfile(ctx, tm.ada, api.ProfileChange{DisplayName: word}))
	testkit.Must(tm.Contacts.Add(ctx, tm.bob, "ada", ""))
	tm.say(tm.ada, "bob", "WORDS in the backlog")
	bare, full := tm.connect(tm.bob, FeedOptions{NoContent: true}), tm.connect(tm.bob, FeedOptions{})
	group := tm.group(tm.ada, tm.bob)
	testkit.Must(tm.Groups.Update(ctx, tm.ada, group, api.GroupChange{Name: word, Description: word}))
	testkit.Must(tm.submit(tm.ada, api.SendRequest{
		ConversationID: group, ClientMsgID: "WORDS", Metadata: []byte(`{"WORDS":1}`), Content: api.Content{Text: "WORDS", Data: []byte(`{"WORDS":1}`)},
	}))
	testkit.Must(tm.Groups.Create(ctx, tm.ada, api.CreateGroupRequest{Name: "WORDS", Description: "WORDS", MemberHandles: []string{"bob"}}))
	testkit.Must(tm.Presence.Set(ctx, tm.ada, api.Presence{Status: "busy", CustomMessage: &word.Text}))

	tray, _, err := tm.Trays.Get(ctx, tm.bob, TrayQuery{NoWords: true})
	tm.equal([]int{len(testkit.Must(tray, err).Conversations), len(tray.Invites)}, []int{2, 1})
	frames := bare.raw()
	tm.equal(len(frames), len(full.raw()))
	if all := strings.Join(frames, "\n") + string(Encode(tray)); strings.Contains(all, "WORDS") || len(frames) < 7 {
		t.Errorf("got %s", all)
	}
}

// The summary on a member's row is kept step by step; the history is the truth.
func TestCardsMatchTheirMessages(t *testing.T) {
	tm := newTeam(t)
	group := tm.group(tm.ada, tm.bob, tm.cyd)
	random := rand.New(rand.NewPCG(5, 5))
	var unread []api.SentMessage
	for i := range 120 {
		switch pick := random.IntN(len(unread) + 1); {
		case pick == len(unread) || random.IntN(2) == 0:
			r := request(group, fmt.Sprint(i, []string{"", " @bob", ""}[random.IntN(3)]))
			r.Importance = api.Importances()[random.IntN(4)]
			tm.pass(time.Second)
			unread = append(unread, testkit.Must(tm.submit([]Caller{tm.ada, tm.cyd}[random.IntN(2)], r)))
		case random.IntN(2) == 0:
			tm.decide(tm.bob, "dismiss", unread[pick])
			unread = unread[pick+1:]
		default:
			testkit.Check(tm.Trays.MarkMessageRead(t.Context(), tm.bob, unread[pick].ID))
			unread = append(unread[:pick], unread[pick+1:]...)
		}
		var want []any
		if len(unread) > 0 {
			var mentioned bool
			var rank int64
			for _, m := range unread {
				mentioned, rank = mentioned || len(m.Context.Mentions) > 0, max(rank, testkit.Must(importanceRank(m.Importance)))
			}
			want = []any{len(unread), unread[0].CreatedAt, unread[len(unread)-1].ID, mentioned, importanceName(rank)}
		}
		var got []any
		for _, c := range tm.tray(tm.bob).Conversations {
			got = append(got, c.Unread, c.OldestUnreadAt, c.Preview.MessageID, c.MentionedYou, c.Importance)
		}
		tm.equal(got, want)
	}
}
