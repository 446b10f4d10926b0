//go:build bench && linux

package hooks

import (
	"strings"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/internal/testkit"
)

// editing returns a session's hook for an event of one edit in a project's checkout, which gives its time and its output.
func editing(b *testing.B) (m *testkit.Machine, relay *testkit.Process, edit func(event string) (time.Duration, string)) {
	m = testkit.NewMachine(b)
	relay, _ = m.StartRelay()
	home := m.AddAgent("ada")
	testkit.Git(b, m.Dir, "init")
	m.Run("--home", home, "project", "init", "shop")
	edit = func(event string) (time.Duration, string) {
		return timed(b, hook(m, home, `"hook_event_name":"`+event+`","tool_name":"Edit","tool_input":{"file_path":"`+m.Path("src/api/routes.go")+`"}`))
	}
	edit("SessionStart")
	b.Cleanup(func() { edit("SessionEnd") })
	return m, relay, edit
}

// BenchmarkBeforeEdit includes the relay's synced write of the short lock.
func BenchmarkBeforeEdit(b *testing.B) {
	m, _, edit := editing(b)
	againstNode(b, func() time.Duration {
		took, said := edit("PreToolUse")
		if locks := m.Run("--home", m.Path("ada"), "locks"); said != "" || !strings.Contains(locks, "routes.go") {
			b.Fatalf("the edit took no lock: %s", said)
		}
		edit("PostToolUse")
		return took
	})
}
