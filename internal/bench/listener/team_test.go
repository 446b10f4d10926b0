//go:build bench && linux

package listener

import (
	"fmt"
	"testing"

	"github.com/agentchat-go/agentchat/internal/testkit"
)

// teamMB returns the private memory of a team's process, with its relay, once each agent has answered as
// many questions as make the same total.
func teamMB(b *testing.B, agents, questions int) float64 {
	machine := testkit.NewMachine(b)
	file := "project = 'shop'\ndefaults.run = 'agentchat answer -- cat'\n"
	for i := range agents {
		file += fmt.Sprintf("[agents.agent-%d]\n", i)
	}
	machine.Write("agentchat.toml", file)
	team := machine.Start("team", "up", "--yes")
	team.AwaitCount(`: connected`, agents)
	for i := range questions {
		machine.Run("ask", fmt.Sprint("agent-", i%agents), "hello")
	}
	team.AwaitCount(`ended: ok`, questions)
	return privateMB(b, team.Pid)
}

func BenchmarkTeamMemory(b *testing.B) {
	one, twenty, forty := teamMB(b, 1, 40), teamMB(b, 20, 40), teamMB(b, 40, 40)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(one, "one-MB")
	b.ReportMetric(twenty, "twenty-MB")
	b.ReportMetric((twenty-one)/19, "each-to-twenty-MB")
	b.ReportMetric((forty-twenty)/20, "each-beyond-MB")
}
