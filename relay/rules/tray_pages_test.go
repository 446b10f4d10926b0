package rules

import (
	"fmt"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/internal/testkit"

	"github.com/agentchat-go/agentchat/api"
)

func TestNoCardIsSkippedWhenTheTrayChangesBetweenPages(t *testing.T) {
	tm := newTeam(t)
	peers, sent := map[string]Caller{}, map[string]api.SentMessage{}
	for i := range 12 {
		peer := tm.add(fmt.Sprint("peer-", i))
		message := tm.say(peer, "bob", "hello")
		peers[message.ConversationID], sent[message.ConversationID] = peer, message
	}
	tm.say(tm.ada, "bob", "muted")
	tm.mute(tm.bob, "ada", 0)
	tm.decide(tm.bob, "defer", tm.say(tm.cyd, "bob", "deferred"))

	for query := (TrayQuery{Limit: 3}); ; {
		page, _, err := tm.Trays.Get(t.Context(), tm.bob, query)
		testkit.Check(err)
		for _, card := range page.Conversations {
			if peers[card.ConversationID].Handle == "" {
				t.Fatalf("a page has %q", card.Preview.Text)
			}
			delete(sent, card.ConversationID)
			tm.decide(tm.bob, "dismiss", api.SentMessage{Message: api.Message{ConversationID: card.ConversationID}})
		}
		for id := range sent { // one that is not listed yet jumps to the front
			tm.pass(time.Second)
			tm.say(peers[id], "bob", "again")
			break
		}
		if query.Cursor = page.NextCursor; query.Cursor == "" {
			break
		}
	}
	tm.equal(len(sent), 0)

	for _, bad := range []TrayQuery{{Cursor: "nonsense"}, {Cursor: cardsAfter, Wait: time.Second}} {
		_, _, err := tm.Trays.Get(t.Context(), tm.bob, bad)
		tm.refused(err, api.CodeValidation)
	}
}
