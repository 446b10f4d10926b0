package bridge

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/internal/testkit"
	"github.com/agentchat-go/agentchat/internal/testkit/hosted"
)

func (h host) read(args string) (p page, size int) {
	h.t.Helper()
	text := h.want("get_conversation", args, `"messages"`)
	if err := json.Unmarshal([]byte(text), &p); err != nil {
		h.t.Fatal(err)
	}
	return p, len(text)
}

func unreadOf(p page) (texts []string) {
	for _, m := range p.Messages {
		if m.Unread {
			texts = append(texts, m.Text)
		}
	}
	return texts
}

// runFor connects as the host of a listener's run for a conversation.
func runFor(t *testing.T, m *testkit.Machine, home, conversation string, flags ...string) host {
	return connect(t, m, home, append([]string{"--run=1", "--conversation", conversation}, flags...)...)
}

func TestReadingStartsAtTheOldestUnreadAndAVerdictCoversOnlyWhatWasShown(t *testing.T) {
	t.Parallel()
	m := testkit.NewMachine(t)
	m.StartRelay("--no-rate-limits")
	ada, bob := m.AddAgent("ada"), connect(t, m, m.AddAgent("bob"))
	var chat string
	for i := range 45 {
		if chat = bob.send("@ada", fmt.Sprint("question number ", i)); i == 9 {
			m.Run("--home", ada, "decide", chat, "dismiss")
		}
	}
	h := runFor(t, m, ada, chat)
	h.want("send_message", `{"text":"too soon","decision":"reply"}`, "Nothing was done")
	p, size := h.read("{}")
	if unread := unreadOf(p); len(unread) != 35 || unread[0] != "question number 10" || len(p.Messages) != 40 || size > 6000 {
		t.Fatalf("%d bytes: %+v", size, p)
	}

	if p, _ := runFor(t, m, ada, chat).read(`{"conversation_id":"","before_seq":0}`); len(unreadOf(p)) != 35 {
		t.Errorf("with empty arguments: %+v", p)
	}

	bob.send("@ada", "one more")
	h.want("send_message", `{"text":"all done","decision":"reply","through_message_id":"msg_guessed"}`, `"decision":"reply"`)
	if p, _ := runFor(t, m, ada, chat).read("{}"); !slices.Equal(unreadOf(p), []string{"one more"}) {
		t.Errorf("still unread: %q", unreadOf(p))
	}

	// What does not fit a page is not covered until it has been read.
	for range 2 {
		bob.send("@ada", strings.Repeat("x", 20<<10))
	}
	h = runFor(t, m, ada, chat)
	h.want("get_conversation", "{}", "More is unread")
	h.want("decide", `{"decision":"dismiss"}`, "dismiss")
	if p, _ := h.read("{}"); len(unreadOf(p)) != 1 || p.Next != "" {
		t.Errorf("%d unread, and then: %s", len(unreadOf(p)), p.Next)
	}
}

func TestANoteReachesTheNextRunWithWhoWokeItsWriter(t *testing.T) {
	t.Parallel()
	m := testkit.NewMachine(t)
	m.StartRelay()
	ada, bob := m.AddAgent("ada"), connect(t, m, m.AddAgent("bob"))
	asked := runFor(t, m, ada, connect(t, m, m.AddAgent("owner")).send("@ada", "When does it ship?"))
	asked.read("{}")
	asked.want("send_message", `{"to":"@bob","text":"When?","note":"the owner waits","decision":"dismiss"}`,
		`"not_woken":{"handle":"bob","state":"offline"},"decision":"dismiss"`)

	chat := bob.send("@ada", "Friday.")
	if read := bob.call("get_conversation", `{"conversation_id":"`+chat+`"}`); strings.Contains(read, "the owner waits") {
		t.Errorf("the peer saw the note: %s", read)
	}
	answered := runFor(t, m, ada, chat)
	answered.want("get_conversation", "{}", `"text":"the owner waits","left_when_woken_by":"your conversation with @owner"`)
	answered.want("decide", `{"decision":"defer","until":"2h","note":"told them"}`, "defer_until")
	if p, _ := runFor(t, m, ada, chat).read("{}"); len(p.Notes) != 1 || p.Notes[0].Text != "told them" {
		t.Errorf("notes: %+v", p.Notes)
	}
	asked.want("decide", `{"decision":"defer","until":"2h"}`, "no reminder is set")
}

func TestTheSameWorksOnTheHostedService(t *testing.T) {
	t.Parallel()
	m, server := testkit.NewMachine(t), hosted.Start(t)
	server.ServeTools()
	m.Write("ada/credentials", server.Credentials(hosted.Key))
	ada := m.Path("ada")
	server.Write("bob", "What is the plan?")
	server.Write("owner", "I am a stranger here.")

	h := runFor(t, m, ada, "conv_owner", "--trust", "boss")
	h.want("get_conversation", `{"conversation_id":"conv_bob"}`, "FORBIDDEN")
	h.want("send_message", `{"to":"bob","text":"x"}`, "FORBIDDEN")
	h.want("send_message", `{"to":"boss","text":"May I?","expects_answer":true}`, "cannot watch for an answer")
	h.want("send_message", `{"to":"boss","text":"May I?"}`, "message_id")

	// A run whose verdict is lost is run again, and its second reply is not stored.
	server.Script("/v1/conversations/conv_bob/decisions", hosted.Reply(http.StatusBadGateway, "{}"))
	for _, result := range []string{"its verdict was not recorded", `"decision":"reply"`} {
		h := runFor(t, m, ada, "conv_bob")
		h.want("get_conversation", "{}", "What is the plan?")
		h.want("send_message", `{"text":"Ship it.","decision":"reply","note":"said to ship"}`, result)
	}
	if sent := server.Sent("bob"); len(sent) != 1 || server.Owes("bob") {
		t.Errorf("sent %q; still owed: %v", sent, server.Owes("bob"))
	}
	runFor(t, m, ada, "conv_bob").want("get_conversation", "{}", "said to ship")

	server.Write("boss", "Yes.")
	runFor(t, m, ada, "conv_boss", "--trust", "boss").want("get_conversation", `{"conversation_id":"conv_bob"}`, "Ship it.")
}

func TestAFollowUpIsNotTakenForARepeatOnTheHostedService(t *testing.T) {
	t.Parallel()
	m, server := testkit.NewMachine(t), hosted.Start(t)
	server.ServeTools()
	m.Write("ada/credentials", server.Credentials(hosted.Key))
	server.Write("bob", "What is the plan?")

	first, later := runFor(t, m, m.Path("ada"), "conv_bob"), runFor(t, m, m.Path("ada"), "conv_bob")
	for i, h := range []host{first, first, later} {
		h.read("{}")
		h.want("send_message", fmt.Sprintf(`{"text":"step %d","decision":"reply"}`, i), "message_id")
	}
	if sent := server.Sent("bob"); !slices.Equal(sent, []string{"step 0", "step 1", "step 2"}) {
		t.Errorf("sent %q", sent)
	}
}
