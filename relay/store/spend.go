package store

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/agentchat-go/agentchat/api"
)

// A run's cost is in its own row while that is kept, and afterwards in the table spend. So sums read both.

const quarter = Millis(15 * time.Minute / time.Millisecond)

// RunTotals counts runs and their cost.
type RunTotals struct{ Runs, Failed, Unpriced, Cost int64 }

func (t *RunTotals) fields() []any { return []any{&t.Runs, &t.Failed, &t.Unpriced, &t.Cost} }

// Spend is RunTotals with tokens, for the runs that share a key.
type Spend struct {
	Key string
	RunTotals
	Input, Cached, Output int64
}

func (s *Spend) fields() []any {
	return append(s.RunTotals.fields(), &s.Input, &s.Cached, &s.Output, &s.Key)
}

// Add takes in other runs.
func (s *Spend) Add(other Spend) {
	s.Runs += other.Runs
	s.Failed += other.Failed
	s.Unpriced += other.Unpriced
	s.Cost += other.Cost
	s.Input += other.Input
	s.Cached += other.Cached
	s.Output += other.Output
}

const (
	isRun = ` state NOT IN ('held', 'nothing_owed') `
	// runShare is one row of runs as a row of spend.
	runShare = `CASE WHEN` + isRun + `THEN 1 ELSE 0 END AS runs,
		CASE WHEN state IN (` + badStates + `) THEN 1 ELSE 0 END AS failed,
		CASE WHEN cost < 0 AND` + isRun + `AND state NOT IN ('running', 'not_started') THEN 1 ELSE 0 END AS unpriced,
		CASE WHEN cost > 0 THEN cost ELSE 0 END AS cost`
	tokenColumns = `input_tokens, cached_tokens, output_tokens`
)

func sums(columns ...string) (list string) {
	for _, column := range columns {
		list += `, CAST(coalesce(sum(` + column + `), 0) AS BIGINT)`
	}
	return list[1:]
}

// RunTotals covers the runs since a time. Those that are no longer kept count from the start of its quarter of an hour.
func (tx *Tx) RunTotals(whose Whose, since Millis) RunTotals {
	totals, _ := one[RunTotals](tx, `SELECT`+sums("runs", "failed", "unpriced", "cost")+` FROM (
		SELECT `+runShare+` FROM runs WHERE`+whose.in("agent")+`AND started_at >= $2
		UNION ALL SELECT runs, failed, unpriced, cost FROM spend WHERE`+whose.in("agent")+`AND started_at > $3) shares`,
		whose.Text, since, since-quarter)
	return totals
}

func (tx *Tx) spendBy(key, condition string, args ...any) []Spend {
	return all[Spend](tx, `SELECT`+sums("runs", "failed", "unpriced", "cost", "input_tokens", "cached_tokens", "output_tokens")+`,
		CAST(share_key AS TEXT) FROM (
		SELECT `+key+` AS share_key, `+runShare+`, `+tokenColumns+` FROM runs WHERE`+isRun+`AND`+condition+`
		UNION ALL SELECT `+key+`, runs, failed, unpriced, cost, `+tokenColumns+` FROM spend WHERE`+condition+`) shares
		GROUP BY share_key`, args...)
}

func (tx *Tx) spendSince(key string, whose Whose, since Millis) []Spend {
	return tx.spendBy(key, whose.in("agent")+`AND started_at >= $2`, whose.Text, since)
}

// SpendByQuarter sums up the runs since a day's start, by the quarter of an hour in which they started.
func (tx *Tx) SpendByQuarter(whose Whose, since Millis) map[Millis]Spend {
	found := map[Millis]Spend{}
	for _, spend := range tx.spendSince(`started_at / `+strconv.FormatInt(quarter, 10), whose, since) {
		number, _ := strconv.ParseInt(spend.Key, 10, 64)
		found[number*quarter] = spend
	}
	return found
}

// SpendByAgent sums up the runs since a day's start, with handles as keys.
func (tx *Tx) SpendByAgent(whose Whose, since Millis) []Spend {
	return tx.spendSince(`agent`, whose, since)
}

// SpendByThread is SpendByAgent with tickets' threads as keys, and "" for all other runs.
func (tx *Tx) SpendByThread(whose Whose, since Millis) []Spend {
	return tx.spendSince(`CASE WHEN substr(scope, 1, 4) = 'thr_' THEN scope ELSE '' END`, whose, since)
}

// ThreadSpend sums up all the runs that there have been for a ticket's thread.
func (tx *Tx) ThreadSpend(whose Whose, thread string) Spend {
	return append(tx.spendBy(`scope`, whose.in("agent")+`AND scope = $2`, whose.Text, thread), Spend{})[0]
}

// bucket is the key of a row of spend.
type bucket struct {
	startedAt    Millis
	agent, scope string
}

type retiredRun struct {
	bucket
	Spend // its key is the run's state
}

func (r *retiredRun) fields() []any {
	return append(r.Spend.fields(), &r.startedAt, &r.agent, &r.scope)
}

// retireRuns deletes runs and adds them to spend, and returns how many they were. It goes by what it has deleted,
// so two nodes cannot both count one.
func (tx *Tx) retireRuns(condition string, args ...any) int64 {
	retired := all[retiredRun](tx, `DELETE FROM runs WHERE `+condition+`
		RETURNING `+runShare+`, `+tokenColumns+`, state, started_at, agent, scope`, args...)
	added := map[bucket]Spend{}
	for _, run := range retired {
		if run.Runs == 0 || run.Key == string(api.RunRunning) { // which counts when its end is reported
			continue
		}
		if _, isThread := api.TicketOf(run.scope); !isThread {
			run.scope = ""
		}
		run.startedAt -= run.startedAt % quarter
		run.Add(added[run.bucket])
		added[run.bucket] = run.Spend
	}
	const columns = `started_at, agent, scope, runs, failed, unpriced, cost, ` + tokenColumns
	rows := given{columns: columns}
	for _, b := range slices.SortedFunc(maps.Keys(added), inLockOrder) {
		s := added[b]
		rows.add(b.startedAt, b.agent, b.scope, s.Runs, s.Failed, s.Unpriced, s.Cost, s.Input, s.Cached, s.Output)
	}
	tx.execGiven(rows, `INSERT INTO spend (`+columns+`) SELECT * FROM given WHERE true
		ON CONFLICT (started_at, agent, scope) DO UPDATE SET runs = spend.runs + excluded.runs,
		failed = spend.failed + excluded.failed, unpriced = spend.unpriced + excluded.unpriced,
		cost = spend.cost + excluded.cost, input_tokens = spend.input_tokens + excluded.input_tokens,
		cached_tokens = spend.cached_tokens + excluded.cached_tokens,
		output_tokens = spend.output_tokens + excluded.output_tokens`)
	return int64(len(retired))
}

func inLockOrder(a, b bucket) int {
	return cmp.Or(cmp.Compare(a.startedAt, b.startedAt), cmp.Compare(a.agent, b.agent), cmp.Compare(a.scope, b.scope))
}
