package listener

import (
	"strings"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/claim"
	"github.com/agentchat-go/agentchat/listener/budget"
)

func TestWakesWaitWhileASessionServesTheMail(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start()
		session := claim.OnMail(w.home)
		if !session.TakeForSession() {
			t.Fatal("a resting listener kept the mail")
		}
		w.write("bob")
		w.pass(10 * time.Minute)
		w.wantRuns(0)
		w.wantWait(api.WaitSession)
		if record := w.wake(); !record.Declined || !strings.Contains(record.Detail, "open session") {
			t.Errorf("the owner was told %+v", record)
		}
		session.Release()
		w.pass(mailClaimEvery + time.Millisecond)
		if w.wantRuns(1); session.TakeForSession() {
			t.Error("a session took the mail during a run")
		}
	})
}

func TestMailThatASessionAnsweredEarnsNoRun(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start()
		session := claim.OnMail(w.home)
		session.TakeForSession()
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
		w.settings.MaxRuns = "2/h"
		w.start()
		w.write("bob")
		w.pass(time.Minute)
		limits, causes := budget.LimitsOf(w.settings, false), []api.ID{"conv_x"}
		if err := budget.ChargeSession(w.home, limits, causes); err != nil {
			t.Fatal(err)
		}
		if budget.ChargeSession(w.home, limits, causes) == nil {
			t.Error("a session went over the cap")
		}
		w.write("bob")
		w.pass(time.Minute)
		w.wantRuns(1)
		w.pass(time.Hour)
		w.wantRuns(2)
	})
}
