package listener

import (
	"context"
	"time"

	"github.com/agentchat-go/agentchat/api"
)

// releaseLimit bounds the release of a run's locks, which would expire anyway.
const releaseLimit = 3 * time.Second

// holdLocks keeps alive whatever locks a run takes, and shows the agent as working, until release is called.
// If the listener dies first, they expire.
func (l *loop) holdLocks(ctx context.Context, run string) (release func()) {
	if !l.hasProjects || l.Runner.Traits().HandsOff {
		return func() {}
	}
	// A run that is being stopped still has its grace to edit in.
	ctx = context.WithoutCancel(ctx)
	stop := api.KeepSession(ctx, l.relay, api.RunSession+run)
	stopReporting := api.KeepActivity(ctx, l.relay, api.RunSession+run, func() api.Activity { return api.ActivityWorking })
	return func() {
		stop()
		stopReporting()
		ctx, cancel := context.WithTimeout(ctx, releaseLimit)
		defer cancel()
		if err := l.relay.EndSession(ctx, api.RunSession+run); err != nil {
			l.Logf("any locks of the run are left to expire: %v", err)
		}
	}
}
