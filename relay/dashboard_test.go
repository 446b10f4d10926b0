package relay

import (
	"net/http"
	"strings"
	"testing"
)

func TestTheDashboardNeedsItsCookieAndItsToken(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	key := h.agent("ada")
	link, err := h.operator.DashboardLink(t.Context())
	h.check(err)
	code, _ := strings.CutPrefix(link, h.server.URL()+"/dashboard#code=")
	opened := h.do("", "POST /dashboard/api/session", `{"code":"`+code+`"}`).is(200)
	h.do("", "POST /dashboard/api/session", `{"code":"`+code+`"}`).is(401, "has been used", "agentchat relay dashboard")
	cookie, err := http.ParseSetCookie(opened.header.Get("Set-Cookie"))
	h.check(err)
	if !cookie.HttpOnly || cookie.SameSite != http.SameSiteStrictMode {
		t.Errorf("the cookie is %s", cookie.Raw)
	}
	withCookie, withToken := []string{"Cookie", cookie.Name + "=" + cookie.Value}, []string{"X-Dashboard-Token", opened.field("token")}
	both := []string{withCookie[0], withCookie[1], withToken[0], withToken[1]}

	for _, route := range []struct {
		line, body string
		status     int
	}{
		{"GET /dashboard/api/overview", "", 200},
		{"POST /dashboard/api/messages", message("ada", "hello"), 200},
		{"POST /dashboard/api/conversations/conv_x/read", `{"through_message_id":"m"}`, 404},
		{"POST /dashboard/api/verdicts", `{"project":"p","number":1,"approve":true}`, 404},
		{"GET /dashboard/api/session", "", 200},
		{"GET /dashboard/api/forecast?to=ada", "", 200},
		{"GET /dashboard/api/runs/ada/r/story", "", 200},
		{"GET /dashboard/api/projects/p/tickets/1/diff", "", 200},
		{"POST /dashboard/api/orders", `{"agent":"ada","action":"resume"}`, 200},
		{"POST /dashboard/api/chains/c/continue", "{}", 404},
		{"POST /dashboard/api/triggers/nightly/fire", "{}", 404},
		{"POST /dashboard/api/projects/p/locks/release", "{}", 404},
		{"POST /dashboard/api/projects/p/tickets", "{}", 404},
		{"PATCH /dashboard/api/projects/p/tickets/1", "{}", 404},
		{"DELETE /dashboard/api/session", "", 200},
	} {
		for _, headers := range [][]string{nil, withCookie, withToken} {
			h.do(key, route.line, route.body, headers...).is(401)
		}
		h.do("", route.line, route.body, append(both, "Origin", "http://127.0.0.1:1")...).is(403)
		h.do("", route.line, route.body, append(both, "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document")...).is(403)
		h.do("", "GET /v1/overview", "", both...).is(401)
		h.do("", route.line, route.body, both...).is(route.status)
	}
	h.do("", "GET /dashboard/api/overview", "", both...).is(401)
	h.do(key, "GET /views/overview", "").is(404)
	h.do(key, "GET /v1/runs/ada/r/story", "").is(404)
	h.do(key, "GET /v1/inbox", "").is(200, `"last_sender":"@owner"`, `"unread":1`)
	if log := h.log.String(); strings.Contains(log, code) || strings.Contains(log, cookie.Value) {
		t.Errorf("the log holds a secret:\n%s", log)
	}
}

func TestTheDashboardsPageIsPublicAndLockedDown(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	page := h.do("", "GET /dashboard", "", "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document").is(200)
	if policy := page.header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("the policy is %q", policy)
	}
	h.do("", "GET /dashboard/main.js", "", "Sec-Fetch-Site", "same-origin", "Origin", "https://proxy.example").is(200)
	h.do("", "GET /dashboard/", "").is(200, page.body)
	h.do("", "GET /dashboard/..%2Fdashboard.go", "").is(404)
}

func TestABadLookIsRefusedWithItsCause(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	key := h.agent("ada")
	for query, cause := range map[string]string{
		"parts=keys": "parts must be one of", "hours=soon": "hours must be", "hours=169": "hours must be",
		"page=-1": "page must be", "wait_ms=51000": "a wait must be", "conversation=%00": "UTF-8",
		"days=93": "days must be", "ticket=one": "ticket must be", "state=open": "state must be",
	} {
		h.do(key, "GET /v1/overview?"+query, "").is(400, cause)
	}
}
