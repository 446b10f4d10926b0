package hooks

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/leaf/paths"
	"github.com/agentchat-go/agentchat/internal/leaf/settings"
	"github.com/agentchat-go/agentchat/listener"
)

const (
	// patience is how long a session may be silent and still keep mail from the listener.
	patience = 2 * time.Minute
	// An item starts or prolongs at most maxNudges turns, and a turn is prolonged at most maxProlongs times.
	maxNudges   = 2
	maxProlongs = 3
	// waiterGrace covers the moment between the end of a turn and the arrival of the hook that waits to wake it.
	waiterGrace = 10 * time.Second
	// haltPause leaves the first word after an interruption to whoever made it.
	haltPause = 10 * time.Second
	// refusalPause is the wait after a wake that the caps forbade or the host refused.
	refusalPause = time.Minute
	// lookLimit bounds a read of the tray that a hook waits for.
	lookLimit = 2 * time.Second
)

// session decides what an open session hears of its mail, and when it has the home's turn.
type session struct {
	home     paths.Home
	attended bool
	turn     *listener.Turn
	relay    mailRelay
	settings func() (settings.Settings, error) // the listener's
	queue    func() error                      // wakes the host; nil if a waiting hook does that
	stale    chan struct{}                     // asks for a look
	looking  chan struct{}                     // held during one, so that an older tray never replaces a newer
	// findTerminals is nil unless the session can outlive its terminal.
	findTerminals func() terminals

	mu      sync.Mutex
	choices Choices
	limits  limits

	busy, asking, bypass bool
	queuePaused          bool      // an interrupted Codex starts nothing from its queue
	heardAt              time.Time // its own latest hook; a subagent's cannot take a notice, so it does not count
	wokenAt              time.Time // a wake that no hook has followed yet
	haltedAt, refusedAt  time.Time
	refusal              string
	waiter               chan<- bool
	prolongs             int
	terminals            terminals

	serving    bool
	cutOffAt   time.Time // since when it has been deaf, or the tray unreadable
	excluded   bool      // mail is owed, but all of it is outside the session's own --from
	justTook   bool      // it has not seen the tray since it took the turn
	handedOver bool      // it lost the turn in the middle of some mail, and has not been told
	deaf       bool      // the socket is down
	unreadable error     // why the last look failed
	owed       listener.Owed
	current    bool // nothing is known to have changed owed
	changes    int
	items      items
}

func newSession(home paths.Home, attended bool, relay mailRelay, queue func() error) *session {
	return &session{
		home: home, attended: attended, turn: listener.NewTurn(home), relay: relay, settings: listenerSettings(home), queue: queue,
		stale: make(chan struct{}, 1), looking: make(chan struct{}, 1), heardAt: time.Now(), items: items{},
	}
}

// handle takes in an event and answers it.
func (s *session) handle(ctx context.Context, e Event, choices Choices) Answer {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.choices = choices
	s.noteLocked(e)
	s.settleLocked()
	if s.serving && e.Kind != BeforeEdit && (s.justTook || e.Kind == Start || e.Kind == Stop) {
		s.mu.Unlock()
		ctx, cancel := context.WithTimeout(ctx, lookLimit)
		err := s.look(ctx)
		cancel()
		s.mu.Lock()
		if err != nil {
			s.outdateLocked()
		}
	}
	defer s.settleLocked()
	switch {
	case e.Kind == Start && e.Subagent:
		return Answer{Context: s.briefLocked(e)}
	case e.Subagent:
	case e.Kind == Start:
		return Answer{Context: s.withHandOverLocked(s.briefLocked(e))}
	case e.Kind == Stop:
		if reason := s.prolongLocked(e); reason != "" {
			return Answer{Block: s.withHandOverLocked(reason)}
		}
	case e.Kind == Prompt && e.Woken && (!s.serving || !s.mayActLocked()):
		// Only now has the host said which mode it is in, or the wake came too late.
		s.busy = false
		return Answer{Block: "AgentChat: mail is waiting, but this session is not woken for it. `agentchat hooks status` says why."}
	case e.Kind == Prompt, e.Kind == AfterTool, e.Kind == AfterEdit:
		return Answer{Context: s.withHandOverLocked(s.noticeLocked())}
	}
	return Answer{}
}

