package listener

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/claim"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/listener/control"
	"github.com/agentchat-go/agentchat/listener/inbox"
	"github.com/agentchat-go/agentchat/listener/run"
)

// The long form of this test is in soak_test.go.
func TestPromisesHoldUnderRandomFaults(t *testing.T) {
	for seed := range seeds(48) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			if played := playOneMachine(t, seed); played.runs < 10 || seed%4 == 3 && played.mostAtOnce < 2 {
				t.Errorf("the simulation shows little: %+v", played)
			}
		})
	}
}

// seeds returns how many to play. `make race` asks for fewer, since each is many times slower there.
func seeds(all uint64) uint64 {
	if testing.Short() {
		return all / 4
	}
	return all
}

// tally is what a seed has played.
type tally struct {
	// wakes counts the messages and invites that were owed a run, and came while faults were being injected.
	wakes            int
	runs, mostAtOnce int
	pauses           int
}

// playOneMachine plays days of random mail, disconnects, failures, open sessions, pauses, restarts and kills,
// through Serve. A quarter of the seeds have parallel runs.
// The relay here never wakes anyone twice, so that nothing can cover for a wake that the loop lost.
func playOneMachine(t *testing.T, seed uint64) (played tally) {
	inWorld(t, func(w *world) {
		s := simulation{
			world: w, played: &played,
			script: rand.New(rand.NewPCG(seed, 1)), faults: rand.New(rand.NewPCG(seed, 2)),
		}
		w.settings.PerConversation = seed%2 == 1
		w.settings.Settle = config.Milliseconds(seed / 2 % 2 * 2000)
		if seed%3 == 0 {
			w.settings.MaxRuns = "5/h,40/d"
		}
		if seed%4 == 3 {
			w.settings.Parallel = 3
		}
		w.start()
		for range 10 {
			s.storm()
			s.calm()
			s.checkNoLostWake()
		}
		w.stop()
		s.checkNoWastedRun()
		s.checkBoundedSpend()
		played.runs, played.mostAtOnce = len(w.runs), w.mostAtOnce
	})
	return played
}

// Without its lock, the run of a killed listener overlaps the next, and the world must notice.
func TestTheSimulationNoticesAnOverlap(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start()
		w.write("bob")
		w.kill(time.Minute, false)
		w.start()
		w.pass(time.Hour)
		if w.overlaps != 1 {
			t.Errorf("%d overlaps, want 1", w.overlaps)
		}
		w.overlaps = 0
	})
}

// simulation checks that no wake is lost, no run wasted, spend is bounded and the status true.
// The world itself checks that runs never overlap.
type simulation struct {
	*world
	script, faults *rand.Rand
	played         *tally
}

var (
	limited = behaviour{result: run.Result{State: api.RunFailed, Problem: api.WaitUsageLimit, Detail: "limited"}}
	refused = behaviour{result: run.Result{State: api.RunFailed, Problem: api.WaitRetryAfter, Detail: "refused", RetryAfter: 9 * time.Minute}}
)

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
		s.onRun = func(run.Spec) behaviour {
			does := []behaviour{diligent, diligent, diligent, idle, idle, broken, broken, limited, refused}[s.faults.IntN(9)]
			does.takes = upTo(s.faults, []time.Duration{time.Second, time.Minute, 15 * time.Minute}[s.faults.IntN(3)])
			return does
		}
	})
	for range 1 + s.script.IntN(12) {
		// Whatever comes next finds these wakes on their way: settling, being read, or waiting for a run.
		for range s.script.IntN(5) {
			s.write(s.anyPeer())
			s.played.wakes++
			s.pass(upTo(s.script, 3*time.Second))
			s.checkStatusIsTrue()
		}
		peer := s.anyPeer()
		switch s.script.IntN(19) {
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
			s.played.wakes++
		case 7:
			late := s.store(peer)
			s.pass(upTo(s.script, 5*time.Second))
			s.send(late)
			s.played.wakes++
		case 8:
			s.kill(upTo(s.script, 10*time.Second), true)
			s.start()
		case 9:
			s.openSession(upTo(s.script, 2*time.Minute))
		case 10:
			s.pauseFor(time.Millisecond + upTo(s.script, 5*time.Minute))
		default:
			s.write(peer)
			s.played.wakes++
		}
		s.pass(upTo(s.script, []time.Duration{time.Second, 20 * time.Second, 3 * time.Minute}[s.script.IntN(3)]))
		s.checkStatusIsTrue()
	}
}

func (s simulation) anyPeer() api.Handle { return api.Handle(fmt.Sprint("peer", s.script.IntN(4))) }

// pauseFor pauses the agent for a while, in which no run may start.
func (s simulation) pauseFor(length time.Duration) {
	s.pause(length, false)
	s.played.pauses++
	s.change(func() { s.pausedUntil = time.Now().Add(length) })
}

