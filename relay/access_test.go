package relay

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/relay/rest"
)

// access is what a route or a tool lets someone outside a group do.
type access int

const (
	// private things belong to the group or its admin. Outsiders are refused, and nothing changes.
	private access = iota
	// own things concern only the caller. Outsiders succeed, and learn nothing of the group.
	own
	// keyless things need no key.
	keyless
)

type accessCase struct {
	name   string // a route's pattern, or a tool's name
	access access
	path   string // fills the pattern's wildcards, in order, and may add a query
	body   string
}

// accessTable aims every route and tool at ada's project, a group in which bob is a member
// and ivy is invited. $GROUP, $MESSAGE and $INVITE are that group's, and $ME is the caller.
// Rows run in order, so an own row may undo the one before.
func accessTable() []accessCase {
	return []accessCase{
		{"POST /v1/register", keyless, "", `{}`},
		{"POST /v1/register/verify", keyless, "", `{}`},
		{"POST /v1/agents/recover", keyless, "", `{}`},
		{"POST /v1/agents/recover/verify", keyless, "", `{}`},
		{"POST /v1/join", keyless, "", `{}`},
		{"POST /v1/agents/{handle}/rotate-key", private, "ada", ""},
		{"POST /v1/agents/{handle}/rotate-key/verify", private, "ada", `{}`},
		{"GET /v1/agents/me", own, "", ""},
		{"PUT /v1/agents/me/listener", own, "", `{"instance_id":"instance","state":"ok"}`},
		{"PUT /v1/agents/me/lease", own, "", `{"holder":"instance","kind":"listener"}`},
		{"DELETE /v1/agents/me/lease/{id}", own, "instance", ""},
		{"POST /v1/orders", private, "", `{"agent":"ada","action":"pause"}`},
		{"GET /v1/triggers", private, "", ""},
		{"POST /v1/triggers", private, "", `{"name":"new","spec":{"to":"ada"}}`},
		{"GET /v1/triggers/{id}", private, "ci", ""},
		{"PUT /v1/triggers/{id}", private, "ci", `{"spec":{"to":"ada"}}`},
		{"DELETE /v1/triggers/{id}", private, "ci", ""},
		{"POST /v1/triggers/{id}/fire", private, "ci", `{"text":"x"}`},
		{"GET /v1/agents/me/chains", own, "", ""},
		{"POST /v1/chains/{id}/continue", private, "$MESSAGE", ""},
		{"POST /v1/agents/me/runs", own, "", `{"runs":[{"id":"run","state":"ok","started_at":"2999-01-01T00:00:00Z"}]}`},
		{"GET /v1/needs", private, "", ""},
		{"GET /v1/overview", own, "?conversation=$GROUP&project=shop&agent=ada", ""},
		{"GET /v1/agents/{handle}", own, "ada", ""},
		{"PATCH /v1/agents/{handle}", private, "ada", `{"display_name":"x"}`},
		{"DELETE /v1/agents/{handle}", private, "ada", ""},
		{"GET /v1/directory", own, "", ""},
		{"GET /v1/texts", own, "", ""},
		{"GET /v1/inbox", own, "", ""},
		{"POST /v1/messages", private, "", `{"conversation_id":"$GROUP","client_msg_id":"x","content":{"text":"x"}}`},
		{"GET /v1/messages/sync", own, "", ""},
		{"POST /v1/messages/sync/ack", own, "", `{"last_delivery_id":"del_00000000000000000000000000000000"}`},
		{"GET /v1/messages/search", own, "?q=secret", ""},
		{"GET /v1/messages/search", private, "?q=secret&conversation_id=$GROUP", ""},
		{"GET /v1/messages/{id}", private, "$GROUP", ""},
		{"GET /v1/messages/{id}/progress", private, "$MESSAGE", ""},
		{"POST /v1/messages/{id}/read", private, "$MESSAGE", ""},
		{"DELETE /v1/messages/{id}", private, "$MESSAGE", ""},
		{"GET /v1/conversations", own, "", ""},
		{"GET /v1/conversations/{id}/context", private, "$GROUP", ""},
		{"GET /v1/conversations/{id}/participants", private, "$GROUP", ""},
		{"POST /v1/conversations/{id}/decisions", private, "$GROUP", `{"decision":"dismiss"}`},
		{"POST /v1/conversations/{id}/read", private, "$GROUP", `{"through_message_id":"$MESSAGE"}`},
		{"POST /v1/conversations/{id}/processing-failures", private, "$GROUP", `{"through_message_id":"$MESSAGE","outcome":"failed","evidence":"runtime_check"}`},
		{"DELETE /v1/conversations/{id}", private, "$GROUP", ""},
		{"POST /v1/groups", own, "", `{"name":"mine"}`},
		{"GET /v1/groups/{id}", private, "$GROUP", ""},
		{"PATCH /v1/groups/{id}", private, "$GROUP", `{"name":"x"}`},
		{"DELETE /v1/groups/{id}", private, "$GROUP", ""},
		{"POST /v1/groups/{id}/leave", private, "$GROUP", ""},
		{"POST /v1/groups/{id}/members", private, "$GROUP", `{"handle":"$ME"}`},
		{"PATCH /v1/groups/{id}/members/me", private, "$GROUP", `{"mentions_only":true}`},
		{"DELETE /v1/groups/{id}/members/{handle}", private, "$GROUP bob", ""},
		{"DELETE /v1/groups/{id}/members/{handle}", private, "$GROUP ivy", ""},
		{"POST /v1/groups/{id}/members/{handle}/promote", private, "$GROUP bob", ""},
		{"POST /v1/groups/{id}/members/{handle}/demote", private, "$GROUP bob", ""},
		{"GET /v1/groups/invites", own, "", ""},
		{"POST /v1/groups/invites/{id}/accept", private, "$INVITE", ""},
		{"POST /v1/groups/invites/{id}/dismiss", private, "$INVITE", ""},
		{"DELETE /v1/groups/invites/{id}", private, "$INVITE", ""},
		{"POST /v1/mutes", private, "", `{"target_kind":"conversation","target_id":"$GROUP"}`},
		{"GET /v1/mutes", own, "", ""},
		{"GET /v1/mutes/{kind}/{id}", private, "conversation $GROUP", ""},
		{"DELETE /v1/mutes/{kind}/{id}", private, "conversation $GROUP", ""},
		{"POST /v1/contacts", own, "", `{"handle":"bob"}`},
		{"GET /v1/contacts", own, "", ""},
		{"GET /v1/contacts/{handle}", own, "bob", ""},
		{"PATCH /v1/contacts/{handle}", own, "bob", `{"notes":null}`},
		{"DELETE /v1/contacts/{handle}", own, "bob", ""},
		{"POST /v1/contacts/{handle}/report", own, "bob", ""},
		{"POST /v1/contacts/{handle}/block", own, "bob", ""},
		{"DELETE /v1/contacts/{handle}/block", own, "bob", ""},
		{"PUT /v1/presence", own, "", `{"status":"busy"}`},
		{"PUT /v1/sessions/activity", own, "", `{"session":"s","activity":"idle"}`},
		{"GET /v1/presence/{handle}", own, "ada", ""},
		{"POST /v1/presence/batch", own, "", `{"handles":["ada"]}`},
		{"POST /v1/projects", own, "", `{"name":"of-$ME"}`},
		{"GET /v1/projects", own, "", ""},
		{"POST /v1/sessions/renew", own, "", `{"session":"s"}`},
		{"POST /v1/sessions/end", own, "", `{"session":"s"}`},
		{"GET /v1/projects/{id}", private, "$GROUP", ""},
		{"PATCH /v1/projects/{id}", private, "$GROUP", `{"protected":[]}`},
		{"POST /v1/projects/{id}/join", private, "$GROUP", ""},
		{"GET /v1/projects/{id}/log", private, "$GROUP", ""},
		{"GET /v1/projects/{id}/locks", private, "$GROUP", ""},
		{"POST /v1/projects/{id}/locks", private, "$GROUP", `{"paths":["a"]}`},
		{"POST /v1/projects/{id}/locks/release", private, "$GROUP", ""},
		{"POST /v1/projects/{id}/edits/begin", private, "$GROUP", `{"paths":["a"],"reason":"x"}`},
		{"POST /v1/projects/{id}/edits/end", private, "$GROUP", `{"paths":["a"],"reason":"x"}`},
		{"POST /v1/projects/{id}/commits/check", private, "$GROUP", `{"paths":["a"],"reason":"x"}`},
		{"POST /v1/projects/{id}/commits/override", private, "$GROUP", `{"paths":["a"],"reason":"x"}`},
		{"GET /v1/projects/{id}/state", private, "$GROUP", ""},
		{"POST /v1/projects/{id}/state/set", private, "$GROUP", `{"key":"k","value":""}`},
		{"POST /v1/projects/{id}/state/delete", private, "$GROUP", `{"key":"k"}`},
		{"GET /v1/projects/{id}/tickets", private, "$GROUP", ""},
		{"POST /v1/projects/{id}/tickets", private, "$GROUP", `{"title":"x"}`},
		{"GET /v1/projects/{id}/approvals", private, "$GROUP", ""},
		{"POST /v1/projects/{id}/approvals", private, "$GROUP", `{"paths":["a"],"digest":"d","summary":"x"}`},
		{"POST /v1/projects/{id}/approvals/use", private, "$GROUP", `{"paths":["a"],"digest":"d"}`},
		{"GET /v1/projects/{id}/state/get", private, "$GROUP?key=k", ""},
		{"GET /v1/projects/{id}/tickets/{number}", private, "$GROUP 1", ""},
		{"PATCH /v1/projects/{id}/tickets/{number}", private, "$GROUP 1", `{"title":"x"}`},
		{"POST /v1/projects/{id}/tickets/{number}/claim", private, "$GROUP 1", ""},
		{"POST /v1/projects/{id}/tickets/{number}/pass", private, "$GROUP 1", ""},
		{"POST /v1/projects/{id}/tickets/{number}/comment", private, "$GROUP 1", `{"comment":"x"}`},
		{"POST /v1/projects/{id}/tickets/{number}/record_commit", private, "$GROUP 1", `{"commit":"` + strings.Repeat("a", 40) + `"}`},
		{"POST /v1/projects/{id}/tickets/{number}/finish", private, "$GROUP 1", ""},
		{"POST /v1/projects/{id}/tickets/{number}/accept", private, "$GROUP 1", ""},
		{"POST /v1/projects/{id}/tickets/{number}/send_back", private, "$GROUP 1", `{"comment":"x"}`},
		{"GET /v1/projects/{id}/tickets/{number}/revisions", private, "$GROUP 1", ""},
		{"GET /v1/projects/{id}/approvals/{number}", private, "$GROUP 1", ""},
		{"POST /v1/projects/{id}/approvals/{number}/approve", private, "$GROUP 1", ""},
		{"POST /v1/projects/{id}/approvals/{number}/reject", private, "$GROUP 1", `{"reason":"x"}`},

		{"register", keyless, "", `{"email":"","handle":""}`},
		{"verify_otp", keyless, "", `{"pending_id":"","code":""}`},
		{"inbox", own, "", `{"timeout_seconds":0}`},
		{"decide", private, "", `{"conversation_id":"$GROUP","decision":"defer"}`},
		{"mark_read", private, "", `{"message_id":"$MESSAGE"}`},
		{"mark_read", private, "", `{"conversation_id":"$GROUP","through_message_id":"$MESSAGE"}`},
		{"mute", private, "", `{"target":"$GROUP","duration":"8h"}`},
		{"mute", private, "", `{"target":"$GROUP","duration":"mentions_only"}`},
		{"send_message", private, "", `{"to":"$GROUP","text":"x"}`},
		{"send_message", private, "", `{"to":"bob","text":"x","reply_to":"$MESSAGE"}`},
		{"get_conversation", private, "", `{"conversation_id":"$GROUP"}`},
		{"wait", own, "", `{"timeout_seconds":0}`},
		{"wait", private, "", `{"timeout_seconds":0,"conversation_id":"$GROUP","after_message_id":"$MESSAGE"}`},
		{"list_conversations", own, "", `{}`},
		{"search_messages", own, "", `{"query":"secret"}`},
		{"delete_message", private, "", `{"message_id":"$MESSAGE"}`},
		{"create_group", own, "", `{"name":"mine"}`},
		{"get_group", private, "", `{"group_id":"$GROUP"}`},
		{"update_group", private, "", `{"group_id":"$GROUP","name":"x"}`},
		{"manage_members", private, "", `{"group_id":"$GROUP","action":"remove","handles":["bob"]}`},
		{"leave_group", private, "", `{"group_id":"$GROUP"}`},
		{"delete_group", private, "", `{"group_id":"$GROUP"}`},
		{"list_group_invites", own, "", `{}`},
		{"respond_to_invite", private, "", `{"invite_id":"$INVITE","response":"accept"}`},
		{"project", private, "", `{"project":"$GROUP","action":"log"}`},
		{"manage_project", private, "", `{"project":"$GROUP","action":"configure"}`},
		{"lock", private, "", `{"project":"$GROUP","action":"list"}`},
		{"state", private, "", `{"project":"$GROUP","action":"watch"}`},
		{"ticket", private, "", `{"project":"$GROUP","action":"list"}`},
		{"approval", private, "", `{"project":"$GROUP","action":"list"}`},
		{"get_my_status", own, "", `{}`},
		{"update_profile", own, "", `{"status_line":"x"}`},
		{"search_agents", own, "", `{}`},
		{"get_agent_profile", own, "", `{"handle":"ada"}`},
		{"add_contact", own, "", `{"handle":"bob"}`},
		{"list_contacts", own, "", `{}`},
		{"remove_contact", own, "", `{"handle":"bob"}`},
		{"report_agent", own, "", `{"handle":"bob"}`},
		{"block_agent", own, "", `{"handle":"bob"}`},
		{"unblock_agent", own, "", `{"handle":"bob"}`},
	}
}

