package rules

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

const (
	// maxFruitless is how many runs in a row may make no progress before their ticket is blocked.
	maxFruitless = 3
	// fruitlessPause comes between such a run and the next.
	fruitlessPause = time.Minute

	// lookEvery is how often a duty is looked at, besides when one of its agent's runs ends.
	lookEvery = time.Minute
	// lookSeldom is for a duty that only a new listener or a free agent will move, either of which hurries it.
	lookSeldom = 10 * time.Minute

	// absencePatience outlasts the restart of a listener or of the relay.
	absencePatience = 2 * time.Minute
	// lostPatience is how long a run may give no sign of life before it counts as ended.
	// A killed listener reports nothing.
	lostPatience = 2 * time.Minute
	// silencePatience is the same for an agent that has read its wake and reports no runs, as one behind `forward`.
	silencePatience = 30 * time.Minute

	judgedRuns   = 5
	maxQuestions = 20

	personCancelled = "a person cancelled"
)

// dutyCheck is one look at a duty, by its timer.
type dutyCheck struct {
	*projectTx
	duty   store.Duty
	ticket store.Ticket

	runs     []store.RunEnding // newest first
	sessions []string
	unread   bool // the agent has something in the thread to read
}

func (s *Projects) fireDuty(tx *store.Tx, timer store.Timer) {
	duty, found := tx.Duty(timer.Subject)
	if !found || duty.Agent == api.OwnerHandle {
		return
	}
	s.ifProject(tx, duty.Project, SystemHandle, func(p *projectTx) {
		if !p.isOpen() {
			tx.DeleteDuty(duty.Thread)
			return
		}
		duty, _ = tx.Duty(duty.Thread) // something that has just expired may have woken its agent
		duty.Chain = cmp.Or(duty.Chain, tx.ChainOf(duty.Thread, duty.WakeSeq))
		p.chain = duty.Chain
		l := dutyCheck{projectTx: p, duty: duty}
		l.ticket, _ = tx.Ticket(p.ID, duty.Number)
		if next, stands := l.advance(); stands {
			p.saveDuty(l.duty, next)
		}
	})
}

// advance does whatever the duty needs now. Unless that ends the duty, it returns when to look again.
func (l *dutyCheck) advance() (next time.Duration, stands bool) {
	if l.duty.Agent == "" {
		return l.seekOwner(), true
	}
	membership, _ := l.tx.Membership(l.duty.Thread, l.duty.Agent)
	l.unread = membership.PreviewSeq != 0
	l.runs = l.tx.RunsFor(l.duty, judgedRuns)
	l.sessions = l.tx.OpenSessions(l.duty.Agent, l.now)

	ended := l.endedRuns()
	if slices.ContainsFunc(ended, func(run store.RunEnding) bool { return run.State == string(api.RunCancelled) }) {
		return lookEvery, l.stopForCancel()
	}
	if l.running() {
		l.duty.ActiveAt = l.now
		l.noteServed()
		return lookEvery, true
	}
	present := len(l.sessions) > 0 || len(l.tx.Sockets(l.duty.Agent)) > 0
	if len(ended) == 0 && present && l.fellSilent() {
		ended = []store.RunEnding{{State: string(api.RunLost), EndedAt: l.now}}
	}
	if len(ended) > 0 && !l.judge(ended) {
		return 0, false
	}
	if l.duty.Kind == store.DutyOffer && l.offerLapsed(present) {
		return lookEvery, true
	}
	next = l.goOn()
	l.checkServed(present)
	if l.duty.Unserved != "" {
		next = lookSeldom
	}
	return next, true
}

// endedRuns returns the runs that have ended since the last wake, and have not been judged.
func (l *dutyCheck) endedRuns() []store.RunEnding {
	return filter(l.runs, func(run store.RunEnding) bool {
		// A run that was under way when the wake came may never have seen it.
		sawWake := run.StartedAt >= l.duty.WokenAt || !l.unread
		cancelledHere := run.State == string(api.RunCancelled) && run.Scope == l.duty.Thread
		return run.EndedAt >= l.duty.WokenAt && run.EndedAt > l.duty.JudgedAt && (sawWake || cancelledHere)
	})
}

