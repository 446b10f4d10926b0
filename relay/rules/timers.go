package rules

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

// Kinds of timer. When one fires it looks at the tray as it is then, so none
// ever needs cancelling.
const (
	timerUnanswered = "unanswered" // one for each agent
	timerReminder   = "reminder"   // the subject is a deferred conversation
	timerAudible    = "audible"    // the subject is a handle or conversation that is no longer muted
)

const (
	timerPage   = 64
	maxWakeList = 50
)

var (
	// unansweredLadder is measured from the newest thing owed.
	unansweredLadder = [...]time.Duration{time.Minute, 5 * time.Minute, 30 * time.Minute, 3 * time.Hour}
	// audibleLadder is measured from the end of a mute.
	audibleLadder = [...]time.Duration{0, 5 * time.Minute, 30 * time.Minute, 3 * time.Hour}
)

// startLadder makes sure that the trays of locked agents are looked at a first
// rung after news. A burst writes each timer once.
func startLadder(tx *store.Tx, newsAt store.Millis, agents ...string) {
	tx.EnsureTimer(store.Timer{Kind: timerUnanswered, DueAt: newsAt + unansweredLadder[0].Milliseconds()}, agents...)
}

// wakeWhenAudible wakes the agent at a time if target's messages are owed then.
func wakeWhenAudible(tx *store.Tx, agent, target string, when store.Millis) {
	tx.SetTimer(store.Timer{Kind: timerAudible, Agent: agent, Subject: target, Step: 1, DueAt: when})
}

// FireTimers does the work that is due. Any node may; each timer fires on one.
func (s *Service) FireTimers(ctx context.Context) error {
	for {
		due, err := read(ctx, s, func(tx *store.Tx) ([]store.Timer, error) { return tx.DueTimers(s.now(), timerPage), nil })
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
	fired, err := write(store.As(ctx, timer.Agent), s, func(tx *store.Tx) (bool, error) {
		conversation, _, _ := strings.Cut(timer.Subject, " ") // a departure's has a handle too
		tx.LockConversation(conversation)
		tx.LockAgents(timer.Agent)
		if !tx.ClaimTimer(timer) {
			return false, nil
		}
		switch timer.Kind {
		case timerUnanswered:
			s.fireUnanswered(tx, timer)
		case timerReminder:
			s.fireReminder(tx, timer)
		case timerAudible:
			s.fireAudible(tx, timer)
		case timerQuestion:
			s.fireQuestion(tx, timer)
		case timerChainHeld:
			s.fireChainHeld(tx, timer)
		case timerRelease:
			s.fireRelease(tx, timer)
		case timerDuty:
			s.fireDuty(tx, timer)
		case timerDependents:
			s.fireDependents(tx, timer)
		case timerSchedule:
			s.fireSchedule(tx, timer)
		case timerProject:
			s.fireProject(tx, timer)
		case timerDeparture:
			s.fireDeparture(tx, timer)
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

// debts is what is owed: the cards and invites that should wake an agent.
type debts struct {
	cards   []card
	invites []store.Invite
}

func (s *Service) owed(tx *store.Tx, agent string) debts {
	cards, _ := s.cards(tx, agent)
	return debts{slices.DeleteFunc(cards, func(c card) bool { return c.audibleAt == 0 }), waitingInvites(tx, agent)}
}

// fireUnanswered sends the latest rung that has come due since the timer was
// set for, and sets the timer for the next.
func (s *Service) fireUnanswered(tx *store.Tx, timer store.Timer) {
	owed := s.owed(tx, timer.Agent)
	var newest store.Millis
	for _, c := range owed.cards {
		newest = max(newest, c.audibleAt, c.RemindedAt)
	}
	for _, invite := range owed.invites {
		newest = max(newest, invite.CreatedAt)
	}
	if newest == 0 {
		return
	}
	var step int64
	for i, offset := range unansweredLadder {
		rung := newest + offset.Milliseconds()
		if rung > s.now() {
			tx.SetTimer(store.Timer{Kind: timerUnanswered, Agent: timer.Agent, DueAt: rung})
			break
		}
		if rung >= timer.DueAt {
			step = int64(i + 1)
		}
	}
	if step > 0 {
		s.rewake(tx, timer.Agent, owed.cards, step)
	}
}

func (s *Service) rewake(tx *store.Tx, agent string, cards []card, step int64) {
	ids := each(cards[:min(len(cards), maxWakeList)], func(c card) string { return c.Conversation.ID })
	frame := EncodeFrame(api.FrameWake, api.WakePayload{Reason: api.ReasonUnanswered, ConversationIDs: ids, Step: step, At: at(s.now())})
	s.signal(tx, agent, rewakeSockets, frame, frame)
}

func (s *Service) fireReminder(tx *store.Tx, timer store.Timer) {
	seat, ok := tx.Seat(timer.Subject, timer.Agent)
	if !ok || seat.DeferStep != timer.Step || seat.RemindedAt != 0 {
		return
	}
	seat.RemindedAt = s.now()
	tx.SaveSeat(seat)
	if s.card(tx, seat, s.mutesOf(tx, seat.Agent)).audibleAt == 0 {
		return
	}
	anchor, _ := tx.MessageAt(timer.Subject, seat.PreviewSeq)
	frame := EncodeFrame(api.FrameWake, api.WakePayload{
		Reason: api.ReasonReminder, ConversationID: timer.Subject, AnchorMessageID: anchor.ID, Step: timer.Step, At: at(seat.RemindedAt),
	})
	s.signal(tx, seat.Agent, everySocket, frame, frame)
	startLadder(tx, seat.RemindedAt, seat.Agent)
}

func (s *Service) fireAudible(tx *store.Tx, timer store.Timer) {
	if s.mutesOf(tx, timer.Agent).has(timer.Subject) {
		return
	}
	tx.DeleteMute(timer.Agent, timer.Subject)
	covered := slices.DeleteFunc(s.owed(tx, timer.Agent).cards, func(c card) bool {
		return c.Conversation.ID != timer.Subject && !tx.HasUnreadFrom(c.Seat, timer.Subject)
	})
	if len(covered) == 0 {
		return
	}
	// A relay that was down sends only the last of the rungs that it missed.
	ended := timer.DueAt - audibleLadder[timer.Step-1].Milliseconds()
	step := timer.Step
	for ; step < int64(len(audibleLadder)); step++ {
		if next := ended + audibleLadder[step].Milliseconds(); next > s.now() {
			tx.SetTimer(store.Timer{Kind: timerAudible, Agent: timer.Agent, Subject: timer.Subject, Step: step + 1, DueAt: next})
			break
		}
	}
	s.rewake(tx, timer.Agent, covered, step)
}

// again has a timer that has done one batch of its work come due behind those that are waiting.
func (s *Service) again(tx *store.Tx, timer store.Timer) {
	timer.DueAt = s.now()
	tx.SetTimer(timer)
}

func (s *Service) fireSettle(tx *store.Tx, timer store.Timer) {
	if timer.Step = tx.Settle(timer.Subject, timer.Agent, timer.Step, s.now()); timer.Step != 0 {
		s.again(tx, timer)
	}
}

func (s *Service) fireForget(tx *store.Tx, timer store.Timer) {
	if tx.ForgetEnvelopes(timer.Agent, timer.Step) {
		s.again(tx, timer)
	}
}
