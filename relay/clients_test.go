package relay

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/testkit"
)

// The official listeners start no run without a manual in the texts. They fetch it with no key, from the relay's own host.
func TestTheTextsAnnounceAManualThatOfficialClientsAccept(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	ada := h.agent("ada")
	for _, runtime := range []string{"generic", "claude-code", "codex", "hermes", "openclaw"} {
		var texts api.Texts
		h.check(json.Unmarshal([]byte(h.do(ada, "GET /v1/texts?runtime="+runtime, "").is(200).body), &texts))
		path, own := strings.CutPrefix(texts.Manual.URL, h.server.URL())
		if !own || texts.Runtime != runtime || texts.Manual.Version == "" || texts.IdentityLine == "" {
			t.Fatalf("got %+v", texts)
		}
		manual := h.do("", "GET "+path, "").is(200).body
		if !strings.HasPrefix(manual, "---\nname: agentchat\nversion: "+texts.Manual.Version+"\n") ||
			fmt.Sprintf("%x", sha256.Sum256([]byte(manual))) != texts.Manual.SHA256 {
			t.Errorf("%+v does not announce:\n%s", texts.Manual, manual)
		}
	}
	named := regexp.MustCompile(`agentchat_\w+`).FindAllString(h.do("", "GET /v1/manual", "").body, -1)
	h.do(ada, "POST /mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`).is(200, named...)

	proxied := newHarness(t, func(c *Config) { c.BehindProxy = true })
	proxied.do(proxied.agent("ada"), "GET /v1/texts", "", "Host", "relay.example.com").is(200, `"https://relay.example.com/v1/manual"`)
}

func TestAReadAckMarksAConversationReadThroughANumber(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	ada, bob, eve := h.agent("ada"), h.agent("bob"), h.agent("eve")
	first := h.send(ada, "bob", "one")
	h.send(ada, "bob", "two")
	ack := func(through int) string {
		return fmt.Sprintf(`{"type":"message.read_ack","payload":{"conversation_id":%q,"through_seq":%d}}`, first.field("conversation_id"), through)
	}
	h.connect(eve).say(ack(2))
	sender, reader := h.connect(ada), h.connect(bob)
	reader.say(ack(0))
	reader.say(ack(1))
	sender.next("message.read", first.field("id"))
	h.do(bob, "GET /v1/inbox", "").is(http.StatusOK, `"unread":1,`)
	reader.say(ack(2))
	testkit.Eventually(t, "an empty tray", func() bool {
		return strings.Contains(h.do(bob, "GET /v1/inbox", "").body, `"conversations":[]`)
	})
}
