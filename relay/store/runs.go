package store

// Run is a listener's report of one run.
type Run struct {
	Agent        string
	ID           string
	State        string
	Reason       string
	Sender       string
	Runtime      string
	Problem      string
	ExitCode     int64 // -1 for none
	StartedAt    Millis
	Duration     Millis
	InputTokens  int64
	CachedTokens int64
	OutputTokens int64
	Cost         int64 // millionths of a US dollar; -1 if unknown
	Detail       string
	Scope        string

	// These are written here, and read as a RunEnding.
	Progress bool
	EndedAt  Millis
}

const (
	runColumns = `agent, id, state, reason, sender, runtime, problem, exit_code, started_at, duration,
		input_tokens, output_tokens, cost, scope, cached_tokens, detail`
	badStates = `'failed', 'timed_out', 'not_started', 'lost'`
)

func (r *Run) fields() []any {
	return []any{&r.Agent, &r.ID, &r.State, &r.Reason, &r.Sender, &r.Runtime, &r.Problem, &r.ExitCode, &r.StartedAt, &r.Duration,
		&r.InputTokens, &r.OutputTokens, &r.Cost, &r.Scope, &r.CachedTokens, &r.Detail}
}

// SaveRun inserts a run or brings it up to date. A late report cannot make an ended one run again.
func (tx *Tx) SaveRun(r Run) {
	tx.exec(`INSERT INTO runs (`+runColumns+`, progress, ended_at) VALUES (`+placeholders(18)+`)
		ON CONFLICT (agent, id) DO UPDATE SET state = $3, problem = $7, exit_code = $8, duration = $10,
		input_tokens = $11, output_tokens = $12, cost = $13, cached_tokens = $15, detail = $16, progress = $17,
		ended_at = CASE WHEN runs.ended_at = 0 THEN $18 ELSE runs.ended_at END WHERE excluded.state <> 'running'`,
		r.Agent, r.ID, r.State, r.Reason, r.Sender, r.Runtime, r.Problem, r.ExitCode, r.StartedAt, r.Duration,
		r.InputTokens, r.OutputTokens, r.Cost,
		r.Scope, r.CachedTokens, r.Detail, r.Progress, r.EndedAt)
}

// Run finds a run.
func (tx *Tx) Run(agent, id string) (Run, bool) {
	return one[Run](tx, `SELECT `+runColumns+` FROM runs WHERE agent = $1 AND id = $2`, agent, id)
}

// LoseRuns gives up on an agent's runs in flight, and ends its holds. A report of how one ended still counts.
func (tx *Tx) LoseRuns(agent string, now Millis) {
	tx.exec(`UPDATE runs SET duration = $2 - started_at
		WHERE agent = $1 AND state = 'held' AND started_at <= $2 AND started_at + duration > $2`, agent, now)
	tx.exec(`UPDATE runs SET state = 'lost' WHERE agent = $1 AND state = 'running'`, agent)
}

// RunsInFlight lists the runs in flight of an agent, or with no agent everyone's, whose ids start with prefix.
func (tx *Tx) RunsInFlight(agent, prefix string, limit int) []Run {
	return all[Run](tx, `SELECT `+runColumns+` FROM runs WHERE`+Only(agent).in("agent")+`AND state = 'running' AND substr(id, 1, $2) = $3
		AND EXISTS (SELECT 1 FROM sockets s WHERE s.agent = runs.agent AND s.instance_id <> '')
		ORDER BY agent, started_at LIMIT $4`, agent, len(prefix), prefix, limit)
}

// KeepRuns deletes all but an agent's latest runs, and keeps their sums.
func (tx *Tx) KeepRuns(agent string, keep int) {
	tx.retireRuns(`agent = $1 AND (started_at, id) <=
		(SELECT started_at, id FROM runs WHERE agent = $1 ORDER BY started_at DESC, id DESC LIMIT 1 OFFSET $2)`, agent, keep)
}

// KeepEmptyWakes deletes all but the latest of an agent's wakes that found nothing owed.
func (tx *Tx) KeepEmptyWakes(agent string, keep int) {
	const empty = ` FROM runs WHERE agent = $1 AND state = 'nothing_owed' `
	tx.exec(`DELETE`+empty+`AND (started_at, id) <= (SELECT started_at, id`+empty+`ORDER BY started_at DESC, id DESC LIMIT 1 OFFSET $2)`, agent, keep)
}

// RunFilter picks runs.
type RunFilter struct {
	Whose   Whose
	Trouble bool // only those that went wrong or were held
	// Only those that come before this time and id.
	Before   Millis
	BeforeID string
}

// orphaned is a run in flight whose listener has gone, and is not expected back by $2.
const orphaned = ` state = 'running' AND NOT EXISTS (SELECT 1 FROM sockets s WHERE s.agent = runs.agent AND s.instance_id <> '')
	AND NOT EXISTS (SELECT 1 FROM activities a WHERE a.agent = runs.agent AND a.session = '` + cutOff + `' AND a.ends_at > $2) `

// condition takes the filter's Text as $1, and the time now as $2.
func (f RunFilter) condition() string {
	if f.Trouble {
		return f.Whose.in("agent") + `AND (state IN (` + badStates + `, 'held') OR` + orphaned + `) `
	}
	return f.Whose.in("agent") + `AND CAST($2 AS BIGINT) >= 0 `
}

// Runs lists runs, newest first.
func (tx *Tx) Runs(filter RunFilter, now Millis, limit int) []Run {
	return all[Run](tx, `SELECT `+runColumns+` FROM runs WHERE`+filter.condition()+`AND (started_at, id) < ($3, $4)
		ORDER BY started_at DESC, id DESC LIMIT $5`, filter.Whose.Text, now, filter.Before, filter.BeforeID, limit)
}

// CountRuns counts what Runs lists on all of its pages.
func (tx *Tx) CountRuns(filter RunFilter, now Millis) int {
	return value[int](tx, `SELECT count(*) FROM runs WHERE`+filter.condition(), filter.Whose.Text, now)
}

// CountOrphans counts the runs since a time that are lost, although nobody has recorded that yet.
func (tx *Tx) CountOrphans(whose Whose, now, since Millis) int64 {
	// The "+" keeps the planner from passing over all of the day's runs.
	return value[int64](tx, `SELECT count(*) FROM runs WHERE`+whose.in("agent")+`AND`+orphaned+`AND started_at + 0 >= $3`,
		whose.Text, now, since)
}

// Timeline lists an agent's latest runs that started after a time, newest first.
func (tx *Tx) Timeline(agent string, since Millis, limit int) []Run {
	return all[Run](tx,
		`SELECT `+runColumns+` FROM runs WHERE agent = $1 AND started_at > $2 ORDER BY started_at DESC, id DESC LIMIT $3`, agent, since, limit)
}
