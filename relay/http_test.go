package relay

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/relay/rules"
)

func TestMessageRoundTrip(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	ada, bob := h.agent("ada"), h.agent("bob")
	h.do(bob, "GET /v1/inbox", "").is(200, `"conversations":[]`, `"invites":[]`, `"notices":[]`, `"waited_ms":null`)
	held := h.do(bob, "GET /v1/inbox?wait_ms=1", "").is(200)
	if held.header.Get("X-AgentChat-Wait-Outcome") != "timeout" || held.header.Get("X-AgentChat-Waited-Ms") == "" || held.header.Get("X-Request-Id") == "" {
		t.Errorf("headers: %v", held.header)
	}
	body := "\ufeff" + message("@bob", "a <b> & é")
	sent := h.do(ada, "POST /v1/messages", body).is(201, `"text":"a <b> & é"`, `"metadata":{}`, `"mentions":[]`, `"state":"offline"`)
	h.do(ada, "POST /v1/messages", body).is(200, sent.field("id"))
	conversation := "/v1/conversations/" + sent.field("conversation_id")
	h.do(bob, "GET /v1/inbox?previews=0", "").is(200, `"text":""`, sent.field("id"))
	h.do(bob, "POST "+conversation+"/processing-failures", `{"through_message_id":"`+sent.field("id")+`","outcome":"failed","evidence":"runtime_check"}`).
		is(200, `"action":"none"`, `"hidden_message_ids":[]`)
	h.do(bob, "POST "+conversation+"/decisions", `{"decision":"reply"}`).is(201, `{"decision":{`, `"defer_step":null`)
	h.do(bob, "GET /v1/inbox", "").is(200, `"conversations":[]`)
	h.do(bob, "GET /v1/texts?runtime=codex", "").is(200, `"version":"1"`, "mcp__agentchat__agentchat_decide", "<conversation_id>", "You are @bob")
}

func TestToolsCarryAConversation(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	ada, bob := h.agent("ada"), h.agent("bob")
	group := h.tool(ada, "create_group", `{"name":"ops","member_handles":["@bob"]}`).field("group_id")
	invite := h.tool(bob, "inbox", `{}`).is(200, `"outcome":"invites"`).field("invite_id")
	h.tool(bob, "respond_to_invite", `{"invite_id":"`+invite+`","response":"accept"}`).is(200, `"outcome":"joined"`)
	h.tool(bob, "mute", `{"target":"`+group+`","duration":"mentions_only"}`).is(200)
	question := h.tool(ada, "send_message", `{"to":"`+group+`","text":"ready, @bob?","importance":"high"}`).is(200, `"handle":"@bob"`).field("message_id")
	h.tool(bob, "inbox", `{"importance":"urgent","timeout_seconds":"0"}`).is(200, `"outcome":"empty"`)
	h.tool(bob, "wait", `{}`).is(200, `"acked":1`, `"mentioned_you":true`, `"importance":"high"`)
	h.tool(bob, "send_message", `{"conversation_id":"`+group+`","text":"yes","reply_to":"`+question+`"}`).is(200)
	h.tool(bob, "decide", `{"conversation_id":"`+group+`","decision":"reply","through_message_id":"`+question+`"}`).is(200, `"you":"@bob"`)
	h.tool(ada, "wait", `{"conversation_id":"`+group+`","after_message_id":"`+question+`"}`).is(200, `"count":1`, `"text":"yes"`)
	h.tool(ada, "get_conversation", `{"conversation_id":"`+group+`","limit":1,"attention_message_ids":["`+question+`"]}`).
		is(200, `"preview":"ready, @bob?"`, `"page_was_full":true`, `"not_available_for_group_sender"`)
	h.tool(ada, "search_messages", `{"query":"READY"}`).is(200, `"count":1`)
	h.tool(ada, "manage_members", `{"group_id":"`+group+`","action":"promote","handles":["bob","nobody"]}`).is(200, `"succeeded":1`, `"NOT_MEMBER"`)
	h.tool(bob, "mute", `{"target":"`+group+`","duration":"off"}`).is(200)
	h.tool(bob, "update_group", `{"group_id":"`+group+`","description":"on call"}`).is(200, `"name":"ops"`, `"on call"`, `"your_mentions_only":false`)
	h.tool(bob, "mute", `{"target":"@ada","duration":"8h"}`).is(200, `"muted":true`)
	h.tool(bob, "mute", `{"target":"ada","duration":"off"}`).is(200, `"was_muted":true`)
	h.tool(ada, "leave_group", `{"group_id":"`+group+`"}`).is(200)
	h.tool(bob, "delete_group", `{"group_id":"`+group+`"}`).is(200, `"deleted_by_handle":"bob"`)

	h.tool(ada, "send_message", `{"to":"nobody","text":"x"}`).is(400, "Error: NOT_FOUND\n\nthis relay has no agent @nobody")
	h.tool(ada, "send_message", `{"to":"bob"}`).is(400, "text is required")
	h.tool(ada, "send_message", `{"to":"bob","txt":"x"}`).is(400, `no argument "txt"`)
	h.tool(ada, "inbox", `{"timeout_seconds":51}`).is(400, "0 to 50 seconds")
}

