package listener

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/api"
)

func TestHealthIsReportedOnChangeAndRepeatedWhileBad(t *testing.T) {
	inWorld(t, func(w *world) {
		w.agentIs(broken)
		w.start()
		w.listener.board.update(func(s *Status) { s.Phase = Serving })
		ctx, stop := context.WithCancel(w.t.Context())
		var reports []string
		began := time.Now()
		go reportHealth(ctx, w.listener.board, func(_ context.Context, h health) error {
			w.change(func() { reports = append(reports, fmt.Sprint(int(time.Since(began).Minutes()), " ", h.state)) })
			return nil
		})
		for range FailingAfter {
			w.write("bob")
			w.pass(10 * time.Second)
		}
		w.pass(45 * time.Minute)
		w.agentIs(diligent)
		w.rewake()
		w.pass(day)
		stop()
		w.pass(0)
		if want := []string{"0 ok", "1 runs_failing", "31 runs_failing", "45 ok", "1485 stopped"}; !slices.Equal(reports, want) {
			t.Errorf("got %q, want %q", reports, want)
		}
	})
}

func TestASecondListenerElsewhereIsSaidAndShown(t *testing.T) {
	inWorld(t, func(w *world) {
		w.start()
		for _, count := range []int{1, 2, 2} {
			w.send(api.Signal{Type: api.FrameListeners, Listeners: count})
		}
		w.wantSaid("2 listeners", 1)
		if got := w.listener.board.snapshot().Listeners; got != 2 {
			t.Errorf("status shows %d", got)
		}
	})
}
