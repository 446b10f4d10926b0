//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/agentchat-go/agentchat/cmd/internal/hooks/setup"
	"github.com/agentchat-go/agentchat/internal/hostsession"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/testkit"
	"github.com/agentchat-go/agentchat/internal/testkit/hosted"
)

// The test is the host of these sessions. The home's path is too long for a socket's.
func TestTwoSessionsOnTheHostedService(t *testing.T) {
	t.Parallel()
	m, server := testkit.NewMachine(t), hosted.Start(t)
	name := strings.Repeat("long", 30)
	m.Write(name+"/credentials", server.Credentials(hosted.Key))
	m.Env = append(m.Env, "AGENTCHAT_HOME="+m.Path(name), "CLAUDE_CODE_ENTRYPOINT=cli")
	hook := func(session, event string) string {
		t.Helper()
		cmd := m.Command("hooks", "run", "claude-code", "--trust", "bob")
		cmd.Stdin = strings.NewReader(fmt.Sprintf(`{"session_id":%q,"hook_event_name":%q,"tool_name":"Bash"}`, session, event))
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", event, err, out)
		}
		return string(out)
	}
	awaitServing := func(want string) {
		t.Helper()
		testkit.Eventually(t, "only "+want+" to serve", func() bool {
			var report setup.Report
			_ = json.Unmarshal([]byte(m.Run("hooks", "status", "--json")), &report)
			var got string
			for _, open := range report.Sessions {
				if open.Serving {
					got += fmt.Sprint(open.ID, open.Owed)
				}
			}
			return got == want
		})
	}
	sessions := func() []hostsession.Entry {
		open, _ := hostsession.List(paths.Home(m.Path(name)))
		return open
	}
	hook("one", "UserPromptSubmit")
	hook("two", "UserPromptSubmit")
	server.Deliver(hosted.Card{ID: "conv_1", From: "bob"}, "marker-words")
	awaitServing("one1")
	if notice := hook("one", "PostToolUse"); !strings.Contains(notice, "conv_1, the newest from @bob") || strings.Contains(notice, "marker") {
		t.Errorf("the notice is %s", notice)
	}
	const calls = 20
	before := server.Requests("/")
	for range calls {
		if told := hook("one", "PostToolUse") + hook("two", "PostToolUse"); told != "" {
			t.Fatalf("told again: %s", told)
		}
	}
	// The companions' own reads go by the clock, so a few may fall in here.
	if made := server.Requests("/") - before; made >= calls/2 {
		t.Errorf("%d requests during %d hooks", made, 2*calls)
	}

	// A companion that dies frees the turn, and its session's next hook replaces it.
	_ = syscall.Kill(sessions()[1].Companion.PID, syscall.SIGKILL)
	awaitServing("two1")
	hook("one", "PostToolUse")
	hook("two", "SessionEnd")
	awaitServing("one1")
	m.Run("logout", "--yes")
	testkit.Eventually(t, "signing out to end the companion", func() bool { return len(sessions()) == 0 })
}
