//go:build integration && linux

package startup

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/integration/desktop"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// No mail is sent, so the real Claude Code only answers the preflight.
func TestANodeCLIsPresetReinstallsAndIsCheckedInTheServicesEnvironment(t *testing.T) {
	session := desktop.Systemd(t)
	agentchat := session.Copy(t, testkit.Binary(t))
	path := "PATH=/usr/bin:/bin:" + cmp.Or(os.Getenv("AGENTCHAT_TEST_AGENTS"), "/opt/agentchat-test-agents") + "/node_modules/.bin"
	shell := func(script string) string {
		out, _ := session.Command("env", path, "A="+agentchat, "sh", "-c", script).CombinedOutput()
		return string(out)
	}
	want := func(script string, texts ...string) {
		t.Helper()
		out := shell(script)
		for _, text := range texts {
			if !strings.Contains(out, text) {
				t.Fatalf("%s\nlacks %q:\n%s", script, text, out)
			}
		}
	}
	home := session.Home + "/.agentchat"
	want(fmt.Sprintf(`umask 077; $A relay serve --addr 127.0.0.1:0 --install && $A relay add-agent ada --login %[1]s && mkdir .claude work &&
		echo '{"env": {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}}' >.claude/settings.json &&
		echo '{"version": 2, "mode": "preset", "preset": "claude-code", "profile": "own", "workdir": "%[2]s/work", "budget_ms": 90000}' >%[1]s/listener.json &&
		echo ANTHROPIC_API_KEY=sk-test >keys`, home, session.Home), "signed")

	want("ANTHROPIC_API_KEY=sk-test $A listen --install || $A status --json", "ANTHROPIC_API_KEY", "--env-file", `"installed": false`)
	want("$A doctor", "FAIL", "not signed in")
	want("$A listen --install --env-file keys", "connected as @ada", "billed to the key in ANTHROPIC_API_KEY", "with profile own")
	want("PATH=/usr/bin:/bin $A doctor && echo healthy", "Claude Code 2.", "healthy")

	// Claude Code counts as signed in to a gateway's Bedrock only if the service has these variables.
	const bedrock = "CLAUDE_CODE_USE_BEDROCK=1 CLAUDE_CODE_SKIP_BEDROCK_AUTH=1 ANTHROPIC_BEDROCK_BASE_URL=http://127.0.0.1:1 "
	want(bedrock+"$A listen --install --env-file=", "would not use the provider", "--env-file")
	want(bedrock+"$A listen --install --env-file= --preset claude-code", "connected as @ada")
	want("$A relay add-agent bob --login other && ANTHROPIC_API_KEY=sk-test $A --home other listen --install --run true", "does not have this shell's ANTHROPIC_API_KEY")

	saved, err := config.Load(paths.Home(home))
	if err != nil || saved.Profile != "own" || !saved.PerConversation || saved.Workdir != session.Home+"/work" || saved.Budget != 90000 {
		t.Errorf("saved %+v, %v", saved, err)
	}
}
