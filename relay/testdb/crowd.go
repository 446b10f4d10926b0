package testdb

import (
	"fmt"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/relay/store"
)

// Crowd writes a SQLite database with what FillCrowd adds.
func Crowd(t testing.TB, path string, now time.Time) {
	t.Helper()
	db, err := store.OpenSQLite(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if err := db.Write(t.Context(), func(tx *store.Tx) error {
		FillCrowd(tx, now)
		return nil
	}); err != nil {
		t.Fatal(err)
	}
}

// FillCrowd adds 500 agents and, in the 23 hours before now, 100,000 events: half of them runs, half a project's.
func FillCrowd(tx *store.Tx, now time.Time) {
	const agents, each = 500, 50_000
	handle := func(i int) string { return fmt.Sprintf("agent-%03d", i%agents) }
	for i := range agents {
		tx.AddAgent(store.Agent{Handle: handle(i), KeyHash: handle(i)})
	}
	tx.AddConversation(store.Conversation{ID: "grp_crowd", Type: "group", Name: "crowd"})
	tx.SaveProject(store.Project{ID: "grp_crowd", Name: "crowd", EventSeq: each})
	for i := range each {
		at := now.Add(-23 * time.Hour / each * time.Duration(each-i)).UnixMilli()
		run := store.Run{
			Agent: handle(i), ID: fmt.Sprint("run-", i), State: "ok", Reason: "messages", StartedAt: at, Duration: 40_000,
			Cost: 20_000,
		}
		if i%37 == 0 {
			run.State = "timed_out"
		}
		tx.SaveRun(run)
		tx.AddEvent("grp_crowd", store.Event{
			Seq: int64(i + 1), CreatedAt: at, Actor: handle(i), Kind: "edit.made", Detail: `{"paths":["main.go"]}`,
		})
	}
}
