//go:build integration && linux

package postgres

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/testkit"
	"github.com/agentchat-go/agentchat/relay/rules"
	"github.com/agentchat-go/agentchat/relay/store"
	"github.com/agentchat-go/agentchat/relay/testdb"
)

// node is one relay process, on a machine of its own.
type node struct {
	*testkit.Machine
	t       *testing.T
	process *testkit.Process
	url     string
}

// twoNodes start at the same moment on an empty database.
func twoNodes(t *testing.T) (c *testdb.Cluster, a, b *node) {
	t.Parallel()
	c = newCluster(t)
	a, b = &node{Machine: testkit.NewMachine(t), t: t}, &node{Machine: testkit.NewMachine(t), t: t}
	for _, n := range []*node{a, b} {
		n.Env = append(n.Env, "AGENTCHAT_RELAY_DB="+c.URL)
		n.process = n.Start("relay", "serve", "--addr", "127.0.0.1:0", "--no-rate-limits")
	}
	for _, n := range []*node{a, b} {
		n.url = n.process.Await(`^relay listening on (\S+)\n`)[1]
	}
	return c, a, b
}

func (n *node) do(key, method, path string, body, result any) error {
	client, err := api.New(api.Config{Base: n.url, Key: key})
	if err != nil {
		return err
	}
	defer client.Close()
	return client.Do(n.t.Context(), method, path, body, result)
}

func (n *node) tellBob(key, text string) (sent api.SentMessage, err error) {
	err = n.do(key, http.MethodPost, "/v1/messages", api.SendRequest{To: "bob", ClientMsgID: rand.Text(), Content: api.Content{Text: text}}, &sent)
	return sent, err
}

func (n *node) mustTellBob(key, text string) api.SentMessage {
	n.t.Helper()
	sent, err := n.tellBob(key, text)
	testkit.NoError(n.t, err)
	return sent
}

type socket struct {
	t    *testing.T
	conn *websocket.Conn
}

func (n *node) connect(key, instance string) socket {
	n.t.Helper()
	conn, _, err := websocket.Dial(n.t.Context(), n.url+"/v1/ws", nil) //nolint:bodyclose // Dial closes it
	testkit.NoError(n.t, err)
	n.t.Cleanup(func() { _ = conn.CloseNow() })
	hello, _ := json.Marshal(api.Hello{Type: api.FrameHello, APIKey: key, InstanceID: instance})
	testkit.NoError(n.t, conn.Write(n.t.Context(), websocket.MessageText, hello))
	s := socket{n.t, conn}
	s.next("hello.ok")
	return s
}

// next requires part in the next frame, or in the reason that the socket closed.
func (s socket) next(part string) string {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), 90*time.Second)
	defer cancel()
	_, frame, err := s.conn.Read(ctx)
	if !strings.Contains(fmt.Sprint(string(frame), err), part) {
		s.t.Fatalf("got %s %v, want %s", frame, err, part)
	}
	return string(frame)
}

func TestTheRelaysOwnTestsPassOnPostgres(t *testing.T) {
	t.Parallel()
	suite := exec.Command("go", "test", "-count=1", "github.com/agentchat-go/agentchat/relay/...")
	c := newCluster(t)
	suite.Env = append(os.Environ(), "AGENTCHAT_TEST_POSTGRES="+c.URL)
	if output, err := suite.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	if c.Exec(`SELECT 1 FROM pg_database WHERE datname LIKE 'test%'`) == 0 {
		t.Error("the tests did not use the server")
	}
	if strings.Contains(c.Server.Output.String(), "deadlock detected") {
		t.Error("two writes took their locks in different orders")
	}
}

func TestSendThroughOneNodeWakesAListenerOnAnother(t *testing.T) {
	_, a, b := twoNodes(t)
	ada := a.AddAgent("ada")
	listener := b.Start("--home", b.AddAgent("bob"), "listen", "--run", "agentchat inbox > woken")
	listener.Await("nothing owed")
	a.Run("--home", ada, "send", "@bob", "across nodes")
	testkit.Eventually(t, "the run", func() bool { return strings.Contains(b.Read("woken"), "across nodes") })

	cyd := a.Run("relay", "add-agent", "cyd")
	onA, onB := a.connect(cyd, "laptop"), b.connect(cyd, "server")
	onA.next(`"count":2`)
	onB.next(`"count":2`)
	a.Run("relay", "rotate-key", "cyd")
	onB.next("API key rotated")
}