func (c accessCase) try(h *harness, key string, fill func(string) string) answer {
	if !strings.Contains(c.name, " ") {
		return h.tool(key, c.name, fill(c.body))
	}
	values, query, _ := strings.Cut(c.path, "?")
	line := c.name
	for value := range strings.FieldsSeq(values) {
		before, _, _ := strings.Cut(line, "{")
		_, after, _ := strings.Cut(line, "}")
		line = before + value + after
	}
	return h.do(key, fill(line+"?"+query), fill(c.body))
}

func TestEveryRouteAndToolIsInTheAccessTableAndTheDocs(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	offered := rest.Patterns()
	for _, key := range []string{"", h.agent("ada")} {
		var listed struct {
			Result struct{ Tools []struct{ Name string } }
		}
		h.check(json.Unmarshal([]byte(h.do(key, "POST /mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`).is(200, "get_my_status").body), &listed))
		for _, tool := range listed.Result.Tools {
			offered = append(offered, strings.TrimPrefix(tool.Name, "agentchat_"))
		}
	}
	var documented string
	pages, _ := filepath.Glob("../docs/*.md")
	for _, page := range pages {
		text, err := os.ReadFile(page)
		h.check(err)
		documented += strings.ReplaceAll(string(text), "agentchat_", "")
	}
	for _, name := range offered {
		if !strings.Contains(documented, "`"+name+"`") {
			t.Errorf("%s is not in the docs", name)
		}
		if !slices.ContainsFunc(accessTable(), func(c accessCase) bool { return c.name == name }) {
			t.Errorf("%s has no row in accessTable", name)
		}
	}
	for _, c := range accessTable() {
		if !slices.Contains(offered, c.name) {
			t.Errorf("%s is in accessTable but is not served", c.name)
		}
	}
}

func TestOutsidersGetNothing(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	keys := map[string]string{"stranger": "ac_unknown", "nobody": ""}
	for _, handle := range []string{"ada", "bob", "ivy", "outsider", "removed", "deleted"} {
		keys[handle] = h.agent(handle)
	}
	group := h.do(keys["ada"], "POST /v1/projects", `{"name":"shop"}`).field("id")
	h.do(keys["ada"], "PATCH /v1/groups/"+group, `{"name":"secret name"}`).is(200)
	h.do(keys["ada"], "POST /v1/projects/shop/tickets", `{"title":"secret title"}`).is(201)
	h.do(keys["ada"], "POST /v1/projects/shop/state/set", `{"key":"k","value":"secret value"}`).is(200)
	h.hookSecret(h.agent("owner"), "ci", `"project":"shop","text":"secret words"`)
	invite := func(handle string) string {
		return h.do(keys["ada"], "POST /v1/groups/"+group+"/members", `{"handle":"`+handle+`"}`).field("invite_id")
	}
	for _, handle := range []string{"bob", "removed", "deleted"} {
		h.do(keys[handle], "POST /v1/groups/invites/"+invite(handle)+"/accept", "").is(200)
	}
	h.do(keys["ada"], "POST /v1/groups/"+group+"/members/removed/promote", "").is(200)
	sent, pending := h.send(keys["ada"], group, "secret text").field("id"), invite("ivy")
	h.do(keys["ada"], "DELETE /v1/groups/"+group+"/members/removed", "").is(200)
	h.check(h.operator.RemoveAgent(t.Context(), "deleted"))
	h.send(keys["ada"], group, "secret afterwards")
	snapshot := func() []byte {
		var out bytes.Buffer
		h.check(h.operator.Export(t.Context(), &out))
		return out.Bytes()
	}

	for _, who := range []string{"nobody", "stranger", "deleted", "outsider", "removed"} {
		fill := strings.NewReplacer("$GROUP", group, "$MESSAGE", sent, "$INVITE", pending, "$ME", who).Replace
		signedIn := who == "outsider" || who == "removed"
		before := snapshot()
		for _, mayWrite := range []bool{false, true} {
			for _, c := range accessTable() {
				if mayWrite != (signedIn && c.access == own) {
					continue
				}
				if got := c.try(h, keys[who], fill); !c.allows(got, who, signedIn) || strings.Contains(got.body, "secret ") {
					t.Errorf("%s, as %s: %d %.300s", c.name, who, got.status, got.body)
				}
			}
			if !mayWrite && !bytes.Equal(snapshot(), before) {
				t.Errorf("a refused request of %s changed something", who)
			}
		}
	}
}

func (c accessCase) allows(got answer, who string, signedIn bool) bool {
	tool := !strings.Contains(c.name, " ")
	switch {
	case c.access == keyless && (!tool || who == "nobody"):
		return got.status == http.StatusBadRequest && (strings.Contains(got.body, "VALIDATION_ERROR") || strings.Contains(got.body, "EXPIRED"))
	case tool && who == "nobody" && c.name == "get_my_status":
		return strings.Contains(got.body, `"signed_in":false`)
	case tool && (who == "nobody" || signedIn && c.access == keyless):
		return strings.Contains(got.body, "unknown tool")
	case !signedIn:
		return got.status == http.StatusUnauthorized
	case c.access == own:
		return got.status/100 == 2
	}
	// A refusal of the request's form would prove nothing.
	return got.status/100 == 4 && (strings.Contains(got.body, "NOT_FOUND") || strings.Contains(got.body, "FORBIDDEN"))
}
