package store

import (
	"context"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// One write indexes so many messages or bytes, which is how long sends can wait behind it.
const (
	indexBatch = 100
	indexBytes = 64 << 10
)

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
		return letterPage(tx, selectLetter+`AND to_tsvector('simple', regexp_replace(regexp_replace(g.text, '[[:punct:]]', ' ', 'g'), '`+unspaced+`', ' \& ', 'g'))
			@@ websearch_to_tsquery('simple', regexp_replace($2, '(?!")[[:punct:]]', ' ', 'g'))`+page, agent, phrases, conversationID, limit, offset)
	}
	return letterPage(tx,
		`SELECT `+letterColumns+` FROM search_index CROSS JOIN messages g ON g.id = search_index.message_id`+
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
	for indexed := 1; err == nil && queued > 0 && indexed > 0; queued -= int64(indexed) {
		err = db.Write(ctx, func(tx *Tx) error {
			indexed = tx.indexSome()
			return nil
		})
	}
	return err
}

// queuedText is a message that waits to be indexed. Its text is empty if it has been pruned.
type queuedText struct {
	place    int64
	id, text string
}

func (q *queuedText) fields() []any { return []any{&q.place, &q.id, &q.text} }

func (tx *Tx) indexSome() int {
	queue := upTo(tx, indexBytes, func(q *queuedText) int { return len(q.text) },
		`SELECT q.rowid, q.message_id, coalesce(g.text, '') FROM search_queue q LEFT JOIN messages g ON g.id = q.message_id
		ORDER BY q.rowid LIMIT $1`, indexBatch)
	for _, q := range queue {
		if q.text != "" {
			tx.exec(`INSERT INTO search_index (text, message_id) VALUES ($1, $2)`, spaceOut(q.text), q.id)
		}
	}
	if len(queue) > 0 {
		tx.exec(`DELETE FROM search_queue WHERE rowid <= $1`, queue[len(queue)-1].place)
	}
	return len(queue)
}

// UnindexPruned takes the words of pruned messages out of the index.
func (db *DB) UnindexPruned(ctx context.Context) error {
	if db.shared {
		return nil
	}
	var stale []int64
	err := db.Read(ctx, func(tx *Tx) error {
		stale = column[int64](tx,
			`SELECT rowid FROM search_index WHERE NOT EXISTS (SELECT 1 FROM messages g WHERE g.id = message_id)`)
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
