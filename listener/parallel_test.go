package listener

import (
	"slices"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/listener/run"
)

func (w *world) inParallel(slots int, behaviours map[api.ID]behaviour) {
	w.settings.PerConversation, w.settings.Parallel = true, slots
	w.onRun = func(spec run.Spec) behaviour {
		if does, named := behaviours[spec.ConversationID]; named {
			return does
		}
		return slow
	}
	w.start()
}

func TestALongRunDoesNotHoldUpAQuestion(t *testing.T) {
	inWorld(t, func(w *world) {
		w.inParallel(2, map[api.ID]behaviour{"conv_cyd": diligent})
		w.write("bob")
		w.write("bob") // waits for the first, although a slot is free
		w.wantRuns(1)
		w.wantWait(api.WaitRunning)
		w.write("cyd")
		w.pass(2 * time.Second)
		w.wantStates(api.RunOK)

		w.write("dan")
		w.write("eve") // waits for a slot
		if w.wantRuns(3); len(w.listener.Status().InFlight) != 2 {
			t.Errorf("the status shows %v", w.listener.Status().InFlight)
		}
		w.pass(time.Hour)
		w.wantRuns(5)
		w.wantWait(api.WaitIdle)
	})
}

func TestParallelRunsShareTheCostCap(t *testing.T) {
	inWorld(t, func(w *world) {
		w.traits.ReportsCost, w.settings.MaxCostUSD = true, 12
		cheap := diligent
		cheap.result.Usage = &run.Usage{CostUSD: new(2.0)}
		w.inParallel(3, map[api.ID]behaviour{"conv_cyd": cheap})
		w.write("bob")
		w.write("cyd")
		w.pass(2 * time.Second)
		w.write("dan")
		w.write("eve")
		var allowances []float64
		for _, past := range w.runs {
			allowances = append(allowances, past.Allowance)
		}
		if want := []float64{4, 4, 3, 3}; !slices.Equal(allowances, want) {
			t.Errorf("the allowances were %v, want %v", allowances, want)
		}
	})
}

func TestAReadThatARunOvertookStartsNothing(t *testing.T) {
	inWorld(t, func(w *world) {
		w.inParallel(2, map[api.ID]behaviour{"conv_bob": diligent})
		w.write("bob")
		w.onRead = func() (time.Duration, error) { return 5 * time.Second, nil }
		w.rewake() // its read still shows the card that the run is about to answer
		w.pass(time.Hour)
		w.wantRuns(1)
	})
}

func TestARunThatWasInFlightDoesNotEndAnothersFault(t *testing.T) {
	inWorld(t, func(w *world) {
		w.inParallel(2, map[api.ID]behaviour{"conv_bob": diligent, "conv_cyd": refused})
		w.write("bob")
		w.write("cyd")
		w.write("dan")
		w.pass(time.Minute)
		w.wantRuns(2)
		w.wantWait(api.WaitRetryAfter)
	})
}
