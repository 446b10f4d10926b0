package listener

import (
	"context"
	"encoding/json"
	"os"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/rundir"
	"github.com/agentchat-go/agentchat/listener/budget"
	"github.com/agentchat-go/agentchat/listener/control"
	"github.com/agentchat-go/agentchat/listener/history"
	"github.com/agentchat-go/agentchat/listener/run"
)

// clearKilledRuns accounts for the runs of a listener that was killed. It waits for their processes to go,
// since they may still be answering.
func (l *listener) clearKilledRuns(ctx context.Context) error {
	for _, dir := range rundir.All(l.Home) {
		l.status.change(func(s *control.Status) {
			s.Wait = control.Wait{Reason: api.WaitRunning, Detail: "waiting for the run of a killed listener to end"}
		})
		err := dir.AwaitEnd(ctx)
		l.status.change(func(s *control.Status) { s.Wait = control.Wait{} })
		if err != nil {
			return err
		}
		l.accountForKilled(ctx, dir)
		l.warnIf("remove a run's folder", dir.Remove())
	}
	// A loss of power may have taken a run's folder, and with it all that was known of its cost.
	for _, id := range l.ledger.Unsettled() {
		l.warnIf("count the run on disk", l.ledger.SettleKilled(id, budget.Cost{}, wallNow()))
	}
	return nil
}

func (l *listener) accountForKilled(ctx context.Context, dir rundir.Dir) {
	var record history.Record
	text, _ := os.ReadFile(dir.RecordFile())
	if json.Unmarshal(text, &record) != nil || record.ID == "" {
		return
	}
	record.Result = run.Result{State: api.RunInterrupted, Detail: run.Killed, Usage: run.LastUsage(dir)}
	l.warnIf("count the run on disk", l.ledger.SettleKilled(record.ID, costOf(record.Result), wallNow()))
	if !l.history.Has(record.ID) {
		l.noteProgress(ctx, dir, &record)
		l.warnIf("keep the run in the history", l.history.Add(record))
	}
}
