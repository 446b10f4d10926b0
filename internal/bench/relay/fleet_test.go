//go:build bench && linux

package relay

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/backoff"
	"github.com/agentchat-go/agentchat/internal/testkit"
	"github.com/agentchat-go/agentchat/relay"
)

// fleet plays many listeners in one process, with the listener's own client, backoff and pings.
type fleet struct {
	ready    atomic.Int64 // connected, with the tray read
	attempts atomic.Int64
}

func (f *fleet) listen(ctx context.Context, url, key string) {
	client := must(api.New(api.Config{Base: url, Key: key}))
	retry := backoff.Backoff{First: 500 * time.Millisecond, Max: 30 * time.Second}
	for wait := time.Duration(0); backoff.Sleep(ctx, wait); {
		f.attempts.Add(1)
		socket, err := client.Dial(ctx, "instance")
		if err == nil {
			if err = f.hold(ctx, client, socket); err == nil {
				retry.Reset()
			}
		}
		wait = retry.Next(api.RetryHint(err))
	}
}

// hold returns nil when a socket that was ready has ended.
func (f *fleet) hold(ctx context.Context, client *api.Client, socket api.Socket) error {
	defer socket.Close()
	_, err := client.TrayCounts(ctx)
	client.Close() // one process has too few descriptors to keep two connections for each
	if err != nil {
		return err
	}
	f.ready.Add(1)
	defer f.ready.Add(-1)
	ctx, end := context.WithCancel(ctx)
	defer end()
	go func() {
		for backoff.Sleep(ctx, 25*time.Second) {
			_ = socket.Ping(ctx)
		}
	}()
	for err == nil {
		_, err = socket.Next(ctx)
	}
	return nil
}

func (f *fleet) await(b *testing.B, count int64) time.Duration {
	started := time.Now()
	testkit.Eventually(b, fmt.Sprint(count, " listeners"), func() bool { return f.ready.Load() == count })
	return time.Since(started)
}

// site is a relay with one real listener, whose command says that it has started by writing to a pipe.
type site struct {
	machine *testkit.Machine
	relay   *testkit.Process
	url     string
	sender  *api.Client
	started *os.File
	millis  []float64
}

func newSite(b *testing.B) *site {
	s := &site{machine: testkit.NewMachine(b)}
	s.relay, s.url = s.machine.StartRelay("--no-rate-limits")
	s.sender = must(api.New(api.Config{Base: s.url, Key: s.machine.Run("relay", "add-agent", "sender")}))
	check(syscall.Mkfifo(s.machine.Path("started"), 0o600))
	s.started = must(os.OpenFile(s.machine.Path("started"), os.O_RDWR, 0))
	s.machine.Start("--home", s.machine.AddAgent("subject"), "listen", "--max-runs", "10000/h", "--run", "echo > started").Await("nothing owed")
	return s
}

// wake times one message from before its request to its command, which leaves it owed.
func (s *site) wake(b *testing.B, i int) {
	sent := time.Now()
	check(s.sender.Do(b.Context(), "POST", "/v1/messages", request("subject", i), nil))
	must(s.started.Read(make([]byte, 1)))
	s.millis = append(s.millis, time.Since(sent).Seconds()*1000)
	time.Sleep(50 * time.Millisecond)
}

func (s *site) report(b *testing.B, suffix string) {
	slices.Sort(s.millis)
	b.ReportMetric(median(s.millis), "p50-ms"+suffix)
	b.ReportMetric(s.millis[len(s.millis)*99/100], "p99-ms"+suffix)
}

// BenchmarkFleet wakes a listener that shares its relay with 10,000 others, in turns with one that has a relay
// to itself. Then it restarts the crowded relay.
func BenchmarkFleet(b *testing.B) {
	const others, wakes = 10_000, 600
	crowded, alone := newSite(b), newSite(b)
	operator, keys := relay.NewOperator(crowded.machine.Path(".agentchat-relay")), make([]string, others)
	inParallel(16, others, func(_, i int) { keys[i] = must(operator.AddAgent(b.Context(), handle(i))) })

	var f fleet
	var listeners sync.WaitGroup
	ctx, stop := context.WithCancel(b.Context())
	defer listeners.Wait()
	defer stop()
	for _, key := range keys {
		listeners.Go(func() { f.listen(ctx, crowded.url, key) })
		time.Sleep(2 * time.Millisecond) // listeners start at unrelated times, and so ping at them
	}
	f.await(b, others)

	for i := range wakes {
		crowded.wake(b, i)
		alone.wake(b, i)
	}
	b.ReportMetric(0, "ns/op")
	crowded.report(b, "")
	alone.report(b, "-alone")
	b.ReportMetric(median(crowded.millis)/median(alone.millis), "x-alone")

	stopped, attempts := time.Now(), f.attempts.Load()
	check(crowded.relay.Signal(syscall.SIGTERM))
	crowded.relay.ExitCode()
	crowded.machine.StartRelay("--no-rate-limits", "--addr", strings.TrimPrefix(crowded.url, "http://"))
	b.ReportMetric(time.Since(stopped).Seconds(), "s-to-restart")
	b.ReportMetric(f.await(b, others).Seconds(), "s-to-reconnect")
	b.ReportMetric(float64(f.attempts.Load()-attempts)/others, "dials-each")
}
