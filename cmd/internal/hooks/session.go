package hooks

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/claim"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/proc"
	"github.com/agentchat-go/agentchat/listener/budget"
	"github.com/agentchat-go/agentchat/listener/inbox"
	"github.com/agentchat-go/agentchat/listener/lease"
	"github.com/agentchat-go/agentchat/listener/pause"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

const (
	// silenceLimit is how long a session may be silent and still keep mail from the listener.
	silenceLimit = 2 * time.Minute
	// An item starts or prolongs at most maxNudges turns, and a turn is prolonged at most maxProlongs times.
	maxNudges   = 2
	maxProlongs = 3
	// waiterGrace covers the moment between the end of a turn and the arrival of the hook that waits to wake it.
	waiterGrace = 10 * time.Second
	// haltPause leaves the first word after an interruption to whoever made it.
	haltPause = 10 * time.Second
	// refusalPause is the wait after a wake that the caps forbade or the host refused.
	refusalPause = time.Minute
	// refreshLimit bounds a read of the tray that a hook waits for.
	refreshLimit = 2 * time.Second
)

// session decides what an open session hears of its mail and, in serving.go, when it serves the mail and is woken.
type session struct {
	home           paths.Home
	attended       bool
	mail           *claim.Mail
	lease          *lease.Keeper
	relay          mailRelay
	inbox          *inbox.Inbox
	queue          func() error  // wakes the host; nil if a waiting hook does that
	refreshing     chan struct{} // held during a read of the tray, so that an older one never replaces a newer
	listenerLimits func(context.Context) (limits, error)
	// findTerminals is nil unless the session can outlive its terminal.
	findTerminals func() []proc.Info

	mu      sync.Mutex
	choices Choices
	limits  limits

	busy, asking, bypass bool
	queuePaused          bool      // the host starts nothing from its queue until a person has spoken
	heardAt              time.Time // its own latest hook; a subagent's cannot take a notice, so it does not count
	wokenAt              time.Time // a wake that no hook has followed yet
	haltedAt, refusedAt  time.Time
	refusal              string
	waiter               chan<- bool
	prolongs             int
	terminals            terminals

	serving    bool
	cutOffAt   time.Time // since when it has been offline, or the tray unreadable
	excluded   bool      // mail is owed, but none of it is for the session
	unleased   bool      // it has its home's mail, but another machine has the lease
	justTook   bool      // it has not seen the tray since it began to serve
	handedOver bool      // it stopped serving in the middle of some mail, and has not been told
	offline    bool      // the socket is down
	unreadable error     // why the last read failed
	readAt     time.Time // when the last one began
	owed       inbox.Owed
	current    bool // nothing is known to have changed owed
	changes    int
	items      items
}

func newSession(home paths.Home, attended bool, relay mailRelay, handle api.Handle, queue func() error) *session {
	s := &session{
		relay:          relay,
		home:           home,
		attended:       attended,
		mail:           claim.OnMail(home),
		lease:          lease.New(relay, lease.NewHolder(), api.HolderSession),
		queue:          queue,
		refreshing:     make(chan struct{}, 1),
		listenerLimits: listenerLimits(home),
		heardAt:        time.Now(),
		items:          items{},
	}
	s.lease.SetBusy(true) // no challenge reaches a session's socket
	s.inbox = inbox.New(inbox.Options{Relay: relay, Handle: handle, OnConnection: func(c inbox.Connection) {
		s.change(func() { s.offline = c.Err != nil })
	}})
	return s
}

