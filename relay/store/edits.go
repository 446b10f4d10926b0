package store

// Edit is a holder's latest edit of one file.
type Edit struct {
	Mark     string
	Agent    string
	Session  string
	Base     string // the commit that was checked out
	EditedAt Millis
}

func (e *Edit) fields() []any { return []any{&e.Mark, &e.Agent, &e.Session, &e.Base, &e.EditedAt} }

// Edits lists the edits of some files since a time.
func (tx *Tx) Edits(marks []string, since Millis) []Edit {
	return allGiven[Edit](tx, givenTexts("file", marks), `SELECT mark, agent, session, base, edited_at FROM edits
		WHERE mark IN (SELECT file FROM given) AND edited_at + 0 > $1`, since)
}

// SaveEdits makes e the holder's last edit of each of some files.
func (tx *Tx) SaveEdits(marks []string, e Edit) {
	tx.execGiven(givenTexts("file", marks), `INSERT INTO edits (mark, agent, session, base, edited_at)
		SELECT DISTINCT file, $1, $2, $3, CAST($4 AS BIGINT) FROM given WHERE TRUE
		ON CONFLICT (mark, agent, session) DO UPDATE SET base = excluded.base, edited_at = excluded.edited_at`,
		e.Agent, e.Session, e.Base, e.EditedAt)
}

// DeleteEdits forgets the edits of some files.
func (tx *Tx) DeleteEdits(marks []string) {
	tx.execGiven(givenTexts("file", marks), `DELETE FROM edits WHERE mark IN (SELECT file FROM given)`)
}

// OpenSessions lists those of an agent's sessions that still say what they are doing.
func (tx *Tx) OpenSessions(agent string, now Millis) []string {
	return column[string](tx, `SELECT session FROM activities WHERE agent = $1 AND ends_at > $2 AND session <> $3`,
		agent, now, cutOff)
}
