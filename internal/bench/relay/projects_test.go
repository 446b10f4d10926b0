//go:build bench && linux

package relay

import (
	"fmt"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/internal/testkit"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/testdb"
)

// benchmarkGrowth times one call on two relays, whose projects are filled with 1,000 and 10,000 of something.
// They take turns, so that the machine's load falls on both.
func benchmarkGrowth(b *testing.B, fill func(p api.ProjectClient, i int), timed func(p api.ProjectClient, round int) time.Duration) {
	onBoth(b, func(b *testing.B, cluster *testdb.Cluster) { measureGrowth(b, cluster, fill, timed) })
}

func measureGrowth(b *testing.B, cluster *testdb.Cluster, fill func(api.ProjectClient, int), timed func(api.ProjectClient, int) time.Duration) {
	const rounds, target = 300, 1.5
	var projects [2]api.ProjectClient
	for side, size := range []int{1_000, 10_000} {
		client := startNode(b, cluster, 1).api(0)
		projects[side] = client.Project(testkit.Must(client.CreateProject(b.Context(), "shop")).Name)
		for i := range size {
			fill(projects[side], i)
		}
	}
	var micros [2][]float64
	for round := range rounds {
		for side, p := range projects {
			micros[side] = append(micros[side], float64(timed(p, round).Microseconds()))
		}
	}
	ratio := median(micros[1]) / median(micros[0])
	b.ReportMetric(median(micros[0]), "µs-at-1000")
	b.ReportMetric(median(micros[1]), "µs-at-10000")
	b.ReportMetric(ratio, "ratio")
	if ratio > target {
		b.Errorf("ten times as many cost %.2f times as much, and the target is %.1f", ratio, target)
	}
}

// BenchmarkLockAmongMany locks a file whose folder is full of others' locks.
func BenchmarkLockAmongMany(b *testing.B) {
	lock := func(p api.ProjectClient, session string, i int) api.Lock {
		path := fmt.Sprintf("src/pkg%d/%s%d.go", i%50, session, i)
		return *testkit.Must(p.Lock(b.Context(), api.LockRequest{Origin: api.Origin{Session: session, Checkout: "main"}, Paths: []string{path}, TTLSeconds: 3600})).Lock
	}
	benchmarkGrowth(b, func(p api.ProjectClient, i int) { lock(p, "held", i) }, func(p api.ProjectClient, round int) time.Duration {
		start := time.Now()
		granted := lock(p, "new", round)
		took := time.Since(start)
		testkit.Must(p.Unlock(b.Context(), api.UnlockRequest{Origin: api.Origin{Session: "new"}, ID: granted.ID}))
		return took
	})
}

// BenchmarkReadinessAmongMany finishes a ticket of one long chain, and reads that the next has become ready.
func BenchmarkReadinessAmongMany(b *testing.B) {
	benchmarkGrowth(b, func(p api.ProjectClient, i int) {
		change := api.TicketChange{Title: api.Change{Set: true, Text: "step"}, Owner: api.Change{Set: true, Text: handle(0)}}
		if i > 0 {
			change.DependsOn = []int64{int64(i)}
		}
		testkit.Must(p.CreateTicket(b.Context(), change))
	}, func(p api.ProjectClient, round int) time.Duration {
		start := time.Now()
		testkit.Must(p.UpdateTicket(b.Context(), int64(round+1), api.TicketChange{State: api.TicketDone}))
		if !testkit.Must(p.Ticket(b.Context(), int64(round+2))).Ready {
			b.Fatal("the next ticket is not ready")
		}
		return time.Since(start)
	})
}
