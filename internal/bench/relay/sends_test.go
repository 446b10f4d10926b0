//go:build bench && linux

package relay

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/agentchat-go/agentchat/internal/testkit"
	"github.com/agentchat-go/agentchat/relay/testdb"
)

const bareVariable = "AGENTCHAT_BENCH_BARE_DB"

// serveBare is the least that a durable send can be: one synced INSERT a request, on the relay's driver,
// and on PostgreSQL with as many connections as the relay has.
func serveBare(database string) error {
	const create, insert = `CREATE TABLE messages (body TEXT)`, `INSERT INTO messages VALUES ($1)`
	var save func(body string)
	if strings.HasPrefix(database, "postgres:") {
		pool := testkit.Must(pgxpool.New(context.Background(), database+"?pool_max_conns=16"))
		testkit.Must(pool.Exec(context.Background(), create))
		save = func(body string) { testkit.Must(pool.Exec(context.Background(), insert, body)) }
	} else {
		db := testkit.Must(sql.Open("sqlite", "file:"+database+"?_journal_mode=WAL&_synchronous=FULL"))
		db.SetMaxOpenConns(1)
		testkit.Must(db.Exec(create))
		statement := testkit.Must(db.Prepare(insert))
		save = func(body string) { testkit.Must(statement.Exec(body)) }
	}
	listener := testkit.Must(net.Listen("tcp", "127.0.0.1:0"))
	fmt.Printf("http://%s\n", listener.Addr())
	return http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		save(string(testkit.Must(io.ReadAll(r.Body))))
		w.WriteHeader(http.StatusCreated)
	}))
}

// BenchmarkDurableSends has 64 agents each write to the next, in turns with the bare handler.
func BenchmarkDurableSends(b *testing.B) {
	const senders, rounds, perRound = 64, 7, 3000
	onBoth(b, func(b *testing.B, cluster *testdb.Cluster) {
		n := startNode(b, cluster, senders)
		database := filepath.Join(b.TempDir(), "bare.db")
		if cluster != nil {
			_, database = newDatabase(cluster)
		}
		bare := exec.Command(os.Args[0])
		bare.Env = []string{bareVariable + "=" + database}
		bareURL := testkit.Start(b, bare).Await(`^(http\S+)\n`)[1]
		rate := func(base string) float64 {
			return 1000 * perRound / millis(func() {
				inParallel(senders, perRound, func(sender, _ int) {
					call(n.client, http.MethodPost, base+"/v1/messages", key(sender), request(handle((sender+1)%senders)))
				})
			})
		}
		var ours, theirs, ratios []float64
		for i := range rounds {
			ours, theirs = append(ours, rate(n.url)), append(theirs, rate(bareURL))
			ratios = append(ratios, ours[i]/theirs[i])
		}
		b.ReportMetric(median(ours), "sends/s")
		b.ReportMetric(median(theirs), "bare-inserts/s")
		b.ReportMetric(median(ratios), "of-bare")
	})
}

// BenchmarkFanOut sends to a group of 250 others, in turns with one of 25.
func BenchmarkFanOut(b *testing.B) {
	onBoth(b, func(b *testing.B, cluster *testdb.Cluster) {
		n := startNode(b, cluster, 277, group("grp_small", 0, 26), group("grp_large", 26, 251))
		compare(b, "send", 200, func(int) { n.send(0, "grp_small") }, func(int) { n.send(26, "grp_large") })
	})
}
