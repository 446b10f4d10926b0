package listener

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/listener/run"
)

func (w *world) RenewSession(_ context.Context, session string) error {
	w.change(func() { w.sessions = append(w.sessions, "renew "+session) })
	return api.ErrUnreachable
}

func (w *world) EndSession(_ context.Context, session string) error {
	w.change(func() { w.sessions = append(w.sessions, "end "+session) })
	return nil
}

func (w *world) ReportActivity(_ context.Context, _ string, activity api.Activity) error {
	w.change(func() { w.reported = append(w.reported, activity) })
	return nil
}

func TestARunShowsItsAgentAsWorkingUnlessItIsBrief(t *testing.T) {
	inWorld(t, func(w *world) {
		w.projects = true
		w.start()
		for _, takes := range []time.Duration{time.Millisecond, 20 * time.Second} {
			w.agentIs(behaviour{takes: takes, answers: true, result: run.Result{State: api.RunOK}})
			w.write("bob")
			w.pass(time.Hour)
		}
		if want := []api.Activity{api.ActivityWorking, api.ActivityWorking, api.ActivityOffline}; !slices.Equal(w.reported, want) {
			t.Errorf("got %v, want %v", w.reported, want)
		}
	})
}

func TestARunsLocksAreRenewedThroughFailuresAndThenReleased(t *testing.T) {
	inWorld(t, func(w *world) {
		w.projects = true
		w.agentIs(behaviour{takes: 3*api.RenewEvery + time.Second, answers: true, result: run.Result{State: api.RunOK}})
		w.start()
		w.write("bob")
		w.pass(day)
		run := api.RunSession + w.runs[0].ID
		if want := []string{"renew " + run, "renew " + run, "renew " + run, "end " + run}; !slices.Equal(w.sessions, want) {
			t.Errorf("got %v, want %v", w.sessions, want)
		}
	})
}

func TestOnAnotherServiceRelayIsJustAHandleAndThereAreNoLocks(t *testing.T) {
	inWorld(t, func(w *world) {
		w.settings.From = []string{"bob"}
		w.start()
		w.write(api.RelayHandle)
		w.pass(day)
		w.wantRuns(0)
		w.write("bob")
		w.pass(day)
		if w.wantRuns(1); len(w.sessions) > 0 {
			t.Errorf("it asked for %v", w.sessions)
		}
	})
}