func (s *session) noteLocked(e Event) {
	s.asking = e.Kind == Asking || s.asking && e.Kind == Start
	if e.OurTool && e.Kind == AfterTool {
		s.outdateLocked()
	}
	if e.Subagent {
		return
	}
	s.heardAt, s.wokenAt, s.queuePaused = time.Now(), time.Time{}, e.Kind == Halt && e.Host == Codex
	if e.Bypass != nil {
		s.bypass = *e.Bypass
	}
	if byPerson := e.Kind == Start && !e.Compacted || e.Kind == Prompt && !e.Woken; byPerson && s.findTerminals != nil {
		s.terminals = s.findTerminals()
	}
	switch e.Kind {
	case Start:
		// Codex starts a session only with its first prompt.
		s.busy = s.busy || e.Host == Codex && !e.Compacted
	case Prompt:
		s.busy, s.prolongs = true, 0
	case Halt:
		s.busy, s.haltedAt = false, time.Now()
	default:
		s.busy = true // at a Stop too, until it is known not to be prolonged
	}
}

// fellIdle takes the host's word that the turn was over at a time, unless a hook has come since.
func (s *session) fellIdle(at time.Time) {
	s.change(func() {
		if s.busy && at.After(s.heardAt) {
			s.noteLocked(Event{Kind: Halt})
		}
	})
}

// mayActLocked reports whether a peer's mail may start or prolong a turn.
func (s *session) mayActLocked() bool {
	return (!s.bypass || s.choices.WakeBypass) && !s.terminals.closed()
}

func (s *session) briefLocked(e Event) string {
	switch {
	case !s.serving:
		return servedElsewhere
	case !s.current:
		return ""
	case s.owed.Empty():
		return "Nothing is owed. A notice will say when mail comes, so do not poll for it."
	case e.Subagent:
		return "Owed, and for the main agent to answer: " + s.owed.String() + "."
	}
	s.items.notice(s.owed)
	return "Waiting for you:\n" + describe(s.owed)
}

// withHandOverLocked puts word of a hand-over before text. Any later, it would forbid the mail that text names.
func (s *session) withHandOverLocked(text string) string {
	if !s.handedOver {
		return text
	}
	s.handedOver = false
	return strings.TrimSpace(handedOverNote + "\n" + text)
}

func (s *session) noticeLocked() string {
	news := s.items.pick(s.owed, func(t told) bool { return !t.noticed })
	if !s.serving || !s.current || news.Empty() {
		return ""
	}
	s.items.notice(news)
	return "AgentChat: new mail. Deal with it before this turn ends, and at once if it is urgent.\n" + describe(news)
}

// prolongLocked returns the reason not to stop, or "" and lets the turn end.
func (s *session) prolongLocked(e Event) string {
	if !e.Prolonged {
		s.prolongs = 0
	}
	due := s.items.pick(s.owed, func(t told) bool { return t.nudges < maxNudges })
	if s.busy = s.serving && s.current && s.mayActLocked() && s.prolongs < maxProlongs && !due.Empty() && s.chargeLocked(due); !s.busy {
		return ""
	}
	s.prolongs++
	s.items.notice(due)
	return "AgentChat: mail is still owed.\n" + describe(due)
}

// chargeLocked reports whether the caps allow a nudge for owed, and if so counts it.
func (s *session) chargeLocked(owed listener.Owed) bool {
	if err := listener.ChargeSession(s.home, s.limits.caps, s.limits.maxCost, owed); err != nil {
		s.refusedAt, s.refusal = time.Now(), err.Error()
		return false
	}
	s.items.nudge(owed)
	return true
}

func (s *session) newsLocked() listener.Owed {
	return s.items.pick(s.owed, func(t told) bool { return t.nudges == 0 })
}

// answeringLocked reports whether the session is in a turn, with mail that it has been told of.
func (s *session) answeringLocked() bool {
	return (s.busy || s.asking) && slices.ContainsFunc(slices.Collect(maps.Values(s.items)), func(t told) bool { return t.noticed })
}

