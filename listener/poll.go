package listener

import (
	"context"
	"time"

	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/backoff"
	"github.com/agentchat-go/agentchat/internal/chans"
	"github.com/agentchat-go/agentchat/internal/safefile"
)

// A poll that is off by this much means that the machine slept, the process was frozen or the clock was set.
const clockJump = 5 * time.Second

func (l *listener) keyStamp() safefile.Stamp { return safefile.StampOf(credentials.Path(l.Home)) }

// poll notices a new key and a jump of the clock. A stat each second costs less than a file watcher,
// and works on every file system.
func (l *listener) poll(ctx context.Context, key safefile.Stamp) {
	every := l.outside.pollEvery
	for last := wallNow(); backoff.Sleep(ctx, every); last = wallNow() {
		if (wallNow().Sub(last) - every).Abs() > clockJump {
			chans.Signal(l.clockJumped)
		}
		if current := l.keyStamp(); !current.Same(key) {
			key = current
			chans.Signal(l.keyChanged)
		}
	}
}
