//go:build bench && linux

// Package relay measures the relay's figures on both databases, each against a baseline from the same run.
package relay

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/testkit"
	"github.com/agentchat-go/agentchat/relay"
	"github.com/agentchat-go/agentchat/relay/rules"
	"github.com/agentchat-go/agentchat/relay/store"
	"github.com/agentchat-go/agentchat/relay/testdb"
)

func TestMain(m *testing.M) {
	if database := os.Getenv(bareVariable); database != "" {
		log.Fatal(serveBare(database))
	}
	testkit.Main(m)
}

// onBoth runs a benchmark on each database. The cluster, which syncs as a real one does, is nil for SQLite.
func onBoth(b *testing.B, run func(*testing.B, *testdb.Cluster)) {
	b.Run("sqlite", func(b *testing.B) { run(b, nil) })
	b.Run("postgres", func(b *testing.B) { run(b, testdb.NewCluster(b)) })
}

// newDatabase returns the name and URL of an empty database.
func newDatabase(cluster *testdb.Cluster) (name, url string) {
	name = "bench_" + strings.ToLower(rand.Text())
	cluster.Exec("CREATE DATABASE " + name)
	return name, strings.TrimSuffix(cluster.URL, "postgres") + name
}

// node is a relay's process, with a database of its own.
type node struct {
	*testkit.Machine
	process  *testkit.Process
	url      string
	database string // its name, on PostgreSQL
	operator *relay.Operator
	client   *http.Client
}

// startNode starts a relay that has so many agents, and whatever fill adds, each in a transaction of its own.
func startNode(b *testing.B, cluster *testdb.Cluster, agents int, fill ...func(*store.Tx)) *node {
	n := &node{Machine: testkit.NewMachine(b), client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256}}}
	b.Cleanup(n.client.CloseIdleConnections)
	n.operator = relay.NewOperator(n.Path(".agentchat-relay"))
	testkit.Check(os.Mkdir(n.Path(".agentchat-relay"), 0o700))
	var db *store.DB
	if cluster == nil {
		db = testkit.Must(store.OpenSQLite(b.Context(), n.Path(".agentchat-relay", "relay.db")))
	} else {
		var url string
		n.database, url = newDatabase(cluster)
		n.Env = append(n.Env, relay.DatabaseVariable+"="+url)
		db = testkit.Must(store.OpenPostgres(b.Context(), url))
	}
	testkit.Check(db.Write(b.Context(), func(tx *store.Tx) error {
		for i := range agents {
			tx.AddAgent(store.Agent{Handle: handle(i), KeyHash: fmt.Sprintf("%x", sha256.Sum256([]byte(key(i))))})
		}
		return nil
	}))
	for _, add := range fill {
		testkit.Check(db.Write(b.Context(), func(tx *store.Tx) error {
			add(tx)
			return nil
		}))
	}
	testkit.Check(db.IndexMessages(b.Context()))
	testkit.Check(db.Close())
	n.process, n.url = n.StartRelay("--no-rate-limits")
	b.ReportMetric(0, "ns/op")
	return n
}

func handle(i int) string { return fmt.Sprint("agent-", i) }

func key(i int) string { return fmt.Sprint("ac_key-of-", i) }

// group adds a range of the agents in a group.
func group(id string, first, count int) func(*store.Tx) {
	return func(tx *store.Tx) {
		tx.AddConversation(store.Conversation{ID: id, Type: api.Group, Name: id, CreatedBy: handle(first)})
		for i := range count {
			tx.AddMember(id, handle(first+i), "", api.RoleAdmin, 1)
		}
	}
}

// call makes a request as an agent, given as "METHOD /path". It must succeed.
func (n *node) call(agent int, line string, body any) []byte {
	method, path, _ := strings.Cut(line, " ")
	return call(n.client, method, n.url+path, key(agent), body)
}

func (n *node) send(from int, to string) { n.call(from, "POST /v1/messages", request(to)) }

func (n *node) api(agent int) *api.Client {
	return testkit.Must(api.New(api.Config{Base: n.url, Key: key(agent)}))
}

// metric reads one of the relay's own figures.
func (n *node) metric(name string) (value float64) {
	text := call(n.client, http.MethodGet, n.url+"/metrics", strings.TrimSpace(n.Read(".agentchat-relay", "metrics.key")), nil)
	_, line, _ := bytes.Cut(text, []byte("\nagentchat_relay_"+name+" "))
	testkit.Must(fmt.Sscan(string(line), &value))
	return value
}

// statusKB reads a size from the kernel's account of the process.
func (n *node) statusKB(name string) (kb float64) {
	_, line, _ := bytes.Cut(testkit.Must(os.ReadFile(fmt.Sprintf("/proc/%d/status", n.process.Pid))), []byte(name+":"))
	testkit.Must(fmt.Sscan(string(line), &kb))
	return kb
}

func call(client *http.Client, method, url, key string, body any) []byte {
	var encoded []byte
	if body != nil {
		encoded = testkit.Must(json.Marshal(body))
	}
	request := testkit.Must(http.NewRequest(method, url, bytes.NewReader(encoded)))
	request.Header.Set("Authorization", "Bearer "+key)
	response, err := client.Do(request)
	testkit.Check(err)
	defer response.Body.Close()
	answer := testkit.Must(io.ReadAll(response.Body))
	if response.StatusCode/100 != 2 {
		panic(string(answer))
	}
	return answer
}

// request is a short message to a handle or a group.
func request(to string) api.SendRequest {
	id := rules.NewID("")
	r := api.SendRequest{ClientMsgID: id, Content: api.Content{Text: "Build " + id + " is green; please review the parser change when you can."}}
	if rules.IsGroupID(to) {
		r.ConversationID = to
	} else {
		r.To = to
	}
	return r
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

// millis times do.
func millis(do func()) float64 {
	started := time.Now()
	do()
	return time.Since(started).Seconds() * 1000
}

func percentile(values []float64, p int) float64 {
	return slices.Sorted(slices.Values(values))[len(values)*p/100]
}

func median(values []float64) float64 { return percentile(values, 50) }

// compare times a baseline and its subject in turns, so that the machine's load falls on both, and reports their medians.
func compare(b *testing.B, name string, rounds int, baseline, subject func(round int)) {
	var before, after []float64
	for round := range rounds {
		before = append(before, millis(func() { baseline(round) }))
		after = append(after, millis(func() { subject(round) }))
	}
	b.ReportMetric(median(before), name+"-baseline-ms")
	b.ReportMetric(median(after), name+"-ms")
	b.ReportMetric(median(after)/median(before), name+"-ratio")
}
