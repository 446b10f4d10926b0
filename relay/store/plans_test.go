package store

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// planner records how SQLite would run each statement.
type planner struct {
	session
	steps *[]string
}

func (p planner) explain(query string, args []any) {
	(&Tx{session: p.session}).each(func(r row) error {
		var step string
		err := r.Scan(new(int), new(int), new(int), &step)
		*p.steps = append(*p.steps, step)
		return err
	}, "EXPLAIN QUERY PLAN "+query, args...)
}

func (p planner) exec(query string, args []any) error {
	p.explain(query, args)
	return p.session.exec(query, args)
}

func (p planner) change(query string, args []any) (int64, error) {
	p.explain(query, args)
	return p.session.change(query, args)
}

func (p planner) query(query string, args []any, scan func(row) error) error {
	p.explain(query, args)
	return p.session.query(query, args, scan)
}

// scansTable finds a step that reads a whole table, other than one made of a statement's own arguments.
func scansTable(step string) bool {
	name, scans := strings.CutPrefix(step, "SCAN ")
	name, _, _ = strings.Cut(name, " ")
	return scans && !slices.Contains([]string{"CONSTANT", "given", "jsonb_each", "senders", "shares"}, name) || strings.Contains(step, "AUTOMATIC")
}

// What runs for every message or connection must not slow down as history grows.
func TestEverydayQueriesSeek(t *testing.T) {
	db, err := OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "relay.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	membership := Membership{Unread: 1, Conversation: Conversation{LastMessageAt: 1}}
	long := Membership{Unread: 99, OldestUnreadSeq: 1, NewestUnreadSeq: 99, PreviewSeq: 99, MentionAt: 1, Importance: 4}
	two := []string{"a", "b"}
	drafts := []Message{{ID: "1", ConversationID: "a", ClientMsgID: "1"}, {ID: "2", ConversationID: "b", ClientMsgID: "2"}}
	to := []Envelope{{Agent: "relay"}}
	const bySeq = "(agent=? AND conversation_id=? AND seq"
	for name, c := range map[string]struct {
		run  func(*Tx)
		uses string
	}{
		"backlog":     {func(tx *Tx) { tx.Undelivered("a", 0, 9, 9) }, "envelopes_undelivered"},
		"sync ack":    {func(tx *Tx) { tx.MarkDelivered("a", 9, 9) }, "envelopes_undelivered"},
		"ack":         {func(tx *Tx) { tx.MarkMessagesDelivered(make([]Ack, 2), 9) }, bySeq + "=?"},
		"live":        {func(tx *Tx) { tx.FillPages([]*FeedPage{{Through: 9}, {Through: 9}}) }, "feed_seq>? AND feed_seq<?"},
		"pushed":      {func(tx *Tx) { tx.lettersAt(map[place]bool{{"a", 1}: true, {"b", 1}: true}) }, "(conversation_id=? AND seq=?)"},
		"settle":      {func(tx *Tx) { tx.Settle("c", "a", 1, 9) }, bySeq + ">?"},
		"unsettled":   {func(tx *Tx) { tx.Unsettled("c") }, "(kind=? AND agent=? AND subject=?)"},
		"forget":      {func(tx *Tx) { tx.ForgetEnvelopes("a", 9) }, "(agent=? AND feed_seq<?)"},
		"verdict":     {func(tx *Tx) { tx.MarkRead(membership, 0, 9, 9) }, bySeq + ">?"},
		"summary":     {func(tx *Tx) { tx.summaryWithout(long, 1, 1) }, "messages_above_normal"},
		"mention":     {func(tx *Tx) { tx.summaryWithout(long, 5, 5) }, "envelopes_mentioning"},
		"muted":       {func(tx *Tx) { tx.NewestAudible(long, 0, 9) }, "messages_by_sender (conversation_id=? AND sender=? AND <expr>>?"},
		"routes":      {func(tx *Tx) { tx.LockDirectRoutes(drafts, 9) }, "(sender=? AND client_msg_id=?)"},
		"deliver":     {func(tx *Tx) { tx.Deliver(Delivery{Message: drafts[0], To: to}, Delivery{Message: drafts[1], To: to}) }, "(conversation_id=?)"},
		"ladder":      {func(tx *Tx) { tx.EnsureTimer(Timer{}, two...) }, "(kind=? AND agent=? AND subject=?)"},
		"keys":        {func(tx *Tx) { tx.KeyHolders(two) }, "agents_by_key"},
		"next page":   {func(tx *Tx) { tx.UnreadMembershipsAfter("a", "c", 9) }, "(agent=? AND conversation_id>?)"},
		"closing":     {func(tx *Tx) { tx.DeleteLoneSockets(make([]Socket, 2), 9) }, "contacts_by_contact"},
		"dead node":   {func(tx *Tx) { tx.SocketsOn("n", 9) }, "sockets_by_node"},
		"tidy":        {func(tx *Tx) { tx.PruneSignals(9, 9) }, "signals_by_time"},
		"receipt":     {func(tx *Tx) { tx.NewestUnreadID(membership, 0, 9) }, bySeq + ">?"},
		"audible":     {func(tx *Tx) { tx.NewestAudible(membership, 0, 9) }, bySeq + ">?"},
		"history":     {func(tx *Tx) { tx.LettersBefore(membership, 9, 9) }, "conversation_id=? AND seq>? AND seq<?"},
		"catch up":    {func(tx *Tx) { tx.LettersAfter(membership, 9, 9) }, "conversation_id=? AND seq>?"},
		"pace":        {func(tx *Tx) { tx.CountSince(membership.Conversation, 0, 9) }, "conversation_id=? AND seq>?"},
		"tray":        {func(tx *Tx) { tx.UnreadMemberships("a") }, "members_by_agent"},
		"overlap":     {func(tx *Tx) { tx.LocksMarked(two, "c") }, "(mark=?)"},
		"holder":      {func(tx *Tx) { tx.SessionLocks("a", "held", "s") }, "locks_by_holder"},
		"own edits":   {func(tx *Tx) { tx.BriefLocks("a", "s") }, "locks_of_edits"},
		"edits":       {func(tx *Tx) { tx.Edits(two, 9) }, "(mark=?)"},
		"expiry":      {func(tx *Tx) { tx.NextDue("p") }, "locks_by_due"},
		"readiness":   {func(tx *Tx) { tx.WaitingOn("p", 1) }, "(project=? AND number=?)"},
		"dependents":  {func(tx *Tx) { tx.NeededBy("p", 1) }, "(project=? AND dependency=?)"},
		"linked":      {func(tx *Tx) { tx.UnfinishedDependents("p", 1) }, "(project=? AND dependency=?)"},
		"log":         {func(tx *Tx) { tx.EventsAfter("p", "", "", 1, 9) }, "(project=? AND seq>?)"},
		"runs":        {func(tx *Tx) { tx.Runs(RunFilter{Before: 9}, 9, 9) }, "runs_by_time"},
		"own runs":    {func(tx *Tx) { tx.Runs(RunFilter{Whose: Only("a"), Before: 9}, 9, 9) }, "runs_by_agent"},
		"kept runs":   {func(tx *Tx) { tx.KeepRuns("a", 9) }, "runs_by_agent"},
		"last run":    {func(tx *Tx) { tx.LastRuns(Only("a")) }, "runs_by_agent"},
		"kept wakes":  {func(tx *Tx) { tx.KeepEmptyWakes("a", 9) }, "runs_by_agent"},
		"day's runs":  {func(tx *Tx) { tx.RunTotals(Whose{}, 9) }, "COVERING INDEX runs_by_time"},
		"activity":    {func(tx *Tx) { tx.EventsBefore("p", Whose{}, 9, 9, 9) }, "project_events_by_time"},
		"decisions":   {func(tx *Tx) { tx.Decisions("p", Whose{}, 9) }, "approvals_by_decision"},
		"recipients":  {func(tx *Tx) { tx.Recipients("c", "a", 9) }, "(conversation_id=?"},
		"lease":       {func(tx *Tx) { tx.Lease("a") }, "(agent=?)"},
		"chain of":    {func(tx *Tx) { tx.ChainOfMessage("a", "m") }, "(conversation_id=? AND seq=?)"},
		"chain runs":  {func(tx *Tx) { tx.WokenRuns("a", 9) }, "chain_runs_by_agent"},
		"release":     {func(tx *Tx) { tx.SetTimersForHeld(Timer{}, "c") }, "chain_messages_held"},
		"tidy chains": {func(tx *Tx) { tx.PruneChainMessages(9, 9) }, "chain_messages_by_time"},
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
		if !strings.Contains(plan, c.uses) || slices.ContainsFunc(steps, scansTable) || strings.Contains(plan, "TEMP B-TREE") {
			t.Errorf("%s should seek by %s:\n%s", name, c.uses, plan)
		}
	}
}
