package relay

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/relay/rules"
)

// hookSecret adds a trigger that wakes ada.
func (h *harness) hookSecret(owner, name, spec string) string {
	return h.do(owner, "POST /v1/triggers", `{"name":"`+name+`","spec":{"to":"ada",`+spec+`}}`).is(201).field("secret")
}

func (h *harness) exported() []byte {
	var out bytes.Buffer
	h.check(h.operator.Export(h.Context(), &out))
	return out.Bytes()
}

func TestASecretOpensOnlyItsOwnTrigger(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	ada, owner := h.agent("ada"), h.agent("owner")
	secret, other := h.hookSecret(owner, "ci", `"text":"x"`), h.hookSecret(owner, "other", `"webhook":true`)
	before := h.exported()
	for _, c := range accessTable() {
		if got := c.try(h, secret, strings.NewReplacer("$", "").Replace); !c.allows(got, "stranger", false) {
			t.Errorf("%s, with a trigger's secret: %d %.200s", c.name, got.status, got.body)
		}
	}
	for _, wrong := range []string{"", other, ada, owner} {
		for _, path := range []string{"/hooks/ci", "/hooks/ci/fire", "/hooks/none", "/hooks/a%00b"} {
			h.do(wrong, "POST "+path, `{"text":"unverified"}`).is(401)
		}
	}
	if !bytes.Equal(h.exported(), before) {
		t.Error("an unverified request changed something")
	}
	h.do(secret, "POST /hooks/CI/", "red").is(200, `"sent"`)
	h.do(secret, "POST /hooks/ci?if_changed=true", "red\r\n").is(200, `"unchanged"`)
	h.do(secret, "POST /hooks/ci/fire", `{"text":"red","if_changed":true}`).is(200, `"unchanged"`)
	if shown := h.do(owner, "GET /v1/triggers/ci", "").is(200).body + h.log.String(); strings.Contains(shown, secret) {
		t.Error("the secret was shown again")
	}
}

func TestWebhookBodiesUpToTheLimit(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	ada, owner := h.agent("ada"), h.agent("owner")
	secret := h.hookSecret(owner, "big", `"webhook":true,"when":["last=yes"],"pick":["last"]`)
	padded := func(size int) string { return fmt.Sprintf(`{"pad":"%s","last":"yes"}`, strings.Repeat("x", size-23)) }
	h.do(secret, "POST /hooks/big", padded(rules.MaxHookBody)).is(200, `"sent"`)
	for range 5 { // more than may be read at once
		h.do(secret, "POST /hooks/big", "payload="+url.QueryEscape(padded(rules.MaxBody)),
			"Content-Type", "application/x-www-form-urlencoded").is(200, `"sent"`)
	}
	h.do(ada, "GET /v1/inbox", "").is(200, `"unread":6`, `last: \"yes\"`)

	// The body never comes, so only its stated length can have been refused.
	never, _ := io.Pipe()
	defer never.Close()
	request, _ := http.NewRequest(http.MethodPost, h.server.URL()+"/hooks/big", never)
	request.ContentLength = rules.MaxHookBody + 1
	request.Header.Set("Authorization", "Bearer "+secret)
	response, err := h.client.Do(request)
	h.check(err)
	defer response.Body.Close()
	var refusal struct{ Message string }
	h.check(json.NewDecoder(response.Body).Decode(&refusal))
	if response.StatusCode != http.StatusRequestEntityTooLarge || !strings.Contains(refusal.Message, "25 MiB") {
		t.Errorf("got %d %s", response.StatusCode, refusal.Message)
	}
}

func TestTheWebhookAddressServesNothingElse(t *testing.T) {
	t.Parallel()
	h := newHarness(t, func(c *Config) { c.WebhookAddr = "127.0.0.1:0" })
	h.agent("ada")
	owner := h.agent("owner")
	secret := h.hookSecret(owner, "ci", `"text":"x"`)
	h.do(owner, "GET /v1/triggers/ci", "").is(200, `"url":"`+h.server.WebhookURL()+`/hooks/ci"`)
	h.server.url = h.server.WebhookURL()
	h.do(secret, "POST /hooks/ci", "red", "Host", "tunnel.example").is(200, `"sent"`)
	for _, c := range accessTable() {
		if strings.Contains(c.name, " ") {
			c.try(h, owner, strings.NewReplacer("$", "").Replace).is(404)
		}
	}
	for _, line := range []string{"POST /mcp", "GET /v1/ws", "GET /dashboard/", "GET /healthz", "GET /metrics", "GET /hooks/../v1/inbox"} {
		h.do(owner, line, "").is(404)
	}
	open := Config{DataDir: t.TempDir(), Addr: "127.0.0.1:0", WebhookAddr: ":0"}
	if _, err := Start(t.Context(), open); err == nil || !strings.Contains(err.Error(), "in the clear") {
		t.Errorf("an address open to the network without TLS: %v", err)
	}
}
