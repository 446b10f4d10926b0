package opencode

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/presets/acp"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

func TestOwnAsksForWhatTheUserHasNoRuleAbout(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	for _, c := range []struct{ file, variable, want string }{
		{`{}`, "", `"bash": "ask", "edit": "ask", "webfetch": "ask"`},
		{`{"permission": "allow"}`, "", ""},
		{`{"permission": {"*": "deny"}}`, "{ }", ""},
		{`{"permission": {"bash": {"git *": "allow"}}}`, `{"edit": "deny"}`, `"webfetch": "ask", "edit": "deny"`},
	} {
		l := &codingagent.Launch{Workdir: t.TempDir(), Env: []string{permissionVariable + "=" + c.variable}}
		if err := os.WriteFile(filepath.Join(l.Workdir, "opencode.json"), []byte(c.file), 0o600); err != nil {
			t.Fatal(err)
		}
		if rules, err := ownRules(l, acp.Settings{}); err != nil || strings.Join(rules, ", ") != c.want {
			t.Errorf("%s and %s gave %q, %v", c.file, c.variable, rules, err)
		}
	}
}
