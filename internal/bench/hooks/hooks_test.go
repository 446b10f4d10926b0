//go:build bench && linux

package hooks

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// hook returns a hook's command for the rest of an event's JSON. The benchmark is the session's host.
func hook(m *testkit.Machine, home, fields string) *exec.Cmd {
	cmd := m.Command("--home", home, "hooks", "run", "claude-code", "--trust", "bob")
	cmd.Env = append(cmd.Env, "CLAUDE_CODE_ENTRYPOINT=cli")
	cmd.Stdin = strings.NewReader(`{"session_id":"bench","cwd":"` + m.Dir + `","permission_mode":"default",` + fields + `}`)
	return cmd
}

// timed runs a whole process, and returns how long it took and what it printed.
func timed(b *testing.B, cmd *exec.Cmd) (time.Duration, string) {
	start := time.Now()
	out, err := cmd.CombinedOutput()
	if err != nil {
		b.Fatalf("%v: %v\n%s", cmd.Args, err, out)
	}
	return time.Since(start), string(out)
}

// againstNode alternates between a hook and `node -e 0`, so that both meet the same load.
func againstNode(b *testing.B, once func() time.Duration) {
	var ours, node []time.Duration
	for range 101 {
		bare := exec.Command("node", "-e", "0")
		// A variable such as NODE_EXTRA_CA_CERTS would more than double its time.
		bare.Env = []string{}
		took, _ := timed(b, bare)
		ours, node = append(ours, once()), append(node, took)
	}
	medianMS := func(samples []time.Duration) float64 {
		slices.Sort(samples)
		return samples[len(samples)/2].Seconds() * 1000
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(medianMS(ours), "ms")
	b.ReportMetric(medianMS(node), "node-ms")
	b.ReportMetric(medianMS(ours)/medianMS(node), "x-node")
}

func BenchmarkAfterTool(b *testing.B) {
	m := testkit.NewMachine(b)
	m.StartRelay()
	home, peer := m.AddAgent("ada"), m.AddAgent("bob")
	m.Run("--home", peer, "send", "@ada", "hello")
	afterTool := `"hook_event_name":"PostToolUse","tool_name":"Bash","tool_response":"` + strings.Repeat("output ", 1000) + `"`
	if _, notice := timed(b, hook(m, home, afterTool)); !strings.Contains(notice, "@bob") {
		b.Fatalf("the session does not serve its mail: %s", notice)
	}
	defer timed(b, hook(m, home, `"hook_event_name":"SessionEnd"`))
	againstNode(b, func() time.Duration {
		took, _ := timed(b, hook(m, home, afterTool))
		return took
	})
}
