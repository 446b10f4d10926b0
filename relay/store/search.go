package store

import (
	"context"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// indexBatch is how many messages one write indexes, and so how long sends can
// wait behind it.
const indexBatch = 500

// unspaced is the scripts that put no space between words, or in Korean's case before
// a particle: Thai, Lao, Myanmar, Khmer, kana, Han and Hangul. Each of their characters
// is indexed as a word, and a query's run of them is a phrase. PostgreSQL's index repeats it.
const unspaced = `[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3]`

var unspacedCharacter = sync.OnceValue(func() *regexp.Regexp {
	class, _ := strconv.Unquote(`"` + unspaced + `"`) // Go's patterns have no \u
	return regexp.MustCompile(class)
})

func spaceOut(text string) string { return unspacedCharacter().ReplaceAllString(text, " $0 ") }

// Search lists the messages that agent may see and that hold all the words,
// newest first. The words are letters and digits only. An empty conversationID
// means any. Call IndexMessages first.
func (tx *Tx) Search(agent string, words []string, conversationID string, limit, offset int) []Letter {
	const page = ` AND ($3 = '' OR g.conversation_id = $3) ORDER BY g.created_at DESC, g.seq DESC, g.id LIMIT $4 OFFSET $5`
	phrases := spaceOut(`"` + strings.Join(words, `" "`) + `"`)
	if tx.postgres {
		// Some locales count combining marks as punctuation, so the query loses what the text did.
		return all[Letter](tx, selectLetter+`AND to_tsvector('simple', regexp_replace(regexp_replace(g.text, '[[:punct:]]', ' ', 'g'), '`+unspaced+`', ' \& ', 'g'))
			@@ websearch_to_tsquery('simple', regexp_replace($2, '(?!")[[:punct:]]', ' ', 'g'))`+page, agent, phrases, conversationID, limit, offset)
	}
	return all[Letter](tx, `SELECT `+letterColumns+` FROM search_index CROSS JOIN messages g ON g.id = search_index.message_id`+
		visibleLetters+`AND search_index MATCH $2`+page, agent, phrases, conversationID, limit, offset)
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
			for _, m := range all[Message](tx, `SELECT `+messageColumns+` FROM search_queue q JOIN messages g ON g.id = q.message_id WHERE q.rowid <= $1`, through) {
				tx.exec(`INSERT INTO search_index (text, message_id) VALUES ($1, $2)`, spaceOut(m.Text), m.ID)
			}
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
