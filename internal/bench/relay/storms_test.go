//go:build bench && linux

package relay

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/testkit"
	"github.com/agentchat-go/agentchat/relay/rules"
	"github.com/agentchat-go/agentchat/relay/testdb"
)

// The first agents make the storms, and the last take no part in them.
const (
	stormAgents   = 2000
	outsiders     = 10
	firstOutsider = stormAgents - outsiders
	groupSize     = 200
)

// A storm prepares a node, and returns what rages until its context ends.
type storm func(*testing.B, *node) func(context.Context)

// BenchmarkStorms times outsiders' sends and tray reads during each storm, in turns with quiet spells.
func BenchmarkStorms(b *testing.B) {
	const rounds, spell = 3, 2 * time.Second
	onBoth(b, func(b *testing.B, cluster *testdb.Cluster) {
		for _, kind := range []struct {
			name  string
			storm storm
		}{{"group", groupStorm}, {"listening", listeningStorm}, {"globs", globStorm}, {"unread", unreadStorm}, {"viewers", viewerStorm}} {
			b.Run(kind.name, func(b *testing.B) {
				n := startNode(b, cluster, stormAgents, group("grp_storm", 0, groupSize))
				rage := kind.storm(b, n)
				new(probes).run(n, spell/4) // opens connections and conversations
				before := n.statusKB("RssAnon")
				var quiet, stormy probes
				var peak float64
				for range rounds {
					quiet.run(n, spell)
					ctx, calm := context.WithCancel(b.Context())
					var raging sync.WaitGroup
					raging.Go(func() { rage(ctx) })
					stormy.run(n, spell)
					peak = max(peak, n.statusKB("RssAnon"))
					calm()
					raging.Wait()
				}
				report := func(name string, quiet, stormy []float64) {
					b.ReportMetric(percentile(quiet, 99), name+"-quiet-ms")
					b.ReportMetric(percentile(stormy, 99), name+"-ms")
					b.ReportMetric(percentile(stormy, 99)/percentile(quiet, 99), name+"-ratio")
				}
				report("send", quiet.sends, stormy.sends)
				report("tray", quiet.trays, stormy.trays)
				b.ReportMetric((peak-before)/1024, "MB-more")
			})
		}
	})
}

type probes struct {
	mu           sync.Mutex
	sends, trays []float64
}

// run starts a request every 10 ms whether or not the last has been answered, so a stall counts for as long as it lasts.
func (p *probes) run(n *node, length time.Duration) {
	const every = 10 * time.Millisecond
	var requests sync.WaitGroup
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for i := range int(length / every) {
		<-ticker.C
		agent := firstOutsider + i/2%outsiders
		times, do := &p.sends, func() { n.send(agent, handle(agent^1)) }
		if i%2 == 1 {
			times, do = &p.trays, func() { n.call(agent, "GET /v1/inbox", nil) }
		}
		requests.Go(func() {
			took := millis(do)
			p.mu.Lock()
			defer p.mu.Unlock()
			*times = append(*times, took)
		})
	}
	requests.Wait()
}

// repeat has so many agents do something again and again.
func repeat(agents int, do func(agent int)) func(context.Context) {
	return func(ctx context.Context) {
		inParallel(agents, agents, func(_, agent int) {
			for ctx.Err() == nil {
				do(agent)
			}
		})
	}
}

// groupStorm has every member of a group post at once.
func groupStorm(_ *testing.B, n *node) func(context.Context) {
	return repeat(groupSize, func(member int) { n.send(member, "grp_storm") })
}

// listeningStorm is groupStorm with every member connected, so that each message is also pushed and acknowledged 199 times.
func listeningStorm(b *testing.B, n *node) func(context.Context) {
	startFleet(b, n, groupSize)
	rage := groupStorm(b, n)
	return func(ctx context.Context) {
		rage(ctx)
		for member := range groupSize {
			testkit.Eventually(b, "the last ack", func() bool { return string(n.call(member, "GET /v1/messages/sync?limit=1", nil)) == "[]" })
		}
	}
}

// globStorm asks for approval of 1,500 paths, each 62 deep, in a project with 100 globs.
func globStorm(b *testing.B, n *node) func(context.Context) {
	testkit.Must(n.api(0).CreateProject(b.Context(), "shop"))
	project := n.api(0).Project("shop")
	testkit.Must(project.Invite(b.Context(), api.Handle(handle(1))))
	testkit.Must(n.api(1).Project("shop").Join(b.Context()))
	change := api.ProjectChange{Approvers: []string{handle(1)}}
	for i := range 100 {
		change.Protected = append(change.Protected, fmt.Sprint("**/x", i))
	}
	testkit.Must(project.Configure(b.Context(), change))
	approval := api.ApprovalRequest{Summary: "everything"}
	for i := range 1500 {
		approval.Paths = append(approval.Paths, fmt.Sprint(i, strings.Repeat("/a", 61)))
	}
	return repeat(1, func(int) {
		approval.Digest = rules.NewID("")
		testkit.Must(project.RequestApproval(b.Context(), approval))
	})
}

// unreadStorm asks for 200 messages of 32 KB on each of 50 connections, several times over, and reads nothing.
func unreadStorm(_ *testing.B, n *node) func(context.Context) {
	for range 200 {
		large := request(handle(0))
		large.Content.Text = strings.Repeat("word ", 6400)
		n.call(1, "POST /v1/messages", large)
	}
	host := strings.TrimPrefix(n.url, "http://")
	// One page would fit in the kernel's buffers, and then hold nothing of the relay's.
	asking := strings.Repeat(fmt.Sprintf("GET /v1/messages/sync?limit=200 HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\n\r\n", host, key(0)), 8)
	return func(ctx context.Context) {
		for range 50 {
			conn := testkit.Must(net.Dial("tcp", host))
			defer conn.Close()
			testkit.Must(conn.Write([]byte(asking)))
		}
		<-ctx.Done()
	}
}

// viewerStorm has 50 agents read the overview of 2,000 without a pause.
func viewerStorm(_ *testing.B, n *node) func(context.Context) {
	return repeat(50, func(viewer int) { n.call(viewer, "GET /v1/overview", nil) })
}