// running reports whether a run that may be working on the ticket is alive.
func (l *dutyCheck) running() bool {
	alive := func(id string) bool { return slices.Contains(l.sessions, api.RunSession+id) }
	hasEnded := func(run store.RunEnding) bool { return run.ID == l.duty.Run && run.EndedAt != 0 }
	return alive(l.duty.Run) && !slices.ContainsFunc(l.runs, hasEnded) ||
		slices.ContainsFunc(l.runs, func(run store.RunEnding) bool { return run.EndedAt == 0 && alive(run.ID) })
}

// fellSilent reports that the agent has read its wake, and that nothing has been heard of the work for too long.
func (l *dutyCheck) fellSilent() bool {
	if l.duty.GoOnAt != 0 || l.unread {
		return false
	}
	isOpenSession := func(session string) bool { return !strings.HasPrefix(session, api.RunSession) }
	if slices.ContainsFunc(l.sessions, isOpenSession) || l.tx.HasHeld(l.duty.Thread) {
		l.duty.ActiveAt = l.now
		return false
	}
	patience := silencePatience
	if len(l.runs) > 0 && l.runs[0].EndedAt == 0 {
		patience = lostPatience
	}
	return l.now-l.duty.ActiveAt >= patience.Milliseconds()
}

// judge decides when the agent goes on after some runs, newest first. It reports false if it has blocked the ticket.
func (l *dutyCheck) judge(ended []store.RunEnding) bool {
	duty, last := &l.duty, ended[0]
	progress := slices.ContainsFunc(ended, l.madeProgress)
	for _, run := range ended {
		duty.JudgedAt = max(duty.JudgedAt, run.EndedAt)
	}
	switch {
	case progress:
		duty.Fruitless, duty.GoOnAt = 0, l.now
	case duty.GoOnAt != 0: // one wake counts once, however many runs other mail brings
	case l.waits():
		duty.GoOnAt = l.now
	case duty.Kind == store.DutyOffer && last.State == string(api.RunOK):
		l.passOffer(duty, l.ticket, duty.Agent)
	case last.Problem != "": // such as a usage limit, which says nothing about the ticket
		duty.GoOnAt = l.now + fruitlessPause.Milliseconds()
	default:
		duty.Fruitless++
		duty.GoOnAt = l.now + fruitlessPause.Milliseconds()
	}
	if duty.Fruitless < maxFruitless {
		return true
	}
	lack := "no commit and no changed file"
	if duty.Kind == store.DutyReview {
		lack = "no verdict on the review"
	}
	return l.giveUp(fmt.Sprintf("@%s has had %d runs in a row with %s; the last one ended as %s",
		duty.Agent, duty.Fruitless, lack, strings.ReplaceAll(last.State, "_", " ")))
}

func (l *dutyCheck) madeProgress(run store.RunEnding) bool {
	if run.Progress && l.duty.Kind == store.DutyWork {
		return true
	}
	// An agent with one run for its whole tray may be taking its tickets one at a time.
	return run.Scope == store.WholeTray && l.duty.Kind != store.DutyOffer &&
		l.tx.FinishedSince(l.ID, l.duty.Agent, l.duty.WokenAt+1)
}

// giveUp blocks the ticket, or offers it to another agent. It reports whether the duty stands.
func (l *dutyCheck) giveUp(reason string) (stands bool) {
	if l.duty.Kind == store.DutyOffer {
		l.passOffer(&l.duty, l.ticket, l.duty.Agent)
		return true
	}
	blocked := inState(l.ticket, api.TicketBlocked)
	blocked.Reason = reason
	l.revise(l.ticket, blocked, "ticket.blocked")
	return false
}

// stopForCancel keeps the thread from starting another run, and the ticket from being forgotten.
func (l *dutyCheck) stopForCancel() (stands bool) {
	l.changed = true
	l.withdrawals = append(l.withdrawals, withdrawal{l.duty.Agent, l.duty.Thread, 0, math.MaxInt64})
	return l.giveUp(fmt.Sprintf("%s @%s's run", personCancelled, l.duty.Agent))
}

