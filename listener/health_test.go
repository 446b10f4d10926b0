package listener

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/listener/history"
)

func (w *world) ReportListener(_ context.Context, report api.ListenerHealth) error {
	// Virtual time starts at midnight.
	w.change(func() { w.health = append(w.health, time.Now().UTC().Format("15:04 ")+string(report.State)) })
	return nil
}

func TestHealthIsReportedOnChangeAndRepeatedWhileBad(t *testing.T) {
	inWorld(t, func(w *world) {
		w.agentIs(broken)
		w.start()
		for range history.FailingAfter {
			w.write("bob")
			w.pass(10 * time.Second)
		}
		w.pass(45 * time.Minute)
		w.agentIs(diligent)
		w.rewake()
		w.pass(day)
		w.stop()
		if want := []string{"00:00 ok", "00:01 runs_failing", "00:31 runs_failing", "00:45 ok", "00:45 stopped"}; !slices.Equal(w.health, want) {
			t.Errorf("got %q, want %q", w.health, want)
		}
	})
}