// handle takes in an event and answers it.
func (s *session) handle(ctx context.Context, e codingagent.Event, choices Choices) codingagent.Reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.choices = choices
	s.noteLocked(e)
	s.reconcileLocked()
	needsFreshTray := s.justTook || e.Kind == codingagent.Start || e.Kind == codingagent.Stop
	if s.serving && needsFreshTray && e.Kind != codingagent.BeforeEdit {
		s.mu.Unlock()
		ctx, cancel := context.WithTimeout(ctx, refreshLimit)
		err := s.refresh(ctx).Err
		cancel()
		s.mu.Lock()
		if err != nil {
			s.outdateLocked()
		}
	}
	defer s.reconcileLocked()
	switch {
	case e.Kind == codingagent.Start && e.Subagent:
		return codingagent.Reply{Context: s.briefLocked(e)}
	case e.Subagent:
	case e.Kind == codingagent.Start:
		return codingagent.Reply{Context: s.withHandOverLocked(s.briefLocked(e))}
	case e.Kind == codingagent.Stop:
		if reason := s.prolongLocked(e); reason != "" {
			return codingagent.Reply{Block: s.withHandOverLocked(reason)}
		}
	case e.Kind == codingagent.Prompt && e.Opening:
		s.busy = false
		return codingagent.Reply{Block: "AgentChat: this session is ready. " +
			"That line only started its hooks, and the model was not asked."}
	case e.Kind == codingagent.Prompt && e.Woken && (!s.serving || !s.mayActLocked()):
		// Only now has the host said which mode it is in, or the wake came too late.
		s.busy = false
		return codingagent.Reply{Block: "AgentChat: mail is waiting, but this session is not woken for it. " +
			"`agentchat hooks status` says why."}
	case e.Kind == codingagent.Prompt, e.Kind == codingagent.AfterTool, e.Kind == codingagent.AfterEdit:
		return codingagent.Reply{Context: s.withHandOverLocked(s.noticeLocked())}
	}
	return codingagent.Reply{}
}

func (s *session) noteLocked(e codingagent.Event) {
	s.asking = e.Kind == codingagent.Asking || s.asking && e.Kind == codingagent.Start
	if e.OurTool && e.Kind == codingagent.AfterTool {
		s.outdateLocked()
	}
	if e.Subagent {
		return
	}
	s.heardAt, s.wokenAt = time.Now(), time.Time{}
	s.queuePaused = e.Unwakeable
	if e.Bypass != nil {
		s.bypass = *e.Bypass
	}
	byPerson := e.Kind == codingagent.Start && !e.Compacted || e.Kind == codingagent.Prompt && !e.Woken
	if byPerson && s.findTerminals != nil {
		s.terminals = s.findTerminals()
	}
	switch e.Kind {
	case codingagent.Start:
		s.busy = s.busy || e.InTurn
	case codingagent.Prompt:
		s.busy, s.prolongs = true, 0
	case codingagent.Halt:
		s.busy, s.haltedAt = false, time.Now()
	default:
		s.busy = true // at a Stop too, until it is known not to be prolonged
	}
}

// fellIdle takes the host's word that the turn was over at a time, unless a hook has come since.
func (s *session) fellIdle(at time.Time) {
	s.change(func() {
		if s.busy && at.After(s.heardAt) {
			s.noteLocked(codingagent.Event{Kind: codingagent.Halt})
		}
	})
}

// mayActLocked reports whether a peer's mail may start or prolong a turn.
func (s *session) mayActLocked() bool {
	return (!s.bypass || s.choices.WakeBypass) && !s.terminals.closed()
}

func (s *session) briefLocked(e codingagent.Event) string {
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
func (s *session) prolongLocked(e codingagent.Event) string {
	if !e.Prolonged {
		s.prolongs = 0
	}
	due := s.items.pick(s.owed, func(t told) bool { return t.nudges < maxNudges })
	mayProlong := s.serving && s.current && s.mayActLocked() && s.prolongs < maxProlongs
	s.busy = mayProlong && !due.Empty() && s.chargeLocked(due)
	if !s.busy {
		return ""
	}
	s.prolongs++
	s.items.notice(due)
	return "AgentChat: mail is still owed.\n" + describe(due)
}

// chargeLocked reports whether the caps and the owner allow a nudge for owed, and if so counts it.
func (s *session) chargeLocked(owed inbox.Owed) bool {
	err := checkNotPaused(s.home)
	if err == nil {
		err = budget.ChargeSession(s.home, s.limits.caps, owed.Causes())
	}
	if err != nil {
		s.refusedAt, s.refusal = time.Now(), err.Error()
		return false
	}
	s.items.nudge(owed)
	return true
}

func checkNotPaused(home paths.Home) error {
	state, err := pause.Read(home)
	if err == nil && state.Holds(time.Now()) {
		return errors.New("the agent is " + state.String())
	}
	return err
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
	state := State{Activity: api.ActivityIdle, Serving: s.serving && !s.unleased, Owed: len(s.items)}
	if s.asking {
		state.Activity = api.ActivityWaiting
	} else if s.busy {
		state.Activity = api.ActivityWorking
	}
	if !s.serving {
		state.Why = cmp.Or(s.whyUnavailableLocked(), "another session or the listener's run does")
	} else if s.unleased {
		holder, _ := s.lease.Lease()
		state.Why = holder.Who() + " does"
	}
	return state
}
