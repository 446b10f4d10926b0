//go:build bench && linux

// Package relay measures the relay's figures, each against a baseline from the same run.
package relay

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/testkit"
	"github.com/agentchat-go/agentchat/relay"
	"github.com/agentchat-go/agentchat/relay/rules"
	"github.com/agentchat-go/agentchat/relay/store"
)

const bareVariable = "AGENTCHAT_BENCH_BARE_DB"

func TestMain(m *testing.M) {
	if path := os.Getenv(bareVariable); path != "" {
		log.Fatal(serveBare(path))
	}
	testkit.Main(m)
}

// serveBare is the least that a durable send can be: one synced INSERT a request, on the relay's driver.
func serveBare(path string) error {
	db := must(sql.Open("sqlite", "file:"+path+"?_journal_mode=WAL&_synchronous=FULL"))
	db.SetMaxOpenConns(1)
	must(db.Exec(`CREATE TABLE messages (body TEXT)`))
	insert := must(db.Prepare(`INSERT INTO messages VALUES ($1)`))
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	fmt.Printf("http://%s\n", listener.Addr())
	return http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		must(insert.Exec(string(must(io.ReadAll(r.Body)))))
		w.WriteHeader(http.StatusCreated)
	}))
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// inParallel calls do with each number below count, from so many goroutines.
func inParallel(goroutines, count int, do func(worker, i int)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for worker := range goroutines {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
				do(worker, i)
			}
		})
	}
	workers.Wait()
}

func handle(i int) string { return fmt.Sprint("agent-", i) }

func startWithAgents(b *testing.B, count int) (process *testkit.Process, url string, keys []string) {
	machine := testkit.NewMachine(b)
	process, url = machine.StartRelay("--no-rate-limits")
	operator, keys := relay.NewOperator(machine.Path(".agentchat-relay")), make([]string, count)
	inParallel(16, count, func(_, i int) { keys[i] = must(operator.AddAgent(b.Context(), handle(i))) })
	return process, url, keys
}

func call(client *http.Client, method, url, key string, body []byte) []byte {
	request := must(http.NewRequest(method, url, bytes.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+key)
	response, err := client.Do(request)
	check(err)
	defer response.Body.Close()
	answer := must(io.ReadAll(response.Body))
	if response.StatusCode/100 != 2 {
		panic(string(answer))
	}
	return answer
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func residentKB(pid int) (kb float64) {
	_, line, _ := bytes.Cut(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))), []byte("VmRSS:"))
	must(fmt.Sscan(string(line), &kb))
	return kb
}

// BenchmarkIdleSockets holds a socket for each of 10,000 agents, through two rounds of pings.
func BenchmarkIdleSockets(b *testing.B) {
	const sockets, publishedKB = 10_000, 27
	process, url, keys := startWithAgents(b, sockets)
	var dropped atomic.Int64
	inParallel(32, sockets, func(_, i int) {
		conn, _, err := websocket.Dial(b.Context(), url+"/v1/ws", nil) //nolint:bodyclose // Dial closes it
		check(err)
		hello := api.Hello{Type: api.FrameHello, APIKey: keys[i], InstanceID: "instance", Capabilities: []string{"ack", "heartbeat", "rewake", "no_content"}}
		check(conn.Write(b.Context(), websocket.MessageText, must(json.Marshal(hello))))
		_, _, err = conn.Read(b.Context())
		check(err)
		go func() {
			for err == nil {
				_, _, err = conn.Read(b.Context())
			}
			dropped.Add(1)
		}()
	})
	time.Sleep(100 * time.Second)
	if dropped.Load() > 0 {
		b.Fatalf("%d sockets were dropped", dropped.Load())
	}
	each := residentKB(process.Pid) / sockets // the whole process, not only what the sockets added
	b.ReportMetric(each, "KB/socket")
	b.ReportMetric(each/publishedKB, "of-27KB")
}

// BenchmarkDurableSends has 64 agents each write to the next, in turns with the bare handler.
func BenchmarkDurableSends(b *testing.B) {
	const senders, rounds, perRound = 64, 5, 10_000
	_, url, keys := startWithAgents(b, senders)
	bare := exec.Command(os.Args[0])
	bare.Env = []string{bareVariable + "=" + filepath.Join(b.TempDir(), "bare.db")}
	bareURL := testkit.Start(b, bare).Await(`^(http\S+)\n`)[1]
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: senders}}
	rate := func(base string) float64 {
		started := time.Now()
		inParallel(senders, perRound, func(sender, i int) {
			call(client, http.MethodPost, base+"/v1/messages", keys[sender], must(json.Marshal(request(handle((sender+1)%senders), i))))
		})
		return perRound / time.Since(started).Seconds()
	}
	var ours, theirs []float64
	for range rounds {
		ours, theirs = append(ours, rate(url)), append(theirs, rate(bareURL))
	}
	b.ReportMetric(median(ours), "sends/s")
	b.ReportMetric(median(theirs), "bare-inserts/s")
	b.ReportMetric(median(ours)/median(theirs), "of-bare")
}

func request(to string, i int) api.SendRequest {
	return api.SendRequest{To: to, ClientMsgID: rules.NewID(""), Content: api.Content{Text: fmt.Sprint("Build ", i, " is green; please review the parser change when you can.")}}
}

// BenchmarkTrayRead stores every message in the reader's own 20 conversations,
// and leaves the last 5 of each unread.
func BenchmarkTrayRead(b *testing.B) {
	const peers, unread, reads = 20, 5, 1000
	ctx := context.Background()
	db := must(store.OpenSQLite(ctx, filepath.Join(b.TempDir(), "relay.db")))
	defer db.Close()
	service := must(rules.New(ctx, db, rules.Config{NoRateLimits: true, Now: func() time.Time { return time.Now().Add(-24 * time.Hour) }}))
	key := must(service.AddAgent(ctx, "reader")).APIKey
	reader, senders := must(service.Authenticate(ctx, key)), make([]rules.Caller, peers)
	for i := range senders {
		senders[i] = must(service.Authenticate(ctx, must(service.AddAgent(ctx, handle(i))).APIKey))
	}
	send := func(count int) {
		inParallel(256, count, func(_, i int) {
			_, _, err := service.Send(ctx, senders[i%peers], request("reader", i))
			check(err)
		})
	}
	serveAfter := func(more int) string {
		send(more - peers*unread)
		for _, c := range must(service.Conversations(ctx, reader, rules.Paging{})) {
			must(service.Decide(ctx, reader, c.ID, api.DecisionRequest{Decision: "dismiss"}))
		}
		send(peers * unread)
		check(db.IndexMessages(ctx))
		machine := testkit.NewMachine(b)
		check(db.Backup(ctx, machine.Path("relay.db")))
		_, url := machine.StartRelay("--no-rate-limits", "--data", machine.Dir)
		return url
	}
	urls := []string{serveAfter(100_000), serveAfter(900_000)}
	var micros [2][]float64
	for range reads {
		for i, url := range urls {
			started := time.Now()
			tray := call(http.DefaultClient, http.MethodGet, url+"/v1/inbox", key, nil)
			micros[i] = append(micros[i], float64(time.Since(started).Microseconds()))
			if cards := bytes.Count(tray, fmt.Appendf(nil, `"unread":%d,`, unread)); cards != peers {
				b.Fatalf("the tray has %d cards", cards)
			}
		}
	}
	b.ReportMetric(median(micros[0]), "µs-at-100k")
	b.ReportMetric(median(micros[1]), "µs-at-1M")
	b.ReportMetric(median(micros[1])/median(micros[0]), "growth")
}
