package listener

import (
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/api"
)

func TestWakesWaitWhileASessionHasTheTurn(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start()
		session := NewTurn(w.config.Home)
		if !session.Take() {
			t.Fatal("a resting listener kept the turn")
		}
		w.write("bob")
		w.pass(10 * time.Minute)
		if w.wantRuns(0); !w.listener.board.snapshot().Yielding {
			t.Error("the status does not say why")
		}
		session.Release()
		w.pass(turnEvery + time.Millisecond)
		if w.wantRuns(1); session.Take() {
			t.Error("a session took the turn during a run")
		}
	})
}

func TestMailThatASessionAnsweredEarnsNoRun(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start()
		session := NewTurn(w.config.Home)
		session.Take()
		w.write("bob")
		w.pass(time.Minute)
		w.change(func() { clear(w.cards) })
		session.Release()
		w.pass(day)
		w.wantRuns(0)
	})
}

func TestSessionsAndRunsShareTheCaps(t *testing.T) {
	inWorld(t, func(w *world) {
		w.config.Caps = Caps{{Runs: 2, Window: time.Hour}}
		w.start()
		w.write("bob")
		w.pass(time.Minute)
		owed := Owed{Cards: []api.CardCounts{{ConversationID: "conv_x"}}}
		if err := ChargeSession(w.config.Home, w.config.Caps, 0, owed); err != nil {
			t.Fatal(err)
		}
		if ChargeSession(w.config.Home, w.config.Caps, 0, owed) == nil {
			t.Error("a session went over the cap")
		}
		w.write("bob")
		w.pass(time.Minute)
		w.wantRuns(1)
		w.pass(time.Hour)
		w.wantRuns(2)
	})
}
