package store

// Each of these deletes up to limit rows from before a time, and returns how many.

// PruneSignals deletes old signals.
func (tx *Tx) PruneSignals(before Millis, limit int) int64 {
	return tx.prune("signals", "agent, feed_seq", "created_at", before, limit)
}

// PruneReplays deletes old answers.
func (tx *Tx) PruneReplays(before Millis, limit int) int64 {
	return tx.prune("replays", "agent, request_key", "created_at", before, limit)
}

// PruneEdits forgets old edits.
func (tx *Tx) PruneEdits(before Millis, limit int) int64 {
	return tx.prune("edits", "mark, agent, session", "edited_at", before, limit)
}

// PruneRuns deletes old runs.
func (tx *Tx) PruneRuns(before Millis, limit int) int64 {
	return tx.prune("runs", "agent, id", "started_at", before, limit)
}

// PruneNotes deletes old notes.
func (tx *Tx) PruneNotes(before Millis, limit int) int64 {
	return tx.prune("notes", "agent, conversation_id, topic, origin", "created_at", before, limit)
}

// prune checks the time twice, since on PostgreSQL a row may be renewed between being chosen and being deleted.
func (tx *Tx) prune(table, key, time string, before Millis, limit int) int64 {
	return tx.change(`DELETE FROM `+table+` WHERE `+time+` + 0 < $1
		AND (`+key+`) IN (SELECT `+key+` FROM `+table+` WHERE `+time+` < $1 ORDER BY `+time+` LIMIT $2)`, before, limit)
}
