//go:build bench && linux

package relay

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/internal/testkit"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
	"github.com/agentchat-go/agentchat/relay/testdb"
)

// BenchmarkOverview looks at 500 agents and 100,000 events: the team, and the activity's first page and one half way down.
func BenchmarkOverview(b *testing.B) {
	onBoth(b, func(b *testing.B, cluster *testdb.Cluster) {
		n := startNode(b, cluster, 0, func(tx *store.Tx) { testdb.FillCrowd(tx, time.Now()) })
		look := func(page string, parts ...string) func(int) {
			return func(int) {
				overview := testkit.Must(n.operator.Overview(b.Context(), api.OverviewQuery{Parts: parts, Page: page}))
				if lines := len(overview.Activity.Items); lines != 50 {
					b.Fatalf("a page has %d lines", lines)
				}
			}
		}
		first := look("", api.PartActivity)
		compare(b, "team", 21, first, look("", api.PartAgents, api.PartActivity))
		compare(b, "deep", 21, first, look(fmt.Sprint(time.Now().Add(-12*time.Hour).UnixMilli(), ".."), api.PartActivity))
	})
}

// BenchmarkTenTimesTheAgents counts the database's work for 2,000 listening agents and for 200.
func BenchmarkTenTimesTheAgents(b *testing.B) {
	// PostgreSQL publishes a session's counts up to 10 s late.
	const settle, idle = 12 * time.Second, 20 * time.Second
	onBoth(b, func(b *testing.B, cluster *testdb.Cluster) {
		var nodes []*node
		for _, agents := range []int{200, 2000} {
			n := startNode(b, cluster, agents)
			startFleet(b, n, agents)
			nodes = append(nodes, n)
		}
		// growth reports how much a counter rises on each node while work is done.
		growth := func(name string, counter func(*node) float64) (report func()) {
			few, many := counter(nodes[0]), counter(nodes[1])
			return func() {
				few, many = counter(nodes[0])-few, counter(nodes[1])-many
				b.ReportMetric(many, name)
				b.ReportMetric(many/few, name+"-ratio")
			}
		}
		statements := func(n *node) float64 { return n.metric("statements_total") }
		time.Sleep(settle)
		reports := []func(){growth("idle-statements", statements)}
		if cluster != nil {
			reports = append(reports, growth("idle-rows", func(n *node) float64 { return rowsRead(cluster, n.database) }))
		}
		time.Sleep(idle)
		for _, report := range reports {
			report()
		}
		for name, ask := range map[string]func(*node){
			"overview-statements": func(n *node) { testkit.Must(n.operator.Overview(b.Context(), api.OverviewQuery{})) },
			"agents-statements":   func(n *node) { testkit.Must(n.operator.Agents(b.Context())) },
		} {
			var counts [2][]float64 // the median leaves out the upkeep that falls into a few
			for i := range 2 * 7 {
				before := statements(nodes[i%2])
				ask(nodes[i%2])
				counts[i%2] = append(counts[i%2], statements(nodes[i%2])-before)
			}
			b.ReportMetric(median(counts[1]), name)
			b.ReportMetric(median(counts[1])/median(counts[0]), name+"-ratio")
		}
	})
}

// rowsRead is what the server has counted for a database.
func rowsRead(cluster *testdb.Cluster, database string) (rows float64) {
	conn := cluster.Connect()
	defer conn.Close(context.Background())
	testkit.Check(conn.QueryRow(context.Background(), `SELECT tup_returned FROM pg_stat_database WHERE datname = $1`, database).Scan(&rows))
	return rows
}
