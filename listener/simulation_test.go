package listener

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/api"
)

// TestPromisesHoldUnderRandomFaults plays days of random mail, disconnects, failures and restarts.
// The relay here never wakes anyone twice, so that nothing can cover for a wake that the loop lost.
func TestPromisesHoldUnderRandomFaults(t *testing.T) {
	for seed := range uint64(48) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			inWorld(t, func(w *world) {
				s := simulation{world: w, script: rand.New(rand.NewPCG(seed, 1)), faults: rand.New(rand.NewPCG(seed, 2))}
				w.config.PerConversation = seed%2 == 1
				w.config.Settle = time.Duration(seed/2%2) * 2 * time.Second
				if seed%3 == 0 {
					w.config.Caps = Caps{{Runs: 5, Window: time.Hour}, {Runs: 40, Window: day}}
				}
				w.start()
				for range 25 {
					s.storm()
					s.calm()
					s.checkNoLostWake()
				}
				w.stop()
				s.checkNoWastedRun()
				s.checkBoundedSpend()
				if len(w.runs) < 25 {
					t.Errorf("only %d runs: the simulation shows little", len(w.runs))
				}
			})
		})
	}
}

// simulation checks promises 1, 2 and 6 below. The world itself checks 3, that runs never overlap.
type simulation struct {
	*world
	script, faults *rand.Rand
}

func upTo(r *rand.Rand, most time.Duration) time.Duration {
	return time.Duration(r.Int64N(int64(most)))
}

func (s simulation) storm() {
	s.change(func() {
		s.onDial = func() error {
			return []error{nil, nil, errFault, &api.CloseError{RetryAfter: time.Minute}}[s.faults.IntN(4)]
		}
		s.onRead = func() (time.Duration, error) {
			return upTo(s.faults, 12*time.Second), []error{nil, nil, nil, errFault, &api.Error{RetryAfter: 20 * time.Second}}[s.faults.IntN(5)]
		}
		s.onRun = func(Run) behaviour {
			does := []behaviour{diligent, diligent, idle, broken}[s.faults.IntN(4)]
			does.takes = upTo(s.faults, []time.Duration{time.Second, time.Minute, 15 * time.Minute}[s.faults.IntN(3)])
			return does
		}
	})
	for range 1 + s.script.IntN(12) {
		peer := api.Handle(fmt.Sprint("peer", s.script.IntN(4)))
		switch s.script.IntN(14) {
		case 0:
			s.drop(errFault)
		case 1:
			s.silence()
		case 2:
			s.start()
		case 3:
			s.write("noisy", muted)
		case 4:
			s.store("notices", noticesOnly)
			s.send(api.Signal{Type: api.FrameMessage, System: true})
		case 5:
			s.send(api.Signal{Type: api.FrameMessage, From: "ada"})
		case 6:
			s.invite(api.ID(fmt.Sprint("gri_", s.script.Uint32())), peer)
		case 7:
			late := s.store(peer)
			s.pass(upTo(s.script, 5*time.Second))
			s.send(late)
		default:
			s.write(peer)
		}
		s.pass(upTo(s.script, []time.Duration{time.Second, 20 * time.Second, 3 * time.Minute}[s.script.IntN(3)]))
	}
}

// calm mends the network and waits out any backoff, run and cap. That is less than the hour after which a failure is rechecked.
func (s simulation) calm() {
	s.change(func() {
		s.onDial = func() error { return nil }
		s.onRead = func() (time.Duration, error) { return 0, nil }
	})
	s.agentIs([]behaviour{diligent, idle}[s.script.IntN(2)])
	s.pass(20 * time.Minute)
	for hold := s.listener.board.snapshot().Hold; hold != nil; hold = s.listener.board.snapshot().Hold {
		if !hold.Until.After(time.Now()) {
			s.t.Fatalf("still held by %+v", hold)
		}
		s.pass(time.Until(hold.Until) + time.Minute)
	}
}

func (s simulation) checkNoLostWake() {
	owed := OwedIn(api.TrayCounts{Invites: s.invites}, nil).marks()
	for id, card := range s.cards {
		if card.Owed() {
			owed[id] = card.Newest.MessageID
		}
	}
	for item, mark := range owed {
		if !slices.ContainsFunc(s.runs, func(run pastRun) bool { return run.Owed.marks()[item] == mark }) {
			s.t.Fatalf("no run was started for %s at %s", item, mark)
		}
	}
}

func (s simulation) checkNoWastedRun() {
	var lastFailure time.Time
	previous := map[api.ID]pastRun{}
	for i, run := range s.runs {
		if run.Owed.Empty() || slices.ContainsFunc(run.Owed.Cards, func(card api.CardCounts) bool { return card.Muted || card.Newest == nil }) {
			s.t.Fatalf("run %d started with nothing owed: %+v", i, run.Owed)
		}
		// However many wakes came during a run, the run after next needs one of its own.
		before, repeated := previous[run.ConversationID]
		woken := slices.ContainsFunc(s.wakes, func(at time.Time) bool { return !at.Before(before.looked) && !at.After(run.started) })
		rechecked := !lastFailure.IsZero() && run.started.Sub(lastFailure) >= recheckAfter
		// With a run for each conversation, a message may be seen on the tray before its frame comes.
		unseen := s.config.PerConversation && !run.Owed.marks().within(before.Owed.marks())
		if repeated && !woken && !rechecked && !unseen {
			s.t.Fatalf("run %d, at %v, was earned by no wake", i, run.started.UTC())
		}
		previous[run.ConversationID] = run
		if run.outcome.Bad() && (lastFailure.IsZero() || !s.config.PerConversation) {
			lastFailure = run.ended
		}
	}
}

func (s simulation) checkBoundedSpend() {
	for i, run := range s.runs {
		if run.Budget != s.config.Budget {
			s.t.Fatalf("run %d had a budget of %v", i, run.Budget)
		}
		for _, limit := range s.config.Caps {
			if i >= limit.Runs && run.started.Sub(s.runs[i-limit.Runs].started) < limit.Window {
				s.t.Fatalf("run %d, at %v, broke the cap of %v", i, run.started.UTC(), limit)
			}
		}
	}
}
