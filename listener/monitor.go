package listener

import (
	"context"
	"os"
	"time"

	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/memory"
)

const (
	monitorEvery = time.Second
	// A tick that is this late means that the machine slept or the process was frozen.
	sleepGap = 5 * time.Second
)

// monitor notices what happens around the listener: sleep, a new key, a request for a run.
// Two stats a second cost less than a file watcher, and work on every file system.
func (l *listener) monitor(ctx context.Context, seen os.FileInfo) {
	ticker := time.NewTicker(monitorEvery)
	defer ticker.Stop()
	var trimmed time.Time
	for last := wallNow(); ; last = wallNow() {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if wallNow().Sub(last) > monitorEvery+sleepGap {
			nudge(l.resumed)
		}
		if current := l.statCredentials(); !sameVersion(seen, current) {
			seen = current
			nudge(l.rekeyed)
		}
		if _, err := os.Stat(requestPath(l.Home)); err == nil {
			l.bell.ring(Wake{Reason: ByOwner})
		}
		// Every wake, run and ping updates the status, so a tick without an update is a rest after work.
		if updated := l.board.snapshot().UpdatedAt; updated.After(trimmed) && time.Since(updated) > monitorEvery {
			memory.Trim()
			trimmed = wallNow()
		}
	}
}

// statCredentials returns nil if there are none.
func (l *listener) statCredentials() os.FileInfo {
	info, _ := os.Stat(credentials.Path(l.Home))
	return info
}

func sameVersion(a, b os.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.ModTime().Equal(b.ModTime()) && a.Size() == b.Size()
}