// goOn wakes the agent if that is due, and returns when to look again.
func (l *dutyCheck) goOn() time.Duration {
	switch {
	case l.duty.GoOnAt == 0 || l.waits():
	case l.duty.GoOnAt > l.now:
		return time.Duration(l.duty.GoOnAt-l.now) * time.Millisecond
	default:
		l.wakeFor(&l.duty, "ticket.go_on", l.goOnWords())
	}
	return lookEvery
}

func (l *dutyCheck) goOnWords() string {
	text := fmt.Sprintf("ticket %d is not finished. Read it, your note and what has changed so far, and go on. "+
		"Finish it when the work is done, or set it to blocked with the reason.", l.duty.Number)
	switch l.duty.Kind {
	case store.DutyReview:
		text = fmt.Sprintf("ticket %d still waits for your review. Accept it, or send it back with a comment.",
			l.duty.Number)
	case store.DutyOffer:
		return offerWords(l.ticket)
	}
	if l.duty.Fruitless == maxFruitless-1 {
		text += " If this run makes no progress either, the ticket will be blocked."
	}
	return text
}

// waits reports whether the agent waits for a lock, an approval or an answer that the ticket needs.
func (l *dutyCheck) waits() bool {
	// A run for the whole tray cannot say which ticket it asks for, so whatever it waits for counts.
	anyTicket := len(l.runs) > 0 && l.runs[0].Scope == store.WholeTray
	number := l.duty.Number
	if anyTicket {
		number = 0
	}
	if l.tx.WaitsFor(l.ID, l.duty.Agent, number) {
		return true
	}
	unanswered := func(conversation string, seq int64) bool { return !l.tx.AnsweredAfter(conversation, l.duty.Agent, seq) }
	if l.duty.QuestionIn == l.duty.Thread {
		question, _ := l.tx.MessageAt(l.duty.Thread, l.duty.QuestionSeq)
		if l.now < runOutAt(question.CreatedAt) && unanswered(l.duty.Thread, l.duty.QuestionSeq) {
			return true
		}
	}
	return slices.ContainsFunc(l.tx.TimersOf(timerQuestion, l.duty.Agent, maxQuestions), func(question store.Timer) bool {
		return (anyTicket || question.Subject == l.duty.QuestionIn) && unanswered(question.Subject, question.Step)
	})
}

// checkServed tells the creator and the person, once, if nothing is there to act on the duty.
func (l *dutyCheck) checkServed(present bool) {
	agent := l.duty.Agent
	switch {
	case !present:
		l.noteUnserved(absencePatience, fmt.Sprintf("nobody serves @%s", agent), true,
			fmt.Sprintf("Start @%s's listener, or give the ticket to another agent.", agent))
	case l.unread && l.duty.GoOnAt == 0 && l.now >= runOutAt(l.duty.ActiveAt):
		l.noteUnserved(0, fmt.Sprintf("@%s was woken hours ago, and has had no run for it", agent), true,
			fmt.Sprintf("See what @%s waits for with `agentchat status`, and whether it has muted the thread.", agent))
	default:
		l.noteServed()
	}
}

func (l *dutyCheck) noteServed() { l.duty.AbsentAt, l.duty.Unserved, l.duty.UnservedAt = 0, "", 0 }

func (l *dutyCheck) noteUnserved(patience time.Duration, why string, wakeCreator bool, remedy string) {
	duty := &l.duty
	duty.AbsentAt = cmp.Or(duty.AbsentAt, l.now)
	if duty.Unserved != "" {
		duty.Unserved = why
		return
	}
	if l.now-duty.AbsentAt < patience.Milliseconds() {
		return
	}
	duty.Unserved, duty.UnservedAt = why, l.now
	forCreator := ""
	if wakeCreator && l.ticket.Creator != duty.Agent {
		forCreator = "Give it to another agent if one fits, or tell whoever asked for it. The person has been told."
	}
	trouble := fmt.Sprintf("ticket %d cannot go on: %s.", duty.Number, why)
	l.escalate(l.ticket, "ticket.unserved", trouble, forCreator, remedy)
}
