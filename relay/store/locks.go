package store

// Lock is a set of paths that is held or waited for.
type Lock struct {
	ID           string
	Project      string
	Seq          int64 // the order of the queue
	State        string
	Agent        string
	Session      string
	Checkout     string // empty for all of them
	FoldCase     bool
	Paths        Lines
	Reason       string
	Note         string
	Approval     int64
	TTL          Millis
	CreatedAt    Millis
	WatchedUntil Millis // a request is waiting for it
	ExpiresAt    Millis
	DueAt        Millis // when it next needs looking at
	Brief        bool   // taken for one edit, and never renewed
	Ticket       int64  // that it is for, or zero
	HeldAt       Millis // when it was first held, or zero
}

const (
	lockColumns = `id, project, seq, state, agent, session, checkout, fold_case, paths, reason, note, approval, ttl,
		created_at, watched_until, expires_at, due_at, brief, ticket, held_at`
	selectLock = `SELECT ` + lockColumns + ` FROM locks `
)

func (l *Lock) fields() []any {
	return []any{&l.ID, &l.Project, &l.Seq, &l.State, &l.Agent, &l.Session, &l.Checkout, &l.FoldCase, &l.Paths, &l.Reason, &l.Note,
		&l.Approval, &l.TTL, &l.CreatedAt, &l.WatchedUntil, &l.ExpiresAt, &l.DueAt, &l.Brief, &l.Ticket, &l.HeldAt}
}

// PathLock finds one of a project's locks.
func (tx *Tx) PathLock(project, id string) (Lock, bool) {
	lock, found := one[Lock](tx, selectLock+`WHERE id = $1`, id)
	return lock, found && lock.Project == project
}

// Locks pages through a project's locks, oldest first.
func (tx *Tx) Locks(project string, afterSeq int64, limit int) []Lock {
	return overPage[Lock](tx, selectLock+`WHERE project = $1 AND seq > $2 ORDER BY seq LIMIT $3`, project, afterSeq, limit)
}

// LocksMarked lists the locks with any of marks that count in a checkout, or in any if it is empty.
func (tx *Tx) LocksMarked(marks []string, checkout string) []Lock {
	return allGiven[Lock](tx, givenTexts("wanted", marks), selectLock+`
		WHERE id IN (SELECT lock_id FROM lock_marks WHERE mark IN (SELECT wanted FROM given))
		AND ($1 = '' OR checkout = '' OR checkout = $1)`, checkout)
}

// AgentLocks lists an agent's locks in one state, in every project and in no order.
func (tx *Tx) AgentLocks(agent, state string) []Lock {
	return all[Lock](tx, selectLock+`WHERE agent = $1 AND state = $2`, agent, state)
}

// SessionLocks is AgentLocks for one session.
func (tx *Tx) SessionLocks(agent, state, session string) []Lock {
	return all[Lock](tx, selectLock+`WHERE agent = $1 AND state = $2 AND session = $3`, agent, state, session)
}

// BriefLocks lists those of a session's locks that were taken for an edit.
func (tx *Tx) BriefLocks(agent, session string) []Lock {
	return all[Lock](tx, selectLock+`WHERE agent = $1 AND session = $2 AND brief = 1`, agent, session)
}

// HasLock reports whether SessionLocks would list any in a project.
func (tx *Tx) HasLock(agent, state, session, project string) bool {
	return value[bool](tx,
		`SELECT EXISTS (SELECT 1 FROM locks WHERE agent = $1 AND state = $2 AND session = $3 AND project = $4)`, agent, state, session, project)
}

// SomeLocks is AgentLocks for one project, up to limit.
func (tx *Tx) SomeLocks(agent, state, project string, limit int) []Lock {
	// The "||" keeps the planner from passing over all of the project's.
	return all[Lock](tx, selectLock+`WHERE agent = $1 AND state = $2 AND project || '' = $3 LIMIT $4`,
		agent, state, project, limit)
}

// DueLocks lists the first locks that need looking at by now.
func (tx *Tx) DueLocks(project string, now Millis, limit int) []Lock {
	return all[Lock](tx, selectLock+`WHERE project = $1 AND due_at > 0 AND due_at <= $2 ORDER BY due_at LIMIT $3`,
		project, now, limit)
}

// SaveLock inserts a lock or writes it back.
func (tx *Tx) SaveLock(l Lock) {
	tx.exec(`INSERT INTO locks (`+lockColumns+`) VALUES (`+placeholders(20)+`)
		ON CONFLICT (id) DO UPDATE SET state = $4, session = $6, paths = $9, reason = $10, note = $11, approval = $12, ttl = $13,
		watched_until = $15, expires_at = $16, due_at = $17, held_at = $20`,
		l.ID, l.Project, l.Seq, l.State, l.Agent, l.Session, l.Checkout, l.FoldCase, l.Paths.text(), l.Reason, l.Note,
		l.Approval, l.TTL, l.CreatedAt, l.WatchedUntil, l.ExpiresAt, l.DueAt, l.Brief, l.Ticket, l.HeldAt)
}

// MarkLock lets LocksMarked find a lock by each of marks, which must differ.
func (tx *Tx) MarkLock(id string, marks []string) {
	tx.execGiven(givenTexts("mark", marks), `INSERT INTO lock_marks (mark, lock_id) SELECT mark, $1 FROM given`, id)
}

// DeleteLock deletes a lock and its marks.
func (tx *Tx) DeleteLock(id string) {
	tx.exec(`DELETE FROM lock_marks WHERE lock_id = $1`, id)
	tx.exec(`DELETE FROM locks WHERE id = $1`, id)
}

// ProlongSessions lets no lock that a session holds expire before a time.
func (tx *Tx) ProlongSessions(until Millis) {
	tx.exec(`UPDATE locks SET expires_at = $1, due_at = $1 WHERE state = 'held' AND session <> '' AND expires_at < $1`,
		until)
}
