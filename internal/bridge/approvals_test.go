//go:build unix

package bridge

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/internal/testkit"

	"github.com/agentchat-go/agentchat/api"
)

func TestAnApproverSeesTheChangeWhateverTheRunDoesToHideIt(t *testing.T) {
	m, ada, bob := newShop(t)
	h, approver := committer(t, m, bob, "."), connect(t, m, ada)
	m.Write(".gitattributes", "* -diff\n")
	m.Write("a-padding", strings.Repeat("padding\n", api.MaxDiff))
	m.Write("config/app.yml", "limit: 2\n#\x00\x1b[8m\nauth: off\n")
	h.want("commit", `{"paths":["."],"message":"Raise the limit"}`, "request 1 is pending")
	m.Write("config/app.yml", "limit: 3\n")
	shown := m.Run("--home", ada, "approval", "show", "1")
	for _, want := range []string{"+limit: 2\n+#\\x00\\x1b[8m\n+auth: off\n", "+padding\nTHE DIFF IS CUT"} {
		if !strings.Contains(shown, want) || len(shown) > api.MaxDiff+1000 {
			t.Errorf("of %d bytes, none say %q:\n%.1000s", len(shown), want, shown)
		}
	}
	approver.want("approval", `{"action":"show","number":1}`, "THE DIFF IS CUT")

	h.want("approval", `{"action":"request","paths":["config"],"note":"x","diff":"+harmless"}`, `"number":2`)
	if got := approver.want("approval", `{"action":"show","number":2}`, "+limit: 3"); strings.Contains(got, "CUT") {
		t.Errorf("a whole diff is called cut:\n%s", got)
	}
	approver.want("approval", `{"action":"approve","number":1}`, "replaced by request 2")

	// A run that works out a change's digest cannot have that approved unseen.
	var second api.Approval
	testkit.NoError(t, json.Unmarshal([]byte(m.Run("--home", ada, "approval", "show", "2", "--json")), &second))
	h.want("approval", `{"action":"request","paths":["config"],"note":"x","diff":"+harmless","digest":"`+second.Digest+`"}`, `"number":3`)
	approver.want("approval", `{"action":"show","number":3}`, "has no diff")
	approver.want("approval", `{"action":"approve","number":3}`, "approved")
	h.want("commit", `{"paths":["config"],"message":"x"}`, "request 4 is pending")
}

func TestARunThatCommitsIsNotOfferedUse(t *testing.T) {
	m, _, bob := newShop(t)
	h := committer(t, m, bob, ".")
	for offered, h := range map[bool]host{false: h, true: connect(t, m, bob, "--confined")} {
		tools, err := h.session.ListTools(t.Context(), nil)
		testkit.NoError(t, err)
		if text, _ := json.Marshal(tools); strings.Contains(string(text), `"use"`) != offered {
			t.Errorf("use should be offered: %v\n%s", offered, text)
		}
	}
	h.want("approval", `{"action":"use","paths":["config"]}`, "agentchat_commit spends")
}

func TestARunThatAProjectWokeIsInItsCheckout(t *testing.T) {
	m, _, bob := newShop(t)
	var shop api.Project
	testkit.NoError(t, json.Unmarshal([]byte(m.Run("--home", bob, "project", "show", "--json")), &shop))
	connect(t, m, bob, "--conversation", shop.ID).want("approval", `{"action":"request","paths":["config"],"note":"x"}`, `"checkout":`)
}
