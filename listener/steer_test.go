package listener

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/claim"
	"github.com/agentchat-go/agentchat/listener/history"
	"github.com/agentchat-go/agentchat/listener/pause"
	"github.com/agentchat-go/agentchat/listener/run"
)

var slow = behaviour{takes: 5 * time.Minute, answers: true, result: run.Result{State: api.RunOK}}

// cancel is `agentchat runs cancel`.
func (w *world) cancel(id string) history.Record {
	w.t.Helper()
	record, err := w.listener.Cancel(w.t.Context(), id)
	w.must(err)
	synctest.Wait()
	return record
}

// pause is `agentchat pause`, for ever if length is 0.
func (w *world) pause(length time.Duration, now bool) {
	state := pause.State{Since: time.Now()}
	if length > 0 {
		state.Until = time.Now().Add(length)
	}
	w.setPause(state, now)
}

func (w *world) resume() { w.setPause(pause.State{}, false) }

func (w *world) setPause(state pause.State, now bool) {
	w.t.Helper()
	w.must(pause.Write(w.home, state))
	w.must(w.listener.FollowPause(w.t.Context(), now))
	synctest.Wait()
}

// order puts an order on the tray, and sends its frame.
func (w *world) order(order api.Order) {
	w.pass(time.Millisecond)
	order.At.Time = time.Now()
	w.change(func() { w.orders = append(w.orders, order) })
	w.send(api.Signal{Type: api.FrameOrder})
}

func (w *world) wantStates(want ...api.RunState) {
	w.t.Helper()
	records, err := history.Of(w.home).Read()
	w.must(err)
	var got, wanted []string
	for _, record := range records {
		got = append(got, string(record.State))
	}
	for _, state := range want {
		wanted = append(wanted, string(state))
	}
	if strings.Join(got, " ") != strings.Join(wanted, " ") {
		w.t.Fatalf("the runs ended %v, want %v", got, want)
	}
}

func TestCancelledMailWaitsForANewMessageOrAWake(t *testing.T) {
	for name, again := range map[string]func(*world){
		"a new message": func(w *world) { w.write("bob") },
		"a wake":        func(w *world) { w.wake() },
		"a look":        func(w *world) { w.order(api.Order{Action: api.OrderLook}) },
	} {
		for _, perConversation := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				inWorld(t, func(w *world) {
					w.settings.PerConversation = perConversation
					w.agentIs(slow)
					w.start()
					w.write("bob")
					if got := w.cancel("").Ending(); got != "cancelled after 0s (by its owner)" {
						t.Errorf("it ended %q", got)
					}
					w.rewake()
					w.drop(errFault)
					w.pass(day)
					w.start()
					w.pass(day)
					w.wantRuns(1)
					w.wantWait(api.WaitCancelled)

					// Other mail has its run, which is not shown the cancelled.
					w.agentIs(diligent)
					w.write("cyd")
					w.pass(time.Minute)
					if w.wantRuns(2); w.runs[1].Owed.Has("conv_bob") {
						t.Error("a run was shown the cancelled mail")
					}
					w.wantWait(api.WaitCancelled)

					again(w)
					w.pass(time.Minute)
					w.wantRuns(3)
					w.wantWait(api.WaitIdle)
				})
			})
		}
	}
}

func TestACancelNamesOneRun(t *testing.T) {
	inWorld(t, func(w *world) {
		w.settings.PerConversation, w.settings.Parallel = true, 2
		w.agentIs(slow)
		w.start()
		refused := func(id, want string) {
			t.Helper()
			if _, err := w.listener.Cancel(w.t.Context(), id); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("cancelling %q gave %v, want %q", id, err, want)
			}
		}
		refused("", "no run is in flight")
		w.write("bob")
		w.write("cyd")
		refused("", "2 runs are in flight; name one of "+w.runs[0].ID[:8])
		refused("zz", `no run in flight has the id "zz"`)
		w.cancel(w.runs[1].ID[:8])
		w.pass(time.Hour)
		w.wantStates(api.RunCancelled, api.RunOK)
		if _, owed := w.cards["conv_cyd"]; !owed || len(w.cards) != 1 {
			t.Errorf("the tray has %v", w.cards)
		}
	})
}

func TestAPauseLetsTheRunFinishAndLosesNoMail(t *testing.T) {
	inWorld(t, func(w *world) {
		w.agentIs(slow)
		w.start()
		w.write("bob")
		w.pause(0, false)
		w.write("cyd")
		w.pass(day)
		w.start()
		w.rewake()
		w.pass(day)
		w.wantStates(api.RunOK)
		w.wantWait(api.WaitPaused)
		if record := w.wake(); !record.Declined || !strings.Contains(record.Detail, "paused") {
			t.Errorf("a wake gave %+v", record)
		}
		w.resume()
		w.pass(time.Hour)
		w.wantRuns(2)
		w.wantWait(api.WaitIdle)
	})
}

