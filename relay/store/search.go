package store

import (
	"context"
	"strings"
)

// indexBatch is how many messages one write indexes, and so how long sends can
// wait behind it.
const indexBatch = 500

// Search lists the messages that agent may see and that hold all the words,
// newest first. The words are letters and digits only. An empty conversationID
// means any. Call IndexMessages first.
func (tx *Tx) Search(agent string, words []string, conversationID string, limit, offset int) []Letter {
	const page = ` AND ($3 = '' OR g.conversation_id = $3) ORDER BY g.created_at DESC, g.seq DESC, g.id LIMIT $4 OFFSET $5`
	if tx.postgres {
		return all[Letter](tx, selectLetter+`AND to_tsvector('simple', regexp_replace(g.text, '[[:punct:]]', ' ', 'g'))
			@@ plainto_tsquery('simple', $2)`+page, agent, strings.Join(words, " "), conversationID, limit, offset)
	}
	return all[Letter](tx, `SELECT `+letterColumns+` FROM search_index CROSS JOIN messages g ON g.id = search_index.message_id`+
		visibleLetters+`AND search_index MATCH $2`+page, agent, `"`+strings.Join(words, `" "`)+`"`, conversationID, limit, offset)
}

// IndexMessages makes every message sent so far searchable. PostgreSQL does that itself.
func (db *DB) IndexMessages(ctx context.Context) error {
	if db.shared {
		return nil
	}
	var queued int64
	err := db.Read(ctx, func(tx *Tx) error {
		queued = value[int64](tx, `SELECT count(*) FROM search_queue`)
		return nil
	})
	for ; err == nil && queued > 0; queued -= indexBatch {
		err = db.Write(ctx, func(tx *Tx) error {
			through := value[int64](tx, `SELECT coalesce(min(rowid), 0) + $1 FROM search_queue`, indexBatch-1)
			tx.exec(`INSERT INTO search_index (text, message_id) SELECT g.text, g.id
				FROM search_queue q JOIN messages g ON g.id = q.message_id WHERE q.rowid <= $1`, through)
			tx.exec(`DELETE FROM search_queue WHERE rowid <= $1`, through)
			return nil
		})
	}
	return err
}

// UnindexPruned takes the words of pruned messages out of the index.
func (db *DB) UnindexPruned(ctx context.Context) error {
	if db.shared {
		return nil
	}
	var stale []int64
	err := db.Read(ctx, func(tx *Tx) error {
		stale = column[int64](tx, `SELECT rowid FROM search_index WHERE NOT EXISTS (SELECT 1 FROM messages g WHERE g.id = message_id)`)
		return nil
	})
	for err == nil && len(stale) > 0 {
		batch := stale[:min(len(stale), indexBatch)]
		stale = stale[len(batch):]
		err = db.Write(ctx, func(tx *Tx) error {
			for _, rowid := range batch {
				tx.exec(`DELETE FROM search_index WHERE rowid = $1`, rowid)
			}
			return nil
		})
	}
	return err
}
