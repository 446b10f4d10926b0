package store

import (
	"database/sql"
	"path/filepath"
	"strings"
	"testing"
)

// planner records how SQLite would run each statement.
type planner struct {
	session
	steps *[]string
}

func (p planner) explain(query string, args []any) {
	(&Tx{session: p.session}).each(func(rows *sql.Rows) error {
		var step string
		err := rows.Scan(new(int), new(int), new(int), &step)
		*p.steps = append(*p.steps, step)
		return err
	}, "EXPLAIN QUERY PLAN "+query, args...)
}

func (p planner) exec(query string, args ...any) (sql.Result, error) {
	p.explain(query, args)
	return p.session.exec(query, args...)
}

func (p planner) query(query string, args ...any) (*sql.Rows, error) {
	p.explain(query, args)
	return p.session.query(query, args...)
}

// What runs for every message or connection must not slow down as history grows.
func TestEverydayQueriesSeek(t *testing.T) {
	db, err := OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "relay.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	seat := Seat{Unread: 1, Conversation: Conversation{LastMessageAt: 1}}
	const bySeq = "(agent=? AND conversation_id=? AND seq"
	for name, c := range map[string]struct {
		run  func(*Tx)
		uses string
	}{
		"backlog":    {func(tx *Tx) { tx.Undelivered("a", 0, 9, 9) }, "envelopes_undelivered"},
		"sync ack":   {func(tx *Tx) { tx.MarkDelivered("a", 9, 9) }, "envelopes_undelivered"},
		"ack":        {func(tx *Tx) { tx.MarkMessageDelivered("a", "m", 9) }, bySeq + "=?"},
		"live":       {func(tx *Tx) { tx.Pushed("a", 0, 9) }, "feed_seq>? AND feed_seq<?"},
		"verdict":    {func(tx *Tx) { tx.MarkRead(seat, 0, 9, 9) }, bySeq + ">?"},
		"receipt":    {func(tx *Tx) { tx.NewestUnreadID(seat, 0, 9) }, bySeq + ">?"},
		"audible":    {func(tx *Tx) { tx.NewestAudible(seat, 0, 9) }, bySeq + ">?"},
		"history":    {func(tx *Tx) { tx.LettersBefore(seat, 9, 9) }, "conversation_id=? AND seq>? AND seq<?"},
		"catch up":   {func(tx *Tx) { tx.LettersAfter(seat, 9, 9) }, "conversation_id=? AND seq>?"},
		"pace":       {func(tx *Tx) { tx.CountSince(seat.Conversation, 0, 9) }, "conversation_id=? AND seq>?"},
		"tray":       {func(tx *Tx) { tx.UnreadSeats("a") }, "members_by_agent"},
		"overlap":    {func(tx *Tx) { tx.LocksMarked("m", "c") }, "(mark=?)"},
		"holder":     {func(tx *Tx) { tx.SessionLocks("a", "held", "s") }, "locks_by_holder"},
		"own edits":  {func(tx *Tx) { tx.BriefLocks("a", "s") }, "locks_of_edits"},
		"edits":      {func(tx *Tx) { tx.Edits("m", 9) }, "(mark=?)"},
		"expiry":     {func(tx *Tx) { tx.NextDue("p") }, "locks_by_due"},
		"readiness":  {func(tx *Tx) { tx.WaitingOn("p", 1) }, "(project=? AND number=?)"},
		"dependents": {func(tx *Tx) { tx.NeededBy("p", 1) }, "(project=? AND dependency=?)"},
		"linked":     {func(tx *Tx) { tx.UnfinishedDependents("p", 1) }, "(project=? AND dependency=?)"},
		"log":        {func(tx *Tx) { tx.EventsAfter("p", "", "", 1, 9) }, "(project=? AND seq>?)"},
		"runs":       {func(tx *Tx) { tx.Runs(RunFilter{Before: 9}, 9) }, "runs_by_time"},
		"own runs":   {func(tx *Tx) { tx.Runs(RunFilter{Agent: "a", Before: 9}, 9) }, "runs_by_agent"},
		"kept runs":  {func(tx *Tx) { tx.KeepRuns("a", 9) }, "runs_by_agent"},
		"last run":   {func(tx *Tx) { tx.LastRun("a") }, "runs_by_agent"},
		"kept wakes": {func(tx *Tx) { tx.KeepEmptyWakes("a", 9) }, "runs_by_agent"},
		"day's runs": {func(tx *Tx) { tx.RunTotals("", 9) }, "COVERING INDEX runs_by_time"},
		"activity":   {func(tx *Tx) { tx.EventsBefore("p", 9, 9, 9) }, "project_events_by_time"},
		"recipients": {func(tx *Tx) { tx.Recipients("c", "a", 9) }, "(conversation_id=?"},
	} {
		var steps []string
		if err := db.Write(t.Context(), func(tx *Tx) error {
			tx.session = planner{tx.session, &steps}
			c.run(tx)
			return nil
		}); err != nil {
			t.Fatal(err)
		}
		plan := strings.Join(steps, "\n")
		if !strings.Contains(plan, c.uses) || strings.Contains(plan, "SCAN") || strings.Contains(plan, "TEMP B-TREE") {
			t.Errorf("%s should seek by %s:\n%s", name, c.uses, plan)
		}
	}
}
