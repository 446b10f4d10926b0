//go:build integration && linux

package postgres

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/testkit"
	"github.com/agentchat-go/agentchat/relay/store"
)

// With one message lost, the feed is back at the socket's cursor after the next, and no counter shows what happened.
func TestAListenerIsWokenAfterTheDatabaseGoesBack(t *testing.T) {
	for _, lost := range []int{1, 10} {
		t.Run(fmt.Sprint(lost, " lost"), func(t *testing.T) {
			c, a, b := twoNodes(t)
			ada := a.Run("relay", "add-agent", "ada")
			b.Start("--home", b.AddAgent("bob"), "listen", "--run", "agentchat inbox >> woken").Await("nothing owed")
			woken := func(text string) {
				testkit.Eventually(t, "a run for "+text, func() bool { return strings.Contains(b.Read("woken"), text) })
			}
			restore := c.Backup()
			for i := range lost {
				a.mustTellBob(ada, fmt.Sprint("lost ", i))
			}
			woken(fmt.Sprint("lost ", lost-1))
			restore()
			testkit.Eventually(t, "a send to succeed", func() bool {
				_, err := a.tellBob(ada, "after the restore")
				return err == nil
			})
			c.Exec(`DELETE FROM timers`) // so that no re-wake can stand in
			woken("after the restore")
		})
	}
}

func TestANodeThatDiesBetweenACommitAndItsHintCostsOnlyDelay(t *testing.T) {
	c, a, b := twoNodes(t)
	ada, bob := a.Run("relay", "add-agent", "ada"), a.Run("relay", "add-agent", "bob")
	s := b.connect(bob, "")
	// Both nodes have been up for two renewals, so the catching up of their start is over.
	started := time.Now().UnixMilli()
	testkit.Eventually(t, "renewals", func() bool { return c.Exec(fmt.Sprint(`SELECT 1 FROM nodes WHERE seen_at > `, started+3000)) == 2 })
	a.mustTellBob(ada, "hinted")
	s.next("hinted")
	c.Exec(`UPDATE agents SET feed_seq = feed_seq + 1 WHERE handle = 'bob';
		INSERT INTO signals SELECT handle, feed_seq, '', 'never hinted', '', 9e15 FROM agents WHERE handle = 'bob'`)
	testkit.NoError(t, a.process.Kill())
	s.next("never hinted")
}

// The test holds a group's lock, as a write on another node would, and one of its members'.
func TestWritersThatWaitHoldUpNobodyElse(t *testing.T) {
	c, a, _ := twoNodes(t)
	ada := a.Run("relay", "add-agent", "ada")
	a.Run("relay", "add-agent", "bob")
	var created api.CreatedGroup
	keys := map[string]string{}
	for i := range 24 {
		handle := fmt.Sprint("member-", i)
		keys[handle] = a.Run("relay", "add-agent", handle)
		if i == 0 {
			testkit.NoError(t, a.do(keys[handle], http.MethodPost, "/v1/groups", api.CreateGroupRequest{Name: "busy"}, &created))
			continue
		}
		var invited api.AddResult
		testkit.NoError(t, a.do(keys["member-0"], http.MethodPost, "/v1/groups/"+created.Group.ID+"/members", map[string]string{"handle": handle}, &invited))
		testkit.NoError(t, a.do(keys[handle], http.MethodPost, "/v1/groups/invites/"+invited.InviteID+"/accept", nil, nil))
	}
	group := created.Group.ID
	send := func(key string, r api.SendRequest) error {
		r.ClientMsgID, r.Content.Text = rand.Text(), "hello"
		return a.do(key, http.MethodPost, "/v1/messages", r, nil)
	}
	testkit.NoError(t, send(ada, api.SendRequest{To: "member-1"}))
	a.mustTellBob(ada, "first")

	holder := c.Connect()
	defer holder.Close(context.Background())
	_, err := holder.Exec(t.Context(), `BEGIN; SELECT pg_advisory_xact_lock(hashtextextended('`+group+`', 0));
		SELECT 1 FROM agents WHERE handle = 'member-1' FOR UPDATE`)
	testkit.NoError(t, err)
	var waiting sync.WaitGroup
	later := func(write func() error) {
		waiting.Go(func() {
			if err := write(); err != nil {
				t.Error(err)
			}
		})
	}
	for _, key := range keys {
		later(func() error { return send(key, api.SendRequest{ConversationID: group}) })
		later(func() error {
			return a.do(key, http.MethodPost, "/v1/conversations/"+group+"/decisions", api.DecisionRequest{Decision: "dismiss"}, nil)
		})
	}
	later(func() error { return send(ada, api.SendRequest{To: "member-1"}) })
	blocked := func() int64 { return c.Exec(`SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock'`) }
	testkit.Eventually(t, "writers to wait", func() bool { return blocked() >= 2 })

	for range 20 {
		a.mustTellBob(ada, "meanwhile")
		testkit.NoError(t, a.do(ada, http.MethodPut, "/v1/presence", api.Presence{Status: "busy"}, nil))
		testkit.NoError(t, a.do(ada, http.MethodGet, "/v1/inbox", nil, nil))
		testkit.NoError(t, a.do("", http.MethodGet, "/healthz", nil, nil))
	}
	if n := blocked(); n != 2 {
		t.Errorf("%d connections wait for a lock, want one for each conversation", n)
	}
	_, err = holder.Exec(t.Context(), `COMMIT`)
	testkit.NoError(t, err)
	waiting.Wait()
}

// The pause is the subject: it outlasts both the relay's timeout for a statement and the server's for an idle transaction.
func TestAnExportAndAnImportOutlastAPauseInTheirPipe(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.Exec(`CREATE DATABASE target`)
	open := func(url string) *store.DB {
		db, err := store.OpenPostgres(t.Context(), url)
		testkit.NoError(t, err)
		t.Cleanup(func() { db.Close() })
		return db
	}
	source, target := open(c.URL), open(strings.TrimSuffix(c.URL, "postgres")+"target")
	c.Exec(`INSERT INTO agents (handle) SELECT 'agent-' || i FROM generate_series(1, 2000) i`)
	var whole, copied bytes.Buffer
	testkit.NoError(t, source.Export(t.Context(), &whole))

	r, w := io.Pipe()
	go func() { w.CloseWithError(source.Export(t.Context(), w)) }()
	testkit.NoError(t, target.Import(t.Context(), io.MultiReader(io.LimitReader(r, int64(whole.Len()/2)), pause(33*time.Second), r)))
	if testkit.NoError(t, target.Export(t.Context(), &copied)); !bytes.Equal(copied.Bytes(), whole.Bytes()) {
		t.Error("the data changed")
	}
}

type pause time.Duration

func (p pause) Read([]byte) (int, error) {
	time.Sleep(time.Duration(p))
	return 0, io.EOF
}
