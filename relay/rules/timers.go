package rules

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/agentchat-go/agentchat/relay/store"
)

const timerPage = 64

// FireTimers does the work that is due. Any node may; each timer fires on one.
func (s *Service) FireTimers(ctx context.Context) error {
	for {
		due, err := read(ctx, s.db, func(tx *store.Tx) ([]store.Timer, error) {
			return tx.DueTimers(s.now(), timerPage), nil
		})
		if err != nil || len(due) == 0 {
			return err
		}
		failures := make([]error, len(due))
		var firing sync.WaitGroup // together, so that they share a sync
		for i, timer := range due {
			firing.Go(func() { failures[i] = s.fire(ctx, timer) })
		}
		firing.Wait()
		if i := slices.IndexFunc(failures, func(err error) bool { return err != nil }); i >= 0 {
			return failures[i]
		}
	}
}

func (s *Service) fire(ctx context.Context, timer store.Timer) error {
	// Firing may read a whole tray, so it counts as its agent's doing.
	fired, err := write(store.As(ctx, timer.Agent), s.db, func(tx *store.Tx) (bool, error) {
		conversation, _, _ := strings.Cut(timer.Subject, " ") // a departure's has a handle too
		tx.LockConversation(conversation)
		tx.LockAgents(timer.Agent)
		if !tx.ClaimTimer(timer) {
			return false, nil
		}
		switch timer.Kind {
		case timerUnanswered:
			s.Trays.fireUnanswered(tx, timer)
		case timerReminder:
			s.Trays.fireReminder(tx, timer)
		case timerAudible:
			s.Trays.fireAudible(tx, timer)
		case timerQuestion:
			s.Mail.fireQuestion(tx, timer)
		case timerChainHeld:
			s.Chains.fireChainHeld(tx, timer)
		case timerRelease:
			s.Chains.fireRelease(tx, timer)
		case timerDuty:
			s.Projects.fireDuty(tx, timer)
		case timerDependents:
			s.Projects.fireDependents(tx, timer)
		case timerSchedule:
			s.Triggers.fireSchedule(tx, timer)
		case timerProject:
			s.Projects.fireProject(tx, timer)
		case timerDeparture:
			s.Projects.fireDeparture(tx, timer)
		case store.TimerSettle:
			s.fireSettle(tx, timer)
		case store.TimerForget:
			s.fireForget(tx, timer)
		}
		return true, nil
	})
	if fired && err == nil {
		s.TimersFired.Add(1)
	}
	return err
}

// continueLater has a timer that has done one batch of its work come due behind those that are waiting.
func (s *core) continueLater(tx *store.Tx, timer store.Timer) {
	timer.DueAt = s.now()
	tx.SetTimer(timer)
}

func (s *Service) fireSettle(tx *store.Tx, timer store.Timer) {
	if timer.Step = tx.Settle(timer.Subject, timer.Agent, timer.Step, s.now()); timer.Step != 0 {
		s.continueLater(tx, timer)
	}
}

func (s *Service) fireForget(tx *store.Tx, timer store.Timer) {
	if tx.ForgetEnvelopes(timer.Agent, timer.Step) {
		s.continueLater(tx, timer)
	}
}
