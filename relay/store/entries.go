package store

// Entry is one key of a project's shared state.
type Entry struct {
	Namespace string
	Key       string
	Version   int64
	Writer    string
	Claim     bool
	UpdatedAt Millis
	ExpiresAt Millis
	Value     string
}

const (
	entryColumns = `namespace, name, version, writer, claim, updated_at, due_at, content`
	selectEntry  = `SELECT ` + entryColumns + ` FROM entries WHERE project = $1 `
)

func (e *Entry) fields() []any {
	return []any{&e.Namespace, &e.Key, &e.Version, &e.Writer, &e.Claim, &e.UpdatedAt, &e.ExpiresAt, &e.Value}
}

// Entry finds a key.
func (tx *Tx) Entry(project, namespace, key string) (Entry, bool) {
	return one[Entry](tx, selectEntry+`AND namespace = $2 AND name = $3`, project, namespace, key)
}

// Entries pages through the keys that start with prefix.
func (tx *Tx) Entries(project, namespace, prefix, after string, limit int) []Entry {
	return overPage[Entry](tx,
		selectEntry+`AND namespace = $2 AND `+startsWith("name", "$3")+` AND name > $4 ORDER BY name LIMIT $5`,
		project, namespace, prefix, after, limit)
}

// DueEntries lists the first keys that have expired by now.
func (tx *Tx) DueEntries(project string, now Millis, limit int) []Entry {
	return all[Entry](tx, selectEntry+`AND due_at > 0 AND due_at <= $2 ORDER BY due_at LIMIT $3`, project, now, limit)
}

// SaveEntry inserts a key or replaces it.
func (tx *Tx) SaveEntry(project string, e Entry) {
	tx.exec(`INSERT INTO entries (project, `+entryColumns+`) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
		ON CONFLICT (project, namespace, name) DO UPDATE SET version = $4, writer = $5, claim = $6, updated_at = $7, due_at = $8, content = $9`,
		project, e.Namespace, e.Key, e.Version, e.Writer, e.Claim, e.UpdatedAt, e.ExpiresAt, e.Value)
}

// DeleteEntry deletes a key.
func (tx *Tx) DeleteEntry(project string, e Entry) {
	tx.exec(`DELETE FROM entries WHERE project = $1 AND namespace = $2 AND name = $3`, project, e.Namespace, e.Key)
}
