package relay

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/api"
)

func TestTheClientReadsAllThatIsOwed(t *testing.T) {
	h := newHarness(t)
	bob := h.agent("bob")
	client, err := api.New(api.Config{Base: h.server.URL(), Key: bob})
	h.check(err)
	defer client.Close()
	expect := func(wantOwed, wantInvites int) {
		t.Helper()
		tray, err := client.TrayCounts(t.Context())
		h.check(err)
		owed := 0
		for _, card := range tray.Cards {
			if card.Owed() {
				owed++
			}
		}
		if owed != wantOwed || len(tray.Invites) != wantInvites || tray.Truncated || tray.InvitesTruncated {
			t.Fatalf("%d owed and %d invites, truncated: %t, %t", owed, len(tray.Invites), tray.Truncated, tray.InvitesTruncated)
		}
	}
	const peers = 105
	var key string
	for i := range peers {
		key = h.agent(fmt.Sprint("peer-", i))
		h.send(key, "bob", "hello")
	}
	expect(peers, 0)

	for i := range peers - 1 {
		h.do(bob, "POST /v1/mutes", fmt.Sprintf(`{"target_kind":"agent","target_handle":"peer-%d"}`, i))
	}
	expect(1, 0)
	first := h.do(bob, "GET /v1/inbox?limit=50", "").is(http.StatusOK, `"truncated":true`)
	if page := first.body; strings.Contains(page, "next_cursor") {
		t.Errorf("muted cards alone call for a second request: %s", page)
	}

	for range 45 {
		h.do(key, "POST /v1/groups", `{"name":"ops","member_handles":["bob"]}`).is(http.StatusCreated)
	}
	expect(1, 45)
}