// absenceLocked says why the session would not see to mail soon, or "" if it would.
func (s *session) absenceLocked() string {
	silence := time.Since(s.heardAt)
	// A relay that restarts must not give the listener mail whose answer is being written.
	ridesOut := s.serving && s.answeringLocked() && time.Since(s.cutOffAt) < patience
	switch {
	case !s.attended:
		return "it is a script's run"
	case s.deaf && !ridesOut:
		return "the relay cannot be reached"
	case s.unreadable != nil && !ridesOut:
		return s.unreadable.Error()
	case s.excluded:
		return "all that is owed is outside its --from"
	case !s.wokenAt.IsZero():
		return why(time.Since(s.wokenAt) >= patience, "it did not respond to a wake")
	case s.busy || s.asking:
		return why(silence >= patience, "it has been silent for "+listener.Span(patience))
	case s.terminals.closed():
		return "its terminal has closed"
	case !s.mayActLocked():
		return "it is idle with permissions bypassed; `hooks add --wake-bypass` lets mail wake it"
	case time.Since(s.refusedAt) < refusalPause:
		return s.refusal
	case s.queuePaused, s.queue == nil && s.waiter == nil && silence >= waiterGrace:
		return "it cannot be woken until its next turn ends"
	}
	return why(!s.owed.Empty() && s.newsLocked().Empty() && silence >= patience, "it left mail unanswered")
}

func why(holds bool, reason string) string {
	if holds {
		return reason
	}
	return ""
}

// settleLocked takes or gives up the turn, and wakes the session if that is due. It follows every change, and every second.
func (s *session) settleLocked() {
	if !s.deaf && s.unreadable == nil {
		s.cutOffAt = time.Time{}
	} else if s.cutOffAt.IsZero() {
		s.cutOffAt = time.Now()
	}
	switch {
	case s.absenceLocked() != "":
		s.yieldLocked()
	case !s.serving:
		if s.serving = s.turn.Take(); s.serving {
			s.justTook = true
			s.outdateLocked() // whoever had the turn may have answered
		}
	case s.current && !s.busy && !s.asking && s.wokenAt.IsZero() && time.Since(s.haltedAt) >= haltPause && (s.queue != nil || s.waiter != nil):
		if news := s.newsLocked(); !news.Empty() && s.chargeLocked(news) {
			s.wakeLocked()
		}
	}
}

func (s *session) yieldLocked() {
	if !s.serving {
		return
	}
	s.turn.Release()
	s.serving = false
	if s.answeringLocked() {
		s.handedOver = true
		for it, t := range s.items {
			s.items[it] = told{nudges: t.nudges} // what is still owed on its return is noticed again
		}
	}
}

func (s *session) wakeLocked() {
	s.wokenAt = time.Now()
	if s.queue == nil {
		s.waiter <- true
		s.waiter = nil
		return
	}
	go func() {
		if err := s.queue(); err != nil {
			s.change(func() { s.wokenAt, s.refusedAt, s.refusal = time.Time{}, time.Now(), err.Error() })
		}
	}()
}

func (s *session) change(apply func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	apply()
	s.settleLocked()
}

// await reports whether the caller is to wake the session. Every turn adds a waiter, so the newest retires the last.
func (s *session) await(ctx context.Context) bool {
	wake := make(chan bool, 1)
	s.change(func() {
		if s.waiter != nil {
			s.waiter <- false
		}
		s.waiter = wake
	})
	select {
	case woken := <-wake:
		return woken
	case <-ctx.Done():
	}
	s.change(func() {
		if s.waiter == wake {
			s.waiter = nil
		}
	})
	return false
}

// State is what `hooks status` shows of an open session.
type State struct {
	Activity api.Activity `json:"activity"`
	Serving  bool         `json:"serving"`
	Owed     int          `json:"owed"`          // as far as it knows
	Why      string       `json:"why,omitempty"` // it is not serving
}

func (s *session) state() State {
	s.mu.Lock()
	defer s.mu.Unlock()
	state := State{Activity: api.ActivityIdle, Serving: s.serving, Owed: len(s.items)}
	if s.asking {
		state.Activity = api.ActivityWaiting
	} else if s.busy {
		state.Activity = api.ActivityWorking
	}
	if !s.serving {
		state.Why = cmp.Or(s.absenceLocked(), "another session or the listener's run does")
	}
	return state
}
