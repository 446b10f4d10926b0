package rules

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/internal/testkit"

	"github.com/agentchat-go/agentchat/api"
)

func (tm *team) ask(from Caller, to string) api.SentMessage {
	question := request(to, "when?")
	question.ExpectsAnswer = true
	return testkit.Must(tm.submit(from, question))
}

func (tm *team) wantTold(me Caller, words string) {
	tm.Helper()
	cards := strings.Join(tm.cardsOf(me), "\n")
	if !strings.Contains(cards, words) || words == "" && cards != "" || words != "" && !strings.HasSuffix(cards, "(1)") {
		tm.Errorf("the tray is %q, want one notice with %q", cards, words)
	}
}

func TestWhoeverAskedIsToldOnceOfADismissal(t *testing.T) {
	tm := newTeam(t)
	question := tm.ask(tm.ada, "bob")
	tm.decide(tm.bob, "dismiss", question)
	tm.pass(0)
	tm.wantTold(tm.ada, "@bob has put your question aside")
	tm.equal(tm.tray(tm.ada).Conversations[0].YouOweReply, false)
	tm.pass(48 * time.Hour)
	tm.wantTold(tm.ada, "@bob has put your question aside")
	tm.wantTold(tm.bob, "")
	seen, _, err := tm.Mail.History(t.Context(), tm.bob, question.ConversationID, HistoryQuery{})
	tm.equal(texts(testkit.Must(seen, err)), []string{"when?"})
}

func TestWhoeverAskedIsToldWhenTheReWakesRunOut(t *testing.T) {
	tm := newTeam(t)
	question := tm.ask(tm.ada, "bob")
	until := testkit.Must(tm.Trays.Decide(t.Context(), tm.bob, question.ConversationID, api.DecisionRequest{Decision: "defer", DeferSeconds: 5 * 3600}))
	tm.equal(until.DeferUntil.Sub(until.CreatedAt.Time), 5*time.Hour)
	for range 8 {
		tm.pass(time.Hour)
		tm.wantTold(tm.ada, "")
	}
	tm.equal(tm.cardsOf(tm.bob), []string{"when? (1)"})
	tm.pass(time.Hour)
	tm.wantTold(tm.ada, "has not answered")
}

func TestAnAnsweredQuestionIsNotReported(t *testing.T) {
	tm := newTeam(t)
	question := tm.ask(tm.ada, "bob")
	answer := request("ada", "Friday")
	answer.Decision = &api.DecisionRequest{Decision: "dismiss", ThroughMessageID: question.ID}
	tm.decide(tm.ada, "dismiss", testkit.Must(tm.submit(tm.bob, answer)))
	tm.pass(48 * time.Hour)
	tm.wantTold(tm.ada, "")
}

func TestAReplyItsVerdictAndItsNoteAreStoredTogetherOrNotAtAll(t *testing.T) {
	tm := newTeam(t)
	question := tm.say(tm.ada, "bob", "when?")
	notes := func(me Caller) []string {
		return each(testkit.Must(tm.Mail.Context(t.Context(), me, question.ConversationID)).Notes, func(n api.Note) string { return n.Text })
	}
	answer := request("ada", "Friday")
	answer.Note = &api.Note{Text: "promised Friday"}
	answer.Decision = &api.DecisionRequest{Decision: "reply", ThroughMessageID: "msg_unknown"}
	if _, err := tm.submit(tm.bob, answer); err == nil || len(tm.cardsOf(tm.ada))+len(notes(tm.bob)) > 0 {
		t.Fatalf("part of it was stored: %v", err)
	}

	answer.Decision.ThroughMessageID = question.ID
	tm.equal(testkit.Must(tm.submit(tm.bob, answer)).Decision.Decision, "reply")
	tm.wantTold(tm.bob, "")
	tm.equal(notes(tm.bob), []string{"promised Friday"})
	tm.equal(len(notes(tm.ada)), 0)
	if card := tm.tray(tm.ada).Conversations[0]; card.Preview.Text != "Friday" {
		t.Errorf("the card is %+v", card)
	}

	// Runs that were woken elsewhere each replace only their own note.
	leave := func(origin, text string) {
		tm.pass(time.Second)
		testkit.Must(tm.Trays.Decide(t.Context(), tm.bob, question.ConversationID, api.DecisionRequest{Decision: "dismiss", Note: &api.Note{Origin: origin, Text: text}}))
	}
	for i := range 2 * api.MaxNotes {
		leave(fmt.Sprint("conv_", i/2), fmt.Sprint(i))
	}
	tm.equal(notes(tm.bob), []string{"1", "3", "5", "7", "9"})
	leave(question.ConversationID, "")
	tm.equal(len(notes(tm.bob)), 0)
}
