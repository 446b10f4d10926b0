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
	OutputTokens int64
	Cost         int64 // millionths of a US dollar; -1 if unknown

	// These are written here, and read as a RunEnding.
	Scope    string
	Progress bool
	EndedAt  Millis
}

const (
	runColumns = `agent, id, state, reason, sender, runtime, problem, exit_code, started_at, duration, input_tokens, output_tokens, cost`
	badStates  = `'failed', 'timed_out', 'not_started'`
)

func (r *Run) fields() []any {
	return []any{&r.Agent, &r.ID, &r.State, &r.Reason, &r.Sender, &r.Runtime, &r.Problem, &r.ExitCode, &r.StartedAt, &r.Duration,
		&r.InputTokens, &r.OutputTokens, &r.Cost}
}

// SaveRun inserts a run or brings it up to date. A late report cannot make an ended one run again.
func (tx *Tx) SaveRun(r Run) {
	tx.exec(`INSERT INTO runs (`+runColumns+`, scope, progress, ended_at) VALUES (`+placeholders(16)+`)
		ON CONFLICT (agent, id) DO UPDATE SET state = $3, problem = $7, exit_code = $8, duration = $10,
		input_tokens = $11, output_tokens = $12, cost = $13, progress = $15,
		ended_at = CASE WHEN runs.ended_at = 0 THEN $16 ELSE runs.ended_at END WHERE excluded.state <> 'running'`,
		r.Agent, r.ID, r.State, r.Reason, r.Sender, r.Runtime, r.Problem, r.ExitCode, r.StartedAt, r.Duration, r.InputTokens, r.OutputTokens, r.Cost,
		r.Scope, r.Progress, r.EndedAt)
}

// LoseRuns gives up on an agent's runs in flight. A report of how one ended still counts.
func (tx *Tx) LoseRuns(agent string) {
	tx.exec(`UPDATE runs SET state = 'lost' WHERE agent = $1 AND state = 'running'`, agent)
}

// RunsInFlight lists the runs in flight of an agent, or with no agent everyone's, whose ids start with prefix.
func (tx *Tx) RunsInFlight(agent, prefix string, limit int) []Run {
	return all[Run](tx, `SELECT `+runColumns+` FROM runs WHERE`+ofAgent(agent)+`AND state = 'running' AND substr(id, 1, $2) = $3
		AND EXISTS (SELECT 1 FROM sockets s WHERE s.agent = runs.agent AND s.instance_id <> '')
		ORDER BY agent, started_at LIMIT $4`, agent, len(prefix), prefix, limit)
}

// KeepRuns deletes all but an agent's latest runs.
func (tx *Tx) KeepRuns(agent string, keep int) {
	tx.exec(`DELETE FROM runs WHERE agent = $1 AND (started_at, id) <=
		(SELECT started_at, id FROM runs WHERE agent = $1 ORDER BY started_at DESC, id DESC LIMIT 1 OFFSET $2)`, agent, keep)
}

// KeepEmptyWakes deletes all but the latest of an agent's wakes that found nothing owed.
func (tx *Tx) KeepEmptyWakes(agent string, keep int) {
	const empty = ` FROM runs WHERE agent = $1 AND state = 'nothing_owed' `
	tx.exec(`DELETE`+empty+`AND (started_at, id) <= (SELECT started_at, id`+empty+`ORDER BY started_at DESC, id DESC LIMIT 1 OFFSET $2)`, agent, keep)
}

// RunFilter picks runs.
type RunFilter struct {
	Agent   string // empty for every agent
	Trouble bool   // only those that went wrong or were held
	// Only those that come before this time and id.
	Before   Millis
	BeforeID string
}

// ofAgent is a condition on $1 that, unlike an OR, lets the planner seek.
func ofAgent(agent string) string {
	if agent == "" {
		return ` $1 = '' `
	}
	return ` agent = $1 `
}

// Runs lists runs, newest first.
func (tx *Tx) Runs(filter RunFilter, limit int) []Run {
	query := `SELECT ` + runColumns + ` FROM runs WHERE` + ofAgent(filter.Agent) + `AND (started_at, id) < ($2, $3) `
	if filter.Trouble {
		query += `AND state IN (` + badStates + `, 'held') `
	}
	return all[Run](tx, query+`ORDER BY started_at DESC, id DESC LIMIT $4`, filter.Agent, filter.Before, filter.BeforeID, limit)
}

// Timeline lists an agent's latest runs that started after a time, newest first.
func (tx *Tx) Timeline(agent string, since Millis, limit int) []Run {
	return all[Run](tx, `SELECT `+runColumns+` FROM runs WHERE agent = $1 AND started_at > $2 ORDER BY started_at DESC, id DESC LIMIT $3`, agent, since, limit)
}

// RunTotals sums up runs.
type RunTotals struct{ Runs, Failed, Cost int64 }

func (t *RunTotals) fields() []any { return []any{&t.Runs, &t.Failed, &t.Cost} }

// RunTotals covers an agent's runs since a time, or with no agent everyone's.
func (tx *Tx) RunTotals(agent string, since Millis) RunTotals {
	totals, _ := one[RunTotals](tx, `SELECT count(*), count(*) FILTER (WHERE state IN (`+badStates+`)),
		CAST(coalesce(sum(cost) FILTER (WHERE cost > 0), 0) AS BIGINT)
		FROM runs WHERE`+ofAgent(agent)+`AND started_at > $2 AND state NOT IN ('held', 'nothing_owed')`, agent, since)
	return totals
}
