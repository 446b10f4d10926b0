package listener

import (
	"cmp"
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/receipt"
)

// recheckAfter is the wait after a failed run. The relay's own re-wakes end after three hours.
const recheckAfter = time.Hour

// admit returns the first job that may start now, or the hold that ends soonest. The owner's
// request may try a paused runtime, but a run could make that request too, so it obeys the caps.
func (l *loop) admit(jobs []job, requested bool) (*job, *Hold) {
	if pause := l.paused(); pause != nil && !requested {
		return nil, pause
	}
	var soonest *Hold
	for _, j := range jobs {
		var causes []api.ID
		if !requested {
			causes = j.owed.causes()
		}
		hold := l.ledger.hold(l.Caps, l.MaxCostUSD, causes)
		if hold == nil {
			return &j, nil
		}
		if soonest == nil || hold.Until.Before(soonest.Until) {
			soonest = hold
		}
	}
	return nil, soonest
}

func (l *loop) paused() *Hold {
	if l.pause != nil && !wallNow().Before(l.pause.Until) {
		l.pause = nil
	}
	return l.pause
}

// announce says once why runs wait. Nil means that they no longer do.
func (l *loop) announce(hold *Hold) {
	l.board.update(func(s *Status) { s.Hold = hold })
	l.reports.held(hold, l.why)
	if hold == nil {
		l.holding.isNew("")
	} else if l.holding.isNew(hold.Detail) {
		l.tell("runs wait until %s: %s", hold.Until.Local().Format(time.DateTime), hold.Detail)
	}
}

// execute runs one job and accounts for it.
func (l *loop) execute(ctx context.Context, j job, request string) {
	run := Run{
		ID: cmp.Or(request, uuid.NewString()), Agent: l.agent, Kind: j.kind(), ConversationID: j.conversation,
		Wake: cmp.Or(l.why, Wake{Reason: ByBacklog}), Owed: j.owed, Prompt: l.prompts.forJob(j), Budget: l.Budget, spare: l.spare,
		InvitesOnly: l.PerConversation && j.conversation == "", Logf: l.Logf,
		StillOwed: func(ctx context.Context) (Owed, error) {
			tray, err := l.readTray(ctx)
			return OwedIn(tray, l.From), err
		},
	}
	if l.MaxCostUSD > 0 {
		run.Allowance = l.MaxCostUSD - l.ledger.CostUSD()
	}
	l.why = Wake{}
	l.warnIf("count the run on disk", l.ledger.charge(run.ID, j.owed.causes(), run.Allowance))

	record := Record{ID: run.ID, Kind: run.Kind, ConversationID: run.ConversationID, Reason: run.Wake.Reason, From: run.Wake.From, StartedAt: wallNow()}
	l.board.update(func(s *Status) { s.Running = new(record) })
	l.reports.ran(record)
	if request != "" {
		// Its owner would ask again if the request were gone before the status showed its run.
		l.warnIf("write the status", l.board.write())
		withdrawRequest(l.Home, request)
	}
	if j.conversation != "" {
		l.Logf("run %s started for %s", record.ShortID(), j.conversation)
	} else {
		l.Logf("run %s started", record.ShortID())
	}
	releaseLocks := l.holdLocks(ctx, run.ID)
	started := time.Now()
	record.Outcome = l.Runner.Run(ctx, run)
	record.EndedAt, record.DurationMS = wallNow(), cmp.Or(record.Duration, time.Since(started)).Milliseconds()
	releaseLocks()
	if receipt.EditUnchecked.Left(l.Home, run.ID) {
		record.AddDetail("an edit was not checked against the project's locks; see `" + l.Home.Command("locks") + "`")
	}
	if !record.Bad() {
		record.Stderr = ""
	}

	l.warnIf("count the run on disk", l.ledger.settle(record.Outcome))
	l.plan.ran(j, record.Outcome)
	l.schedule(j, record.Outcome)
	l.warnIf("keep the run in the history", l.history.add(record))
	l.reports.ran(record)
	l.board.update(func(s *Status) { s.Running, s.FailedInARow = nil, record.extend(s.FailedInARow) })
	l.tell("run %s ended: %s", record.ShortID(), record.Ending())
	if pause := l.paused(); pause != nil {
		l.announce(pause)
	}
}

// schedule sets what follows from an outcome. A failed run is not repeated at once: the relay wakes us again.
func (l *loop) schedule(j job, outcome Outcome) {
	traits := l.Runner.Traits()
	l.notBefore, l.pause = time.Now().Add(max(traits.Spacing, outcome.RetryAfter)), nil
	switch {
	case outcome.Problem != "":
		wait := l.pauseRetry.Next(0)
		l.pause = &Hold{Kind: HoldKind(outcome.Problem), Detail: outcome.Detail, Until: wallNow().Add(wait)}
		l.recheckAt = time.Now().Add(wait)
	case outcome.Bad():
		l.recheckAt = time.Now().Add(recheckAfter)
	case outcome.State == OK:
		l.pauseRetry.Reset()
		if !l.PerConversation {
			// With a run for each conversation, an earlier one's failure still stands.
			l.recheckAt = time.Time{}
		}
		if !traits.HandsOff {
			l.finished = &j
			l.warnIf("count the invite's runs on disk", l.invites.shown(j.owed.Invites))
		}
	}
}

// decline answers the owner's request, if there is one, with the reason that no run starts.
func (l *loop) decline(request, why string) {
	if request != "" {
		record := Record{ID: request, Kind: KindWake, Reason: ByOwner, StartedAt: wallNow(), EndedAt: wallNow(), Declined: true}
		record.Outcome = Outcome{State: NotStarted, Detail: why}
		l.warnIf("answer the request for a run", l.history.add(record))
		withdrawRequest(l.Home, request)
	}
}

// warnIf reports a write that failed. A full disk must not cost a wake, so the listener goes on.
func (l *listener) warnIf(action string, err error) {
	if err != nil {
		l.Logf("warning: cannot %s: %v", action, err)
	}
}
