package listener

import (
	"context"
	"os"
	"slices"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/checkout"
	"github.com/agentchat-go/agentchat/internal/project"
	"github.com/agentchat-go/agentchat/internal/rundir"
	"github.com/agentchat-go/agentchat/listener/history"
)

// progressLimit bounds the search for a changed file.
const progressLimit = 10 * time.Second

// ticket returns the ticket whose thread the job is for, or zero.
func (j job) ticket() api.TicketRef {
	if j.conversation() == "" || len(j.owed.Cards) == 0 {
		return api.TicketRef{}
	}
	return j.owed.Cards[0].Ticket
}

func (j job) hasThread() bool {
	return slices.ContainsFunc(j.owed.Cards, func(card api.CardCounts) bool { return card.Ticket.Number != 0 })
}

// worksIn returns a Spec's WorksIn.
// What it notes stays in the run's folder, for the next listener if this one is killed.
func worksIn(dir rundir.Dir) func(folder string) {
	return func(folder string) {
		if dir.Leave(rundir.WorksIn, folder) == nil {
			// File times are coarse, and what was checked out a moment ago must not look like the run's doing.
			_ = os.Chtimes(dir.File(string(rundir.WorksIn)), time.Time{}, time.Now())
		}
	}
}

// noteProgress records whether a run that has ended made a commit or changed a file, in the folder that it used.
func (l *listener) noteProgress(ctx context.Context, dir rundir.Dir, record *history.Record) {
	folder, began := l.traits.Workdir, dir.RecordFile()
	if own, given := dir.Read(rundir.WorksIn); given {
		folder, began = own, dir.File(string(rundir.WorksIn))
	}
	if _, err := os.Stat(folder); err != nil {
		return
	}
	if tree, err := checkout.Find(folder); err == nil {
		record.Committed = tree.CommittedSince(record.StartedAt)
	}
	// The start is a file's time, so that it comes from the same clock as those it is compared with.
	if start, err := os.Stat(began); err == nil && !record.Committed && dir.Has(rundir.OnTicket) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), progressLimit)
		defer cancel()
		record.Changed = project.ChangedSince(ctx, folder, start.ModTime(), string(dir), string(l.Home))
	}
}
