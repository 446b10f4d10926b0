package listener

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/listener/history"
	"github.com/agentchat-go/agentchat/listener/run"
)

// request is the owner's wish for one run.
type request struct {
	task  string              // or "" for the mail
	gone  <-chan struct{}     // closed once they have stopped waiting
	reply chan history.Record // has room for the one answer
}

func (r request) withdrawn() bool {
	select {
	case <-r.gone:
		return true
	default:
		return false
	}
}

// Wake implements control.Listener.
func (l *listener) Wake(ctx context.Context, task string) (history.Record, error) {
	if task != "" && l.traits.HandsOff {
		return history.Record{}, errors.New("a listener that forwards takes no task; give that to its receiver")
	}
	asked := request{task: task, gone: ctx.Done(), reply: make(chan history.Record, 1)}
	// A listener that is starting has no loop yet, and may turn out not to get one.
	for taken := false; !taken; {
		if status := l.Status(); !status.Phase.Runs() {
			return history.Record{}, fmt.Errorf("the listener cannot run anything: %s", status.LastError)
		}
		select {
		case l.requests <- asked:
			taken = true
		case <-time.After(100 * time.Millisecond):
		case <-l.stopping:
			return history.Record{}, errors.New("the listener is stopping")
		case <-ctx.Done():
			return history.Record{}, ctx.Err()
		}
	}
	select {
	case record := <-asked.reply:
		return record, nil
	case <-ctx.Done():
		return history.Record{}, ctx.Err()
	}
}

// declines reports whether a wait may last, so that the owner is told of it rather than kept waiting.
// A run could ask for a run too, so not even the owner's request passes a cap.
func declines(reason api.WaitReason) bool {
	switch reason {
	case api.WaitSession, api.WaitStandby, api.WaitTrayError, api.WaitPaused, api.WaitStopping:
		return true
	}
	return reason.IsCap()
}

// declineRequests tells all who wait for a run why none starts.
func (l *loop) declineRequests(why string) {
	for _, asked := range l.waiting {
		now := wallNow()
		record := history.Record{
			ID: uuid.NewString(), Kind: run.KindWake, Reason: api.WakeOwner, StartedAt: now, EndedAt: now, Declined: true,
			Result: run.Result{State: api.RunNotStarted, Detail: why},
		}
		if asked.task != "" {
			record.Kind = run.KindTask
		}
		l.warnIf("keep the request in the history", l.history.Add(record))
		asked.reply <- record
	}
	l.waiting = nil
}