func TestAPauseNowStopsTheRunWhichComesAgainAtItsEnd(t *testing.T) {
	inWorld(t, func(w *world) {
		w.agentIs(slow)
		w.start()
		w.write("bob")
		w.pause(2*time.Hour, true)
		w.wantStates(api.RunInterrupted)
		w.wantSaid("its owner paused the agent", 1)
		ends := w.wantWait(api.WaitPaused).Until
		w.pass(3 * time.Hour)
		w.wantStates(api.RunInterrupted, api.RunOK)
		if !w.runs[1].started.Equal(ends) {
			t.Errorf("it ran again at %v, want %v", w.runs[1].started, ends)
		}
	})
}

func TestOrdersReachAListenerThatIsBusyOrWasAway(t *testing.T) {
	inWorld(t, func(w *world) {
		w.projects = true
		w.agentIs(slow)
		w.start()
		w.write("bob")
		w.order(api.Order{Action: api.OrderCancel, Run: "another"})
		w.wantStates()
		w.order(api.Order{Action: api.OrderCancel, Run: api.ID(w.runs[0].ID)})
		w.wantStates(api.RunCancelled)

		// Its frame is lost, and the first read after the connect fails.
		w.write("cyd")
		w.drop(errFault)
		failures := 1
		w.onRead = func() (time.Duration, error) {
			if failures--; failures >= 0 {
				return 0, errFault
			}
			return 0, nil
		}
		w.order(api.Order{Action: api.OrderPause, Now: true})
		w.pass(time.Minute)
		w.wantStates(api.RunCancelled, api.RunInterrupted)
		w.wantWait(api.WaitPaused)

		// An order is obeyed once, so a later resume on this machine stands.
		w.resume()
		w.start()
		w.pass(time.Hour)
		w.wantWait(api.WaitCancelled)

		w.stop()
		w.order(api.Order{Action: api.OrderPause})
		w.store("dan")
		w.start()
		w.pass(time.Hour)
		runs := len(w.runs)
		w.wantWait(api.WaitPaused)
		w.order(api.Order{Action: api.OrderResume})
		w.wantRuns(runs + 1)
	})
}

func TestAnOlderResumeOnTheRelayDoesNotEndAPause(t *testing.T) {
	inWorld(t, func(w *world) {
		w.projects = true
		w.order(api.Order{Action: api.OrderResume})
		w.pass(time.Hour)
		w.must(pause.Write(w.home, pause.State{Since: time.Now()}))
		w.store("bob")
		w.start()
		w.pass(time.Hour)
		w.wantRuns(0)
		w.order(api.Order{Action: api.OrderResume})
		w.wantRuns(1)
	})
}

func TestALookRunsForNothingButWhatIsOwed(t *testing.T) {
	inWorld(t, func(w *world) {
		w.projects = true
		w.agentIs(idle)
		w.start()
		w.order(api.Order{Action: api.OrderLook})
		w.wantRuns(0)
		w.write("bob")
		w.pass(time.Minute)
		w.order(api.Order{Action: api.OrderLook})
		w.pass(time.Hour)
		w.wantRuns(2)
	})
}

func TestATaskHasARunOfItsOwn(t *testing.T) {
	inWorld(t, func(w *world) {
		w.settings.PerConversation = true
		w.agentIs(idle)
		w.start()
		w.write("bob")
		record, err := w.listener.Wake(w.t.Context(), "tidy the docs")
		w.must(err)
		w.pass(time.Hour)
		w.wantRuns(2)
		task := w.runs[1]
		if task.Kind != run.KindTask || task.Prompt != "tidy the docs" || !task.Owed.Empty() || task.ConversationID != "" || task.InvitesOnly {
			t.Errorf("the run was %+v", task.Spec)
		}
		if record.State != api.RunOK || record.Why() != "its owner's task" {
			t.Errorf("the record is %+v", record)
		}
		w.wantSaid("tidy the docs", 0)
	})
}

func TestADrainFinishesTheRunAndStartsNoOther(t *testing.T) {
	inWorld(t, func(w *world) {
		w.agentIs(slow)
		w.start()
		w.write("bob")
		w.write("cyd")

		// A caller that gives up changes nothing.
		impatient, cancel := context.WithTimeout(w.t.Context(), time.Minute)
		defer cancel()
		if w.listener.Drain(impatient) == nil {
			t.Fatal("it did not wait")
		}
		w.pass(5 * time.Minute)
		w.wantRuns(2)

		w.write("dan")
		w.must(w.listener.Drain(w.t.Context()))
		w.pass(drainGrace - time.Second)
		w.wantStates(api.RunOK, api.RunOK)
		w.wantWait(api.WaitStopping)

		// Nobody has stopped it.
		w.pass(2 * time.Second)
		w.wantRuns(3)
	})
}

func TestARetiredListenerStopsAfterItsRun(t *testing.T) {
	inWorld(t, func(w *world) {
		w.agentIs(slow)
		w.start()
		w.write("bob")
		w.listener.Retire()
		w.write("cyd")
		w.pass(time.Hour)
		w.wantStates(api.RunOK)
		if held, _ := claim.OnHome(w.home).Held(); held {
			t.Error("it still serves the home")
		}
	})
}
