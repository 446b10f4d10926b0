package listener

import (
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/chans"
)

func (w *world) lastGap() time.Duration {
	return w.dials[len(w.dials)-1].Sub(w.dials[len(w.dials)-2])
}

func TestTheConnectionNeverGivesUpAndNeverStorms(t *testing.T) {
	inWorld(t, func(w *world) {
		failure := errFault
		w.onDial = func() error { return failure }
		w.store("bob")
		w.start()
		w.pass(10 * time.Minute)
		if gap := w.lastGap(); gap < 22*time.Second || gap > 30*time.Second || len(w.dials) > 33 {
			t.Errorf("%d dials in ten minutes, the last after %v", len(w.dials), gap)
		}
		w.pass(7 * day)
		if gap := w.lastGap(); gap < 225*time.Second || gap > 5*time.Minute {
			t.Errorf("after a week the gap is %v", gap)
		}
		w.wantSaid("injected fault", 1)
		w.change(func() { failure = nil })
		w.pass(5 * time.Minute)
		w.wantRuns(1)
	})
}

func TestBackoffResetsOnlyAfterAStableConnection(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start()
		for range 6000 {
			w.drop(errFault)
			w.pass(100 * time.Millisecond)
		}
		if len(w.dials) > 33 {
			t.Errorf("%d dials in ten minutes to a relay that drops each", len(w.dials))
		}
		w.pass(2 * time.Minute)
		dials := len(w.dials)
		w.drop(errFault)
		if w.pass(500 * time.Millisecond); len(w.dials) != dials+1 {
			t.Error("no prompt retry after a stable connection")
		}
	})
}

func TestARetryHintIsHonouredEvenAcrossSleep(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start()
		w.drop(&api.CloseError{RetryAfter: 10 * time.Minute})
		chans.Signal(w.listener.clockJumped)
		w.pass(time.Hour)
		if gap := w.lastGap(); len(w.dials) != 2 || gap < 10*time.Minute || gap > 11*time.Minute {
			t.Errorf("%d dials, %v apart", len(w.dials), gap)
		}
	})
}

func TestASilentSocketIsNoticedWithin45Seconds(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start()
		for i := range 30 {
			w.pass(time.Minute + time.Duration(i)*time.Second)
			w.silence()
			w.write("bob")
			w.pass(45 * time.Second)
			w.wantRuns(i + 1)
		}
	})
}

func TestTheEndOfASleepProbesAtOnce(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start()
		w.silence()
		w.write("bob")
		chans.Signal(w.listener.clockJumped)
		w.pass(0)
		w.wantRuns(1)
		if w.pass(11 * time.Second); len(w.dials) != 2 {
			t.Errorf("%d dials, want the dead socket replaced", len(w.dials))
		}
	})
}

func TestTheEndOfASleepCutsABackoffShort(t *testing.T) {
	inWorld(t, func(w *world) {
		w.onDial = func() error { return errFault }
		w.start()
		w.pass(day)
		dials := len(w.dials)
		chans.Signal(w.listener.clockJumped)
		if w.pass(time.Second); len(w.dials) < dials+2 {
			t.Errorf("%d dials after the sleep, want one at once and quick retries", len(w.dials)-dials)
		}
	})
}