func TestSignUpOverToolsAndREST(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	withCode := func(started answer) string {
		open, err := h.operator.SignUps(t.Context())
		h.check(err)
		return `{"pending_id":"` + started.is(200).field("pending_id") + `","code":"` + open[0].Code + `"}`
	}
	first := h.tool("", "verify_otp", withCode(h.tool("", "register", `{"email":"a@example.com","handle":"ada"}`))).field("api_key")
	second := h.do(first, "POST /v1/agents/ada/rotate-key/verify", withCode(h.do(first, "POST /v1/agents/ada/rotate-key", ""))).is(200).field("api_key")
	h.do(first, "GET /v1/agents/me", "").is(401)
	h.do(second, "GET /v1/agents/me", "").is(200, `"handle":"ada"`, `"listeners":0`)
	h.do("", "POST /v1/register", `{"email":"a@example.com","handle":"ada"}`).is(409, `"details":{`, `"param":"handle"`)
}

func TestIdempotencyKey(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	ada := h.agent("ada")
	first := h.do(ada, "POST /v1/groups", `{"name":"ops"}`, "Idempotency-Key", "same-key").is(201)
	if again := h.do(ada, "POST /v1/groups", `{"name":"ops"}`, "Idempotency-Key", "same-key").is(201, first.body); again.header.Get("Idempotent-Replay") != "true" {
		t.Error("the repeat is not marked")
	}
	h.do(ada, "POST /v1/groups", `{"name":"other"}`, "Idempotency-Key", "same-key").is(422, "IDEMPOTENCY_KEY_CONFLICT")
	h.do(ada, "POST /v1/groups", `{"name":"ops"}`, "Idempotency-Key", "short").is(400, "IDEMPOTENCY_KEY_INVALID")
	h.do(h.agent("bob"), "POST /v1/groups", `{"name":"ops"}`, "Idempotency-Key", "same-key").is(201, `"created_by":"bob"`)
}

func TestBadRequestsAreRefusedPlainly(t *testing.T) {
	t.Parallel()
	h := newHarness(t, func(c *Config) { c.NoRateLimits, c.SendsPerSecond = false, 0.001 })
	ada, _ := h.agent("ada"), h.agent("bob")
	nested := func(depth int) string { return strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth) }
	for _, c := range []struct {
		line, body string
		status     int
		says       string
	}{
		{"POST /v1/messages", strings.Repeat(" ", rules.MaxBody+1), 413, "256 KiB"},
		{"POST /mcp", strings.Repeat(" ", rules.MaxBody+1), 413, "256 KiB"},
		{"POST /v1/register", strings.Repeat(" ", rules.MaxSignUpBody+1), 413, "8 KiB"},
		{"POST /v1/messages", message("bob", strings.Repeat("x", rules.MaxMessage)), 413, "CONTENT_TOO_LARGE"},
		{"POST /v1/messages", nested(rules.MaxJSONDepth + 1), 400, "nested"},
		{"POST /mcp", nested(rules.MaxJSONDepth + 1), 400, "nested"},
		{"POST /v1/messages", nested(rules.MaxJSONDepth), 400, "exactly one of"},
		{"POST /v1/messages", `{"to":`, 400, "not valid JSON"},
		{"POST /v1/messages", `{"content":"text"}`, 400, "content cannot be this JSON string"},
		{"POST /v1/messages", "\"\xff\"", 400, "UTF-8"},
		{"POST /v1/mutes", `{"muted_until":"tomorrow"}`, 400, "times look like"},
		{"GET /v1/inbox?limit=51", "", 400, "1 to 50"},
		{"GET /v1/inbox?limit=x", "", 400, "whole number"},
		{"GET /v1/inbox?wait_ms=50001", "", 400, "50 seconds"},
		{"GET /v1/messages/%00%ff", "", 400, "UTF-8"},
		{"GET /v1/nothing", "", 404, "no route"},
		{"POST /v1/uploads", "", 501, "not supported on this relay: attachments"},
		{"PUT /v1/groups/grp_x/avatar", "", 501, "NOT_SUPPORTED"},
		{"PUT /v1/agents/me/wake-webhook", "", 501, "agentchat forward"},
		{"POST /mcp", "[]", 501, "batches"},
	} {
		h.do(ada, c.line, c.body).is(c.status, c.says)
	}
	h.send(ada, "bob", strings.Repeat(`\"[{`, 100))
	if h.do(ada, "POST /v1/messages", message("bob", "x")).is(429, "retry_after_ms").header.Get("Retry-After") == "" {
		t.Error("no Retry-After")
	}
	h.tool(ada, "send_message", `{"to":"bob","text":"x"}`).is(400, "RATE_LIMITED", "Retry after: ")
}