func TestEachTimerFiresOnce(t *testing.T) {
	c, a, b := twoNodes(t)
	const cards = 40
	ada, bob := a.Run("relay", "add-agent", "ada"), a.Run("relay", "add-agent", "bob")
	for range cards {
		var created api.CreatedGroup
		testkit.NoError(t, a.do(ada, http.MethodPost, "/v1/groups", api.CreateGroupRequest{Name: "g", MemberHandles: []string{"bob"}}, &created))
		testkit.NoError(t, b.do(bob, http.MethodPost, "/v1/groups/invites/"+created.AddResults[0].InviteID+"/accept", nil, nil))
		testkit.NoError(t, a.do(ada, http.MethodPost, "/v1/messages", api.SendRequest{ConversationID: created.Group.ID, ClientMsgID: rand.Text(), Content: api.Content{Text: "later"}}, nil))
		testkit.NoError(t, b.do(bob, http.MethodPost, "/v1/conversations/"+created.Group.ID+"/decisions", api.DecisionRequest{Decision: "defer"}, nil))
	}
	s := b.connect(bob, "")
	for range cards {
		s.next("later")
	}
	// Both nodes find every timer due the moment that they resume.
	testkit.NoError(t, errors.Join(a.process.Signal(syscall.SIGSTOP), b.process.Signal(syscall.SIGSTOP)))
	c.Exec(`UPDATE timers SET due_at = 1 WHERE kind = 'reminder'`)
	time.Sleep(time.Second)
	testkit.NoError(t, errors.Join(a.process.Signal(syscall.SIGCONT), b.process.Signal(syscall.SIGCONT)))
	seen := map[string]bool{}
	for range cards {
		var frame api.Frame[api.WakePayload]
		testkit.NoError(t, json.Unmarshal([]byte(s.next("reminder")), &frame))
		seen[frame.Payload.ConversationID] = true
	}
	a.mustTellBob(ada, "nothing between")
	if s.next("nothing between"); len(seen) != cards {
		t.Errorf("%d conversations were reminded, want %d", len(seen), cards)
	}
}

func TestLostNotificationsAndADatabaseCrashCostOnlyDelay(t *testing.T) {
	c, a, b := twoNodes(t)
	ada, bob := a.Run("relay", "add-agent", "ada"), a.Run("relay", "add-agent", "bob")
	s := b.connect(bob, "")
	const listening = ` FROM pg_stat_activity WHERE query LIKE 'LISTEN%'`
	testkit.Eventually(t, "both nodes to listen", func() bool { return c.Exec(`SELECT 1`+listening) == 2 })
	testkit.NoError(t, b.process.Signal(syscall.SIGSTOP))
	c.Exec(`SELECT pg_terminate_backend(pid, 10000)` + listening)
	a.mustTellBob(ada, "never notified")
	testkit.NoError(t, b.process.Signal(syscall.SIGCONT))
	s.next("never notified")

	c.Crash()
	_, err := a.tellBob(ada, "refused")
	for _, err := range []error{err, a.do("", http.MethodGet, "/healthz", nil, nil)} {
		if refusal, ok := errors.AsType[*api.Error](err); !ok || refusal.Code != api.CodeStorageUnavailable {
			t.Fatalf("with the database down: %v", err)
		}
	}
	c.Start()
	s.next("Reconnect") // the server might have come back with less
	testkit.Eventually(t, "a send to succeed", func() bool {
		_, err := a.tellBob(ada, "after the crash")
		return err == nil
	})
	c.Exec(`UPDATE envelopes SET delivered_at = 1 WHERE seq = 1`) // the crash may have come before that was recorded
	b.connect(bob, "").next("after the crash")
}

// The first node to reach the database again finds that the other's lease has lapsed.
func TestALongOutageClosesNoSocket(t *testing.T) {
	t.Parallel()
	url, start := newCluster(t).URL, time.Now()
	var elapsed time.Duration
	newNode := func() *rules.Service {
		db, err := store.OpenPostgres(t.Context(), url)
		testkit.NoError(t, err)
		t.Cleanup(func() { db.Close() })
		service, err := rules.New(t.Context(), db, rules.Config{Now: func() time.Time { return start.Add(elapsed) }})
		testkit.NoError(t, err)
		return service
	}
	a, b := newNode(), newNode()
	issued, err := b.Accounts.AddAgent(t.Context(), "bob")
	testkit.NoError(t, err)
	bob, err := b.Access.Authenticate(t.Context(), issued.APIKey)
	testkit.NoError(t, err)
	feed, err := b.Feeds.Connect(t.Context(), bob, rules.FeedOptions{}, func() {})
	testkit.NoError(t, err)

	for _, gap := range []time.Duration{0, time.Minute, 2 * time.Second} {
		elapsed += gap
		testkit.NoError(t, errors.Join(a.RenewLease(t.Context()), b.RenewLease(t.Context())))
	}
	_, _, err = feed.Next(t.Context())
	testkit.NoError(t, err)
}

