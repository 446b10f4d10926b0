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

const replaceTimer = `ON CONFLICT (kind, agent, subject) DO UPDATE SET step = excluded.step, due_at = excluded.due_at`

// SetTimer sets t, in place of any like it.
func (tx *Tx) SetTimer(t Timer) {
	tx.exec(`INSERT INTO timers (kind, agent, subject, step, due_at) VALUES ($1, $2, $3, $4, $5) `+replaceTimer,
		t.Kind, t.Agent, t.Subject, t.Step, t.DueAt)
}

// EnsureTimer sets t for each of agents, who differ, unless one like it is due sooner.
// The caller holds the locks that firing it takes.
func (tx *Tx) EnsureTimer(t Timer, agents ...string) {
	tx.execGiven(givenTexts("handle", agents), `INSERT INTO timers (kind, agent, subject, step, due_at)
		SELECT CAST($1 AS TEXT), handle, CAST($2 AS TEXT), CAST($3 AS BIGINT), CAST($4 AS BIGINT) FROM given
		WHERE coalesce((SELECT due_at FROM timers WHERE kind = $1 AND agent = given.handle AND subject = $2) > $4, TRUE)
		`+replaceTimer, t.Kind, t.Subject, t.Step, t.DueAt)
}

// Timer returns the timer of a kind, agent and subject, if one is set.
func (tx *Tx) Timer(kind, agent, subject string) (Timer, bool) {
	return one[Timer](tx,
		`SELECT kind, agent, subject, step, due_at FROM timers WHERE kind = $1 AND agent = $2 AND subject = $3`,
		kind, agent, subject)
}

// DueTimers lists the timers due by now, earliest first.
func (tx *Tx) DueTimers(now Millis, limit int) []Timer {
	return all[Timer](tx,
		`SELECT kind, agent, subject, step, due_at FROM timers WHERE due_at <= $1 ORDER BY due_at LIMIT $2`, now, limit)
}

// ClaimTimer deletes t. Of all the nodes that try, it reports true to one.
func (tx *Tx) ClaimTimer(t Timer) bool {
	return tx.change(`DELETE FROM timers WHERE kind = $1 AND agent = $2 AND subject = $3 AND step = $4 AND due_at = $5`,
		t.Kind, t.Agent, t.Subject, t.Step, t.DueAt) > 0
}
