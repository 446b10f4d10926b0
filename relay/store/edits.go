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

// Edits lists the edits of a file since a time.
func (tx *Tx) Edits(mark string, since Millis) []Edit {
	return all[Edit](tx, `SELECT mark, agent, session, base, edited_at FROM edits WHERE mark = $1 AND edited_at > $2`, mark, since)
}

// SaveEdit replaces the holder's last edit of the file.
func (tx *Tx) SaveEdit(e Edit) {
	tx.exec(`INSERT INTO edits (mark, agent, session, base, edited_at) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (mark, agent, session) DO UPDATE SET base = $4, edited_at = $5`, e.Mark, e.Agent, e.Session, e.Base, e.EditedAt)
}

// DeleteEdits forgets the edits of a file.
func (tx *Tx) DeleteEdits(mark string) { tx.exec(`DELETE FROM edits WHERE mark = $1`, mark) }

// PruneEdits forgets the edits before a time.
func (tx *Tx) PruneEdits(before Millis) { tx.exec(`DELETE FROM edits WHERE edited_at < $1`, before) }

// SessionIsOpen reports whether a session still says what it is doing.
func (tx *Tx) SessionIsOpen(agent, session string, now Millis) bool {
	return value[bool](tx, `SELECT EXISTS (SELECT 1 FROM activities WHERE agent = $1 AND session = $2 AND ends_at > $3)`, agent, session, now)
}
