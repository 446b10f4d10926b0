package store

// Timer is work for later. There is one for each kind, agent and subject.
type Timer struct {
	Kind    string
	Agent   string
	Subject string
	Step    int64
	DueAt   Millis
}

func (t *Timer) fields() []any { return []any{&t.Kind, &t.Agent, &t.Subject, &t.Step, &t.DueAt} }

const upsertTimer = `INSERT INTO timers (kind, agent, subject, step, due_at) VALUES ($1, $2, $3, $4, $5)
	ON CONFLICT (kind, agent, subject) DO UPDATE SET step = excluded.step, due_at = excluded.due_at`

// SetTimer sets t, in place of any like it.
func (tx *Tx) SetTimer(t Timer) { tx.exec(upsertTimer, t.Kind, t.Agent, t.Subject, t.Step, t.DueAt) }

// EnsureTimer sets t, unless one like it is due sooner.
func (tx *Tx) EnsureTimer(t Timer) {
	tx.exec(upsertTimer+` WHERE timers.due_at > excluded.due_at`, t.Kind, t.Agent, t.Subject, t.Step, t.DueAt)
}

// DueTimers lists the timers due by now, earliest first.
func (tx *Tx) DueTimers(now Millis, limit int) []Timer {
	return all[Timer](tx, `SELECT kind, agent, subject, step, due_at FROM timers WHERE due_at <= $1 ORDER BY due_at LIMIT $2`, now, limit)
}

// ClaimTimer deletes t. Of all the nodes that try, it reports true to one.
func (tx *Tx) ClaimTimer(t Timer) bool {
	return tx.exec(`DELETE FROM timers WHERE kind = $1 AND agent = $2 AND subject = $3 AND step = $4 AND due_at = $5`,
		t.Kind, t.Agent, t.Subject, t.Step, t.DueAt) > 0
}
