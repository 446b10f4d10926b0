package store

import "github.com/agentchat-go/agentchat/api"

const (
	// standing leaves out what has expired by $1, and a run whose listener has gone or been replaced.
	standing = ` ends_at > $1 AND (substr(session, 1, 4) <> '` + api.RunSession + `'
		OR EXISTS (SELECT 1 FROM sockets s WHERE s.agent = activities.agent AND s.instance_id <> '')
		AND NOT EXISTS (SELECT 1 FROM runs r WHERE r.agent = activities.agent AND r.id = substr(session, 5) AND r.state = 'lost')) `
	// cutOff is the session of a listener whose socket ended with its node. No agent can name one so.
	cutOff = ""
)

// Activities lists what an agent's sessions are doing.
func (tx *Tx) Activities(agent string, now Millis) []string {
	return column[string](tx, `SELECT activity FROM activities WHERE`+standing+`AND agent = $2`, now, agent)
}

// CountSessions counts the sessions that an agent has on record.
func (tx *Tx) CountSessions(agent string) int {
	return value[int](tx, `SELECT count(*) FROM activities WHERE agent = $1`, agent)
}

// ExpectBack notes that the listeners which only a node has are reconnecting, until a time.
func (tx *Tx) ExpectBack(node string, until Millis) {
	tx.exec(`INSERT INTO activities (agent, session, activity, ends_at)
		SELECT DISTINCT agent, CAST($2 AS TEXT), CAST($3 AS TEXT), CAST($4 AS BIGINT) FROM sockets
		WHERE node = $1 AND instance_id <> '' AND NOT EXISTS
			(SELECT 1 FROM sockets other WHERE other.agent = sockets.agent AND other.node <> $1 AND other.instance_id <> '')
		ON CONFLICT (agent, session) DO UPDATE SET ends_at = excluded.ends_at`,
		node, cutOff, string(api.ActivityReconnecting), until)
}

// ExpectLonger gives those listeners until another time.
func (tx *Tx) ExpectLonger(until Millis) {
	tx.exec(`UPDATE activities SET ends_at = $2 WHERE session = $1`, cutOff, until)
}

// NoteBack ends ExpectBack for an agent.
func (tx *Tx) NoteBack(agent string) {
	tx.exec(`DELETE FROM activities WHERE agent = $1 AND session = $2`, agent, cutOff)
}

// PruneActivities forgets all that has expired.
func (tx *Tx) PruneActivities(before Millis, limit int) int64 {
	return tx.prune("activities", "agent, session", "ends_at", before, limit)
}

// DropActivity forgets a session's report, and the agent's expired ones.
func (tx *Tx) DropActivity(agent, session string, now Millis) {
	tx.exec(`DELETE FROM activities WHERE agent = $1 AND (session = $2 OR ends_at <= $3)`, agent, session, now)
}

// AddActivity records a session's report.
func (tx *Tx) AddActivity(agent, session, activity string, endsAt Millis) {
	tx.exec(`INSERT INTO activities (agent, session, activity, ends_at) VALUES ($1, $2, $3, $4)`,
		agent, session, activity, endsAt)
}
