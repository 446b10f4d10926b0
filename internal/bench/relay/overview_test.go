//go:build bench && linux

package relay

import (
	"fmt"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/testkit"
	"github.com/agentchat-go/agentchat/relay"
	"github.com/agentchat-go/agentchat/relay/testdb"
)

// BenchmarkOverview looks at 500 agents and 100,000 events, at the first page of the activity and at one half way down.
func BenchmarkOverview(b *testing.B) {
	machine := testkit.NewMachine(b)
	testdb.Crowd(b, machine.Path("relay.db"), time.Now())
	machine.StartRelay("--data", machine.Dir)
	operator := relay.NewOperator(machine.Dir)
	activity := []string{api.PartActivity}
	queries := []api.OverviewQuery{
		{Parts: []string{api.PartAgents, api.PartActivity}},
		{Parts: activity},
		{Parts: activity, Page: fmt.Sprint(time.Now().Add(-12*time.Hour).UnixMilli(), "..")},
	}
	var millis [3][]float64
	for range 21 {
		for i, query := range queries {
			started := time.Now()
			if lines := len(must(operator.Overview(b.Context(), query)).Activity.Items); lines != 50 {
				b.Fatalf("a page has %d lines", lines)
			}
			millis[i] = append(millis[i], time.Since(started).Seconds()*1000)
		}
	}
	b.ReportMetric(median(millis[0]), "ms-team-view")
	b.ReportMetric(median(millis[2])/median(millis[1]), "deep/first-page")
}
