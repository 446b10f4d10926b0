package testdb

import (
	"fmt"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/relay/store"
)

// Crowd writes a SQLite database with 500 agents and, in the 23 hours before now, 100,000 events: half of them runs, half a project's.
func Crowd(t testing.TB, path string, now time.Time) {
	t.Helper()
	const agents, each = 500, 50_000
	db, err := store.OpenSQLite(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	handle := func(i int) string { return fmt.Sprintf("agent-%03d", i%agents) }
	if err := db.Write(t.Context(), func(tx *store.Tx) error {
		for i := range agents {
			tx.AddAgent(store.Agent{Handle: handle(i), KeyHash: handle(i)})
		}
		tx.AddConversation(store.Conversation{ID: "grp_crowd", Type: "group", Name: "crowd"})
		tx.SaveProject(store.Project{ID: "grp_crowd", Name: "crowd", EventSeq: each})
		for i := range each {
			at := now.Add(-23 * time.Hour / each * time.Duration(each-i)).UnixMilli()
			run := store.Run{Agent: handle(i), ID: fmt.Sprint("run-", i), State: "ok", Reason: "messages", StartedAt: at, Duration: 40_000, Cost: 20_000}
			if i%37 == 0 {
				run.State = "timed_out"
			}
			tx.SaveRun(run)
			tx.AddEvent("grp_crowd", store.Event{Seq: int64(i + 1), CreatedAt: at, Actor: handle(i), Kind: "edit.made", Detail: `{"paths":["main.go"]}`})
		}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
}
