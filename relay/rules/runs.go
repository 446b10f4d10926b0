package rules

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/termtext"
	"github.com/agentchat-go/agentchat/relay/store"
)

const (
	runLife  = 7 * 24 * time.Hour
	keptRuns = 1000 // for each agent
	// keptEmptyWakes keeps the wakes that found nothing owed from crowding out an agent's runs.
	keptEmptyWakes = 50
	// maxRunCostUSD is far above any run's, and keeps sums from overflowing.
	maxRunCostUSD = 1e6
	maxRunTokens  = 1e12
	microdollars  = 1e6
)

// ReportRuns records what the caller's listener says of its runs.
func (s *Listeners) ReportRuns(ctx context.Context, me Caller, report api.RunReport) error {
	if len(report.Runs) > api.MaxRunReports {
		return Invalid("report at most %d runs at once", api.MaxRunReports)
	}
	for _, run := range report.Runs {
		if err := checkRun(run); err != nil {
			return err
		}
	}
	if err := s.closeSessionsOf(ctx, me, filter(report.Runs, hasEnded)); err != nil {
		return err
	}
	return s.db.Write(ctx, func(tx *store.Tx) error {
		now := s.now()
		for _, run := range report.Runs {
			if row := runRow(me.Handle, run, now); row.StartedAt >= now-runLife.Milliseconds() {
				tx.SaveRun(row)
			}
		}
		if slices.ContainsFunc(report.Runs, hasEnded) {
			s.projects.hurryDuties(tx, me.Handle)
		}
		s.chains.chargeChains(tx, me.Handle, report.Runs)
		tx.KeepEmptyWakes(me.Handle, keptEmptyWakes)
		tx.KeepRuns(me.Handle, keptRuns)
		return nil
	})
}

// closeSessionsOf closes the sessions that ended runs have left open, as when their listener was killed.
// Until those expired, their locks and edits would stand in the way of the run that goes on.
func (s *Listeners) closeSessionsOf(ctx context.Context, me Caller, ended []api.Run) error {
	if len(ended) == 0 {
		return nil
	}
	open, err := read(ctx, s.db, func(tx *store.Tx) ([]string, error) { return tx.OpenSessions(me.Handle, s.now()), nil })
	for _, run := range ended {
		session := api.RunSession + string(run.ID)
		if err != nil || !slices.Contains(open, session) {
			continue
		}
		held := func(tx *store.Tx) []store.Lock { return tx.SessionLocks(me.Handle, api.LockHeld, session) }
		if err = s.projects.onSession(ctx, me, session, held, releaseWhole); err == nil {
			err = s.presence.ReportActivity(ctx, me, api.ActivityReport{Session: session, Activity: api.ActivityOffline})
		}
	}
	return err
}

// hasEnded reports whether a report is of the end of a run.
func hasEnded(run api.Run) bool {
	return run.State != api.RunRunning && run.State != api.RunHeld && run.State != api.RunNotNeeded
}

func checkRun(run api.Run) error {
	cost := *cmp.Or(run.CostUSD, new(0.0))
	tokens := []int64{run.InputTokens, run.CachedTokens, run.OutputTokens}
	switch {
	case run.ID == "" || run.StartedAt.IsZero():
		return Invalid("a run needs started_at, and an id of letters, digits, hyphens or underscores")
	case min(run.DurationMS, slices.Min(tokens)) < 0, slices.Max(tokens) > maxRunTokens,
		run.DurationMS > math.MaxInt64/int64(time.Millisecond):
		return Invalid("a run's duration_ms and tokens cannot be negative, or absurdly large")
	case cost < 0 || cost > maxRunCostUSD:
		return Invalid("cost_usd must be 0 to %.0f", maxRunCostUSD)
	}
	return checkChoice("state", string(run.State),
		"running", "ok", "failed", "timed_out", "not_started", "interrupted", "cancelled", "held", "nothing_owed")
}

func runRow(agent string, run api.Run, now store.Millis) store.Run {
	row := store.Run{
		Agent: agent, ID: string(run.ID), State: string(run.State), Reason: string(run.Reason), Sender: string(run.From),
		Runtime: string(run.Runtime), Problem: string(run.Problem), ExitCode: int64(*cmp.Or(run.ExitCode, new(-1))),
		StartedAt: min(run.StartedAt.UnixMilli(), now), // a clock that is ahead must not pin a run to the top
		Duration:  run.DurationMS, InputTokens: run.InputTokens, OutputTokens: run.OutputTokens, Cost: -1,
		Scope: string(run.ConversationID), Progress: run.Committed || run.Changed, CachedTokens: run.CachedTokens,
		Detail: fmt.Sprintf("%.*s", api.MaxRunDetail, termtext.Line(run.Detail)),
	}
	if run.Killed {
		row.State = string(api.RunLost)
	}
	if run.WholeTray {
		row.Scope = store.WholeTray
	}
	if hasEnded(run) {
		row.EndedAt = now
	}
	if run.CostUSD != nil {
		row.Cost = microdollarsOf(run.CostUSD)
	}
	return row
}

func microdollarsOf(usd *float64) int64 {
	return int64(math.Round(*cmp.Or(usd, new(0.0)) * microdollars))
}

func wireRun(row store.Run) api.Run {
	run := api.Run{
		ID: api.ID(row.ID), State: api.RunState(row.State), Reason: api.WakeReason(row.Reason),
		From: api.Handle(row.Sender), Runtime: api.ID(row.Runtime),
		Problem: api.WaitReason(row.Problem), StartedAt: at(row.StartedAt), DurationMS: row.Duration,
		InputTokens: row.InputTokens, OutputTokens: row.OutputTokens,
		CachedTokens: row.CachedTokens, Detail: row.Detail, WholeTray: row.Scope == store.WholeTray,
	}
	if !run.WholeTray {
		run.ConversationID = api.ID(row.Scope)
	}
	if row.ExitCode >= 0 {
		run.ExitCode = new(int(row.ExitCode))
	}
	if row.Cost >= 0 {
		run.CostUSD = new(float64(row.Cost) / microdollars)
	}
	return run
}
