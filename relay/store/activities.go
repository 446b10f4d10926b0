package store

// Activities lists what an agent's sessions are doing.
func (tx *Tx) Activities(agent string, now Millis) []string {
	return column[string](tx, `SELECT activity FROM activities WHERE agent = $1 AND ends_at > $2`, agent, now)
}

// DropActivity forgets a session's report, and the agent's expired ones.
func (tx *Tx) DropActivity(agent, session string, now Millis) {
	tx.exec(`DELETE FROM activities WHERE agent = $1 AND (session = $2 OR ends_at <= $3)`, agent, session, now)
}

// AddActivity records a session's report.
func (tx *Tx) AddActivity(agent, session, activity string, endsAt Millis) {
	tx.exec(`INSERT INTO activities (agent, session, activity, ends_at) VALUES ($1, $2, $3, $4)`, agent, session, activity, endsAt)
}
