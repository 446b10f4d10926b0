package relay

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/agentchat-go/agentchat/internal/testkit"
	"github.com/agentchat-go/agentchat/relay/rules"
	"github.com/agentchat-go/agentchat/relay/socket"
)

// retimed returns a harness whose sockets go to a second front on the same rules.
func (h *harness) retimed(timing socket.Timing) (*harness, *socket.Front) {
	front := socket.New(h.server.rules, timing)
	server := httptest.NewServer(front)
	h.Cleanup(func() {
		server.Close()
		front.Close(h.Context())
	})
	return &harness{T: h.T, server: &Server{url: server.URL}, client: h.client}, front
}

func (h *harness) awaitSynced(key string) {
	h.Helper()
	testkit.Eventually(h.T, "all to be delivered", func() bool { return h.do(key, "GET /v1/messages/sync", "").body == "[]" })
}

func TestMessagesAreOfferedUntilAcknowledged(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	ada, bob := h.agent("ada"), h.agent("bob")
	h.send(ada, "bob", "backlog")
	first := h.hello(bob, "ack", "unknown")
	first.next(`{"type":"hello.ok","capabilities":["ack"]}`)
	first.next(`"type":"message.new"`, "backlog")
	second := h.connect(bob, "ack")
	id := second.next("backlog").field("id")
	second.say(`{"type":"typing.start"}`)
	second.say(`{"type":"ack","message_id":"` + id + `"}`)
	h.awaitSynced(bob)

	byHeader := h.dial(http.Header{"Authorization": {"Bearer " + bob}, "X-Agentchat-Capabilities": {"heartbeat, no_content"}})
	byHeader.next(`"capabilities":["heartbeat","no_content"]`)
	h.send(ada, "bob", "live").is(201, `"state":"listening"`)
	first.next("live")
	second.next("live")
	byHeader.next(`"content":{}`, `"seq":2`)
	h.awaitSynced(bob) // written to a socket that does not acknowledge
	h.do(bob, "GET /v1/inbox", "").is(200, `"unread":2`)
}

func TestHandshakeRefusals(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	bob := h.agent("bob")
	h.hello("ac_wrong").closes(1008, "Invalid token")
	h.dial(http.Header{"Authorization": {"Bearer ac_wrong"}}).closes(1008, "Invalid token")
	rude := h.dial(nil)
	rude.say(`{"type":"ack"}`)
	rude.closes(1008, "HELLO frame required first")
	hurried, _ := h.retimed(socket.Timing{Hello: time.Millisecond})
	hurried.dial(nil).closes(1008, `"HELLO frame required"`)

	var last client
	for range rules.MaxAgentSockets {
		last = h.connect(bob)
	}
	h.hello(bob).closes(1013, "rate_limited; retry_after=30")
	last.say(strings.Repeat(" ", socket.MaxFrame+1))
	last.closes(websocket.StatusMessageTooBig, "")
}

func TestSocketsWithoutAKeyAreBounded(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	bob := h.agent("bob")
	patient, _ := h.retimed(socket.Timing{Hello: time.Hour, Ping: time.Hour, Write: time.Hour})
	var last client
	for range socket.MaxStrangersPerSource {
		last = patient.dial(nil)
	}
	patient.do("", "GET /v1/ws", "").is(429)
	last.say(`{"type":"hello","api_key":"` + bob + `"}`)
	testkit.Eventually(t, "room for another", func() bool { return patient.do("", "GET /v1/ws", "").status != 429 })
}

func TestOperatorClosesAnAgentsSockets(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	old := h.agent("bob")
	bystander, c := h.connect(h.agent("ada")), h.connect(old)
	key, err := h.operator.RotateKey(t.Context(), "@Bob")
	h.check(err)
	c.closes(1008, "API key rotated")
	h.hello(old).closes(1008, "Invalid token")
	c = h.connect(key)
	h.send(key, "ada", "still here")
	h.check(h.operator.RemoveAgent(t.Context(), "bob"))
	c.closes(1008, "Account deleted")
	bystander.next("still here")
}

func TestSilentClientIsDropped(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	quick, front := h.retimed(socket.Timing{Hello: time.Minute, Ping: time.Millisecond, Write: 2 * time.Second})
	c := quick.connect(h.agent("bob"), "heartbeat")
	for range 3 { // reading answers the pings
		c.next(`"type":"heartbeat"`)
	}
	testkit.Eventually(t, "the socket to be dropped", func() bool { return front.Count() == 0 })
	h.do(h.agent("ada"), "GET /v1/presence/bob", "").is(200, `"offline"`)
}

func TestSlowReaderIsDroppedAndDelaysNobody(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	ada, bob := h.agent("ada"), h.agent("bob")
	impatient, front := h.retimed(socket.Timing{Hello: time.Minute, Ping: time.Hour, Write: 200 * time.Millisecond})
	impatient.connect(bob, "ack") // and never reads again
	reader := h.connect(bob, "ack", "no_content")
	for sent := 0; front.Count() > 0; sent++ {
		if sent == 5000 {
			t.Fatal("the slow reader is still connected")
		}
		reader.next(h.send(ada, "bob", strings.Repeat("x", 32000)).field("id"))
	}
	h.connect(bob, "ack").next(`"seq":1,`)
}
