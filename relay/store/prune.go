package store

import "strings"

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

// PruneRuns deletes old runs, and keeps their sums.
func (tx *Tx) PruneRuns(before Millis, limit int) int64 {
	return tx.retireRuns(`(agent, id) IN (SELECT agent, id FROM runs WHERE started_at < $1 ORDER BY started_at LIMIT $2)`,
		before, limit)
}

// PruneNotes deletes old notes.
func (tx *Tx) PruneNotes(before Millis, limit int) int64 {
	return tx.prune("notes", "agent, conversation_id, topic, origin", "created_at", before, limit)
}

// PruneChains deletes old chains, but for those that are held.
func (tx *Tx) PruneChains(before Millis, limit int) int64 {
	return tx.prune("chains", "id", "held = 0 AND used_at", before, limit)
}

// PruneChainRuns deletes the old runs of chains that are not held.
func (tx *Tx) PruneChainRuns(before Millis, limit int) int64 {
	const old = "NOT EXISTS (SELECT 1 FROM chains c WHERE c.id = chain AND c.held = 1) AND created_at"
	return tx.prune("chain_runs", "agent, run, chain", old, before, limit)
}

// PruneChainMessages forgets which chains old messages were in, unless they are held.
func (tx *Tx) PruneChainMessages(before Millis, limit int) int64 {
	return tx.prune("chain_messages", "conversation_id, seq", "held = 0 AND created_at", before, limit)
}

// prune takes the column of a row's time, which other conditions may come before. It checks them twice,
// since on PostgreSQL a row may be renewed between being chosen and being deleted.
func (tx *Tx) prune(table, key, time string, before Millis, limit int) int64 {
	column := time[strings.LastIndexByte(time, ' ')+1:]
	return tx.change(`DELETE FROM `+table+` WHERE `+time+` + 0 < $1
		AND (`+key+`) IN (SELECT `+key+` FROM `+table+` WHERE `+time+` < $1 ORDER BY `+column+` LIMIT $2)`, before, limit)
}