// openSession has a session serve the mail for a while, if it can get it.
func (s simulation) openSession(lasts time.Duration) {
	if mail := claim.OnMail(s.home); mail.TakeForSession() {
		done := s.beginAnswering()
		time.AfterFunc(lasts, func() {
			done()
			mail.Release()
		})
	}
}

// calm mends the network and waits out any backoff, run and cap.
func (s simulation) calm() {
	s.change(func() {
		s.onDial = func() error { return nil }
		s.onRead = func() (time.Duration, error) { return 0, nil }
	})
	s.agentIs([]behaviour{diligent, idle}[s.script.IntN(2)])
	s.pass(20 * time.Minute)
	for {
		s.checkStatusIsTrue()
		switch wait := s.listener.Status().Wait; {
		case wait.Reason.Holds():
			s.pass(time.Until(wait.Until))
		case wait.Reason == api.WaitRunning:
			s.pass(time.Minute)
		default:
			return
		}
	}
}

// unshown returns what is owed and has been shown to no run.
func (s simulation) unshown() (items []inbox.Item) {
	s.change(func() {
		tray := api.TrayCounts{Invites: s.invites, Cards: slices.Collect(maps.Values(s.cards))}
		items = slices.DeleteFunc(inbox.OwedIn(tray, nil).Items(), func(item inbox.Item) bool { return s.shown[item] })
	})
	return items
}

// checkStatusIsTrue wants every wait to end in the future or to name what will end it, and that to be so.
func (s simulation) checkStatusIsTrue() {
	status := s.listener.Status()
	var answering, hears bool
	s.change(func() { answering, hears = s.answering > 0, s.socket != nil && !s.socket.silent })
	wait, truthful := status.Wait, false
	switch wait.Reason {
	case api.WaitRunning:
		// The end of a killed listener's run takes a moment to be noticed.
		if truthful = answering; status.Phase == control.Starting && !answering {
			s.pass(20 * time.Millisecond)
			truthful = s.listener.Status().Phase != control.Starting
		}
	case api.WaitIdle, api.WaitUnanswered:
		truthful = !hears || len(s.unshown()) == 0
	case api.WaitRecheck:
		truthful = (!hears || len(s.unshown()) == 0) && wait.Until.After(time.Now())
	case api.WaitSession:
		truthful = answering || s.readsOnceTheMailIsFree()
	case api.WaitTray:
		truthful = s.reading()
	case api.WaitTrayError:
		truthful = wait.Until.After(time.Now()) || s.reading()
	default:
		truthful = wait.Until.After(time.Now())
	}
	if !truthful || wait.Detail == "" {
		s.t.Fatalf("at %v the status shows %+v, with %v unshown", time.Now().UTC(), wait, s.unshown())
	}
}

// reading reports whether a read of the tray may be under way.
func (s simulation) reading() (reading bool) {
	s.change(func() { reading = len(s.reads) > 0 && time.Since(s.reads[len(s.reads)-1]) <= inbox.ReadLimit })
	return reading
}

func (s simulation) readsOnceTheMailIsFree() bool {
	if !s.reading() {
		s.pass(mailClaimEvery)
	}
	return s.reading()
}

func (s simulation) checkNoLostWake() {
	if items := s.unshown(); len(items) > 0 {
		s.t.Fatalf("no run was started for %v", items)
	}
}

func (s simulation) checkNoWastedRun() {
	last := map[inbox.Item]pastRun{}
	for i, current := range s.runs {
		unowed := func(card api.CardCounts) bool { return card.Muted || card.Newest == nil }
		if current.Owed.Empty() || slices.ContainsFunc(current.Owed.Cards, unowed) {
			s.t.Fatalf("run %d started with nothing owed: %+v", i, current.Owed)
		}
		earned := false
		for _, item := range current.Owed.Items() {
			before, shown := last[item]
			// Only a connect is about the whole tray here. The read before the earlier run may have come just before it.
			woken := slices.ContainsFunc(s.connects, func(at time.Time) bool { return !at.Before(before.looked) && !at.After(current.started) })
			rechecked := before.result.Problem != "" || before.result.State.Bad() && current.started.Sub(before.ended) >= recheckAfter
			earned = earned || !shown || woken || rechecked
			last[item] = current
		}
		if !earned {
			s.cutLogAfter(current.started)
			s.t.Fatalf("run %d, at %v, was earned by nothing", i, current.started.UTC())
		}
	}
}

func (s simulation) checkBoundedSpend() {
	for i, run := range s.runs {
		if run.Budget != config.DefaultBudget {
			s.t.Fatalf("run %d had a budget of %v", i, run.Budget)
		}
		for _, limit := range s.settings.Caps() {
			if i >= limit.Runs && run.started.Sub(s.runs[i-limit.Runs].started) < limit.Window {
				s.t.Fatalf("run %d, at %v, broke the cap of %v", i, run.started.UTC(), limit)
			}
		}
	}
}
