//go:build bench && linux

package relay

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/internal/testkit"

	"github.com/coder/websocket"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/backoff"
	"github.com/agentchat-go/agentchat/relay/rules"
	"github.com/agentchat-go/agentchat/relay/testdb"
)

// fleet plays many listeners in one process, with a listener's hello, backoff, pings and acks, from 16 loopback addresses.
type fleet struct {
	url     string
	clients [16]*http.Client
	ready   atomic.Int64
}

// startFleet returns once the first agents of a node are all connected.
func startFleet(b *testing.B, n *node, size int) *fleet {
	f := &fleet{url: n.url}
	for i := range f.clients {
		dialer := &net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, byte(i+1))}}
		f.clients[i] = &http.Client{Transport: &http.Transport{DialContext: dialer.DialContext}}
	}
	var listeners sync.WaitGroup
	b.Cleanup(listeners.Wait)
	for i := range size {
		listeners.Go(func() {
			retry := backoff.Backoff{First: 500 * time.Millisecond, Max: 30 * time.Second}
			for wait := time.Duration(0); backoff.Sleep(b.Context(), wait); wait = retry.Next(0) {
				if f.hold(b.Context(), i) {
					retry.Reset()
				}
			}
		})
		// Listeners start at unrelated times, and so ping at them.
		for int64(i)-f.ready.Load() > 32 {
			time.Sleep(time.Millisecond)
		}
	}
	f.await(b, size)
	return f
}

// hold reports whether the socket was accepted, once it has ended.
func (f *fleet) hold(ctx context.Context, agent int) bool {
	ctx, end := context.WithCancel(ctx)
	defer end()
	options := &websocket.DialOptions{HTTPClient: f.clients[agent%len(f.clients)]}
	conn, _, err := websocket.Dial(ctx, f.url+"/v1/ws", options) //nolint:bodyclose // Dial closes it
	if err != nil {
		return false
	}
	defer conn.CloseNow() //nolint:errcheck // it has ended
	_ = conn.Write(ctx, websocket.MessageText, rules.Encode(api.Hello{
		Type: api.FrameHello, APIKey: key(agent), InstanceID: "instance",
		Capabilities: []string{api.CapabilityAck, api.CapabilityHeartbeat, api.CapabilityRewake, api.CapabilityNoContent},
	}))
	if _, _, err = conn.Read(ctx); err != nil {
		return false
	}
	f.ready.Add(1)
	defer f.ready.Add(-1)
	go func() {
		for backoff.Sleep(ctx, 25*time.Second) {
			_ = conn.Ping(ctx)
		}
	}()
	for err == nil {
		var data []byte
		var frame api.Frame[struct{ ID string }]
		if _, data, err = conn.Read(ctx); json.Unmarshal(data, &frame) == nil && frame.Type == api.FrameMessage {
			err = conn.Write(ctx, websocket.MessageText, rules.Encode(api.Ack{Type: api.FrameAck, MessageID: frame.Payload.ID}))
		}
	}
	return true
}

func (f *fleet) await(b *testing.B, count int) {
	for deadline := time.Now().Add(5 * time.Minute); f.ready.Load() != int64(count); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.Fatalf("%d of %d listeners are connected", f.ready.Load(), count)
		}
	}
}

// realListener starts a listener whose command says that it has started by writing to a pipe.
// It returns the function that wakes it and waits for that.
func realListener(b *testing.B, n *node) (wake func()) {
	testkit.Check(syscall.Mkfifo(n.Path("started"), 0o600))
	started := testkit.Must(os.OpenFile(n.Path("started"), os.O_RDWR, 0))
	b.Cleanup(func() { started.Close() })
	n.Start("--home", n.AddAgent("subject"), "listen", "--max-runs", "10000/h", "--run", "echo > started").Await("nothing owed")
	return func() {
		n.send(0, "subject")
		testkit.Must(started.Read(make([]byte, 1)))
	}
}

// fleetSize is 50,000, or as many as a process here may have descriptors for.
func fleetSize() int {
	var limit syscall.Rlimit
	testkit.Check(syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	return int(min(50_000, limit.Max-500))
}

// BenchmarkFleet wakes a listener that shares its node with a fleet, in turns with one that has a relay to itself.
// That lasts for more than a round of the relay's pings. Then it weighs the crowded node, and restarts it.
func BenchmarkFleet(b *testing.B) {
	const wakes, rest = 300, 75 * time.Millisecond
	onBoth(b, func(b *testing.B, cluster *testdb.Cluster) {
		size := fleetSize()
		crowded, alone := startNode(b, cluster, size), startNode(b, cluster, 1)
		wakeCrowded, wakeAlone := realListener(b, crowded), realListener(b, alone)
		f := startFleet(b, crowded, size)

		var among, single []float64
		for range wakes {
			among = append(among, millis(wakeCrowded))
			time.Sleep(rest)
			single = append(single, millis(wakeAlone))
			time.Sleep(rest)
		}
		b.ReportMetric(float64(f.ready.Load()), "listeners")
		b.ReportMetric(crowded.statusKB("RssAnon")/float64(size), "KB-each") // the whole process, not only what they added
		b.ReportMetric(median(among), "wake-ms")
		b.ReportMetric(median(single), "wake-alone-ms")
		b.ReportMetric(median(among)/median(single), "wake-ratio")
		b.ReportMetric(percentile(among, 99)/percentile(single, 99), "wake-p99-ratio")

		b.ReportMetric(millis(func() {
			testkit.Check(crowded.process.Signal(syscall.SIGTERM))
			crowded.process.ExitCode()
			crowded.StartRelay("--no-rate-limits", "--addr", strings.TrimPrefix(crowded.url, "http://"))
		})/1000, "s-to-restart")
		b.ReportMetric(millis(func() { f.await(b, size) })/1000, "s-to-reconnect")
	})
}