func TestBrowsersAreKeptOut(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	ada := h.agent("ada")
	for _, line := range []string{"GET /v1/agents/me", "POST /v1/register", "POST /mcp", "GET /v1/ws", "GET /healthz"} {
		h.do(ada, line, "{}", "Origin", "https://example.com").is(403, "other origins")
		h.do(ada, line, "{}", "Origin", "http://127.0.0.1:1").is(403)
		h.do(ada, line, "{}", "Origin", "null").is(403)
		h.do(ada, line, "{}", "Sec-Fetch-Site", "cross-site").is(403)
		h.do(ada, line, "{}", "Host", "rebound.example.com", "Origin", "http://rebound.example.com").is(403, "--behind-proxy")
	}
	h.do(ada, "GET /v1/agents/me", "", "Origin", h.server.URL()).is(200)
	h.do(ada, "GET /v1/agents/me", "", "Host", "localhost").is(200)
}

func TestBehindAProxy(t *testing.T) {
	t.Parallel()
	h := newHarness(t, func(c *Config) { c.BehindProxy = true })
	h.do("", "POST /v1/register", `{"email":"a@example.com","handle":"ada"}`, "Host", "relay.example.com", "X-Forwarded-For", "192.0.2.1, 192.0.2.7").is(200)
	if open, err := h.operator.SignUps(t.Context()); err != nil || open[0].Source != "192.0.2.7" {
		t.Errorf("got %v, %v", open, err)
	}
}

func TestHealthMetricsAndLogsHoldNoWordsOrKeys(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	ada, bob := h.agent("ada"), h.agent("bob")
	h.connect(bob)
	h.send(ada, "bob", "WORDS")
	h.do(ada, "GET /v1/messages/search?q=WORDS", "").is(200)
	h.do(ada, "POST /v1/contacts/bob/report", `{"reason":"WORDS"}`).is(200)
	told := h.do(ada, "GET /WORDS", "").body + h.do(ada, "POST /v1/messages", `{"to":"WORDS WORDS","client_msg_id":"x","content":{"text":"WORDS"}}`).body +
		h.do(ada, "POST /v1/messages", `{"content":WORDS}`).body + h.tool(ada, "send_message", `{"to":"bob","text":["WORDS"]}`).is(400).body

	h.do("", "GET /healthz", "").is(200, "ok")
	secret := func(name string) string {
		key, err := readKey(filepath.Join(h.config.DataDir, name))
		h.check(err)
		return key
	}
	for _, key := range []string{"", ada, secret(adminKeyFile)} {
		h.do(key, "GET /metrics", "").is(401, metricsKeyFile)
	}
	h.do(secret(adminKeyFile), "GET /agents", "").is(404)
	metrics := h.do(secret(metricsKeyFile), "GET /metrics", "").is(200,
		"\nagentchat_relay_sockets 1\n", "\nagentchat_relay_messages_total 1\n",
		`agentchat_relay_requests_total{route="POST /v1/messages",status="201"} 1`,
		`agentchat_relay_request_seconds_bucket{route="POST /v1/messages",le="+Inf"} 3`)
	h.check(h.server.Close())
	database, _ := os.ReadFile(filepath.Join(h.config.DataDir, databaseFile))
	if all := told + metrics.body + h.log.String(); strings.Contains(all, "WORDS") || strings.Contains(all+string(database), ada) || !strings.Contains(all, `"msg":"request"`) {
		t.Errorf("got %s", all)
	}
}
