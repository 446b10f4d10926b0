package rules

import (
	"slices"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

// The timers that wake an agent again. When one fires it looks at the tray as it is then, so none
// ever needs cancelling.
const (
	timerUnanswered = "unanswered" // one for each agent
	timerReminder   = "reminder"   // the subject is a deferred conversation
	timerAudible    = "audible"    // the subject is a handle or conversation that is no longer muted
)

const maxWakeList = 50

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

// owedMail is what is owed: the cards and invites that should wake an agent.
type owedMail struct {
	cards   []card
	invites []store.Invite
}

func (s *Trays) owed(tx *store.Tx, agent string) owedMail {
	cards, _ := s.cards(tx, agent)
	return owedMail{slices.DeleteFunc(cards, func(c card) bool { return c.audibleAt == 0 }), waitingInvites(tx, agent)}
}

// fireUnanswered sends the latest rung that has come due since the timer was
// set for, and sets the timer for the next.
func (s *Trays) fireUnanswered(tx *store.Tx, timer store.Timer) {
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

func (s *Trays) rewake(tx *store.Tx, agent string, cards []card, step int64) {
	ids := each(cards[:min(len(cards), maxWakeList)], func(c card) string { return c.Conversation.ID })
	frame := EncodeFrame(api.FrameWake, api.WakePayload{
		Reason: api.ReasonUnanswered, ConversationIDs: ids, Step: step, At: at(s.now()),
	})
	s.signal(tx, agent, rewakeSockets, frame, frame)
}

func (s *Trays) fireReminder(tx *store.Tx, timer store.Timer) {
	membership, ok := tx.Membership(timer.Subject, timer.Agent)
	if !ok || membership.DeferStep != timer.Step || membership.RemindedAt != 0 {
		return
	}
	membership.RemindedAt = s.now()
	tx.SaveMembership(membership)
	if s.card(tx, membership, s.mutesOf(tx, membership.Agent)).audibleAt == 0 {
		return
	}
	anchor, _ := tx.MessageAt(timer.Subject, membership.PreviewSeq)
	frame := EncodeFrame(api.FrameWake, api.WakePayload{
		Reason: api.ReasonReminder, ConversationID: timer.Subject, AnchorMessageID: anchor.ID, Step: timer.Step,
		At: at(membership.RemindedAt),
	})
	s.signal(tx, membership.Agent, everySocket, frame, frame)
	startLadder(tx, membership.RemindedAt, membership.Agent)
}

func (s *Trays) fireAudible(tx *store.Tx, timer store.Timer) {
	if s.mutesOf(tx, timer.Agent).has(timer.Subject) {
		return
	}
	tx.DeleteMute(timer.Agent, timer.Subject)
	covered := slices.DeleteFunc(s.owed(tx, timer.Agent).cards, func(c card) bool {
		return c.Conversation.ID != timer.Subject && !tx.HasUnreadFrom(c.Membership, timer.Subject)
	})
	if len(covered) == 0 {
		return
	}
	// A relay that was down sends only the last of the rungs that it missed.
	ended := timer.DueAt - audibleLadder[timer.Step-1].Milliseconds()
	step := timer.Step
	for ; step < int64(len(audibleLadder)); step++ {
		if next := ended + audibleLadder[step].Milliseconds(); next > s.now() {
			tx.SetTimer(store.Timer{
				Kind: timerAudible, Agent: timer.Agent, Subject: timer.Subject, Step: step + 1, DueAt: next,
			})
			break
		}
	}
	s.rewake(tx, timer.Agent, covered, step)
}