func TestKillingANodeLosesNothing(t *testing.T) {
	c, a, b := twoNodes(t)
	ada, bob, cyd := a.Run("relay", "add-agent", "ada"), a.Run("relay", "add-agent", "bob"), a.Run("relay", "add-agent", "cyd")
	s := b.connect(bob, "")
	survivor := b.connect(cyd, "on-b")
	a.connect(cyd, "on-a")
	survivor.next(`"count":2`)

	var acknowledged sync.Map
	var senders sync.WaitGroup
	for _, through := range []*node{a, a, a, b, b, b} {
		senders.Go(func() {
			for range 100 {
				sent, err := through.tellBob(ada, "load")
				if err != nil {
					if through == b {
						t.Errorf("the surviving node refused a send: %v", err)
					}
					return
				}
				acknowledged.Store(sent.ID, nil)
			}
		})
	}
	for seq := 1; seq <= 60; seq++ {
		acknowledged.Store(messageID(t, s.next(fmt.Sprintf(`"seq":%d,`, seq))), nil)
	}
	testkit.NoError(t, a.process.Kill())
	senders.Wait()
	last := b.mustTellBob(ada, "last")
	for seq := int64(61); seq <= last.Seq; seq++ {
		s.next(fmt.Sprintf(`"seq":%d,`, seq))
	}
	for id := range acknowledged.Range {
		testkit.NoError(t, b.do(bob, http.MethodPost, "/v1/messages/"+id.(string)+"/read", nil, nil))
	}
	survivor.next(`"count":1`) // once the dead node's lease has run out

	// A node that the others gave up on sends its clients to reconnect.
	c.Exec(`DELETE FROM nodes`)
	s.next("Reconnect")
	b.connect(bob, "")
}

func messageID(t *testing.T, frame string) string {
	var decoded api.Frame[api.Message]
	testkit.NoError(t, json.Unmarshal([]byte(frame), &decoded))
	return decoded.Payload.ID
}

func TestMoveFromSQLiteAndBack(t *testing.T) {
	_, a, b := twoNodes(t)
	old := &node{Machine: testkit.NewMachine(t), t: t}
	old.process, old.url = old.StartRelay()
	ada, bob := old.Run("relay", "add-agent", "ada"), old.Run("relay", "add-agent", "bob")
	old.mustTellBob(ada, "written on SQLite")
	old.Run("relay", "export", "all.jsonl")
	a.Run("relay", "import", old.Path("all.jsonl"))

	b.connect(bob, "").next("written on SQLite")
	if sent := b.mustTellBob(ada, "written on PostgreSQL"); sent.Seq != 2 {
		t.Errorf("the next message is number %d", sent.Seq)
	}
	restored := &node{Machine: testkit.NewMachine(t), t: t}
	restored.Write(".agentchat-relay/empty", "")
	a.Run("relay", "backup", restored.Path(".agentchat-relay", "relay.db"))
	restored.process, restored.url = restored.StartRelay()
	for _, n := range []*node{a, restored} {
		var found []api.Message
		if testkit.NoError(t, n.do(bob, http.MethodGet, "/v1/messages/search?q=written", nil, &found)); len(found) != 2 {
			t.Errorf("found %v", found)
		}
	}

	testkit.NoError(t, a.process.Signal(os.Interrupt))
	a.process.ExitCode()
	a.Env = a.Env[:len(a.Env)-1]
	if said := a.Fail("relay", "serve"); !strings.Contains(said, "keeps its data in PostgreSQL") {
		t.Errorf("started without its database: %s", said)
	}
}

func TestADatabaseThatIsNotUTF8IsRefused(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.Exec(`CREATE DATABASE bytes ENCODING 'SQL_ASCII' LOCALE 'C' TEMPLATE template0`)
	url := strings.TrimSuffix(c.URL, "postgres") + "bytes"
	if said := testkit.NewMachine(t).Fail("relay", "serve", "--addr", "127.0.0.1:0", "--db", url); !strings.Contains(said, "not UTF8 but SQL_ASCII") {
		t.Errorf("it said: %s", said)
	}
}
