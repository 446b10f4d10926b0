package listener

import (
	"os"
	"time"

	"github.com/gofrs/flock"

	"github.com/agentchat-go/agentchat/internal/paths"
)

// turnEvery is how often a listener with something to look at asks whether a session has let go.
// It is less than a session's own interval, so the listener is usually next.
const turnEvery = 250 * time.Millisecond

// Turn is the sole right to answer a home's mail. A listener has it from a look at the tray to the end
// of the run, and an open session for as long as it attends. It is an OS lock, so it ends with its process.
type Turn struct {
	home paths.Home
	lock *flock.Flock
}

// NewTurn returns a home's turn, not yet taken.
func NewTurn(home paths.Home) *Turn { return &Turn{home, flock.New(home.File("turn.lock"))} }

// Take takes the turn for a session, if it is free and the run of a killed listener is gone.
func (t *Turn) Take() bool {
	if taken, _ := t.lock.TryLock(); !taken {
		return false
	}
	if running, _ := (&claim{path: runLock(t.home)}).held(); running {
		t.Release()
		return false
	}
	return true
}

// Release gives the turn up, if it is held.
func (t *Turn) Release() { _ = t.lock.Unlock() }

// takeTurn reports whether the listener may look. If not, the wakes stay with the doorbell.
// A lock that does not work at all keeps no session either, and must not cost a wake.
func (l *loop) takeTurn() bool {
	taken, err := l.turn.lock.TryLock()
	if !taken && err == nil {
		const why = "an open session serves this agent's mail"
		l.decline(waitingRequest(l.Home), why+"; close it, or ask there")
		if l.yielding.isNew(why) {
			l.board.update(func(s *Status) { s.Yielding = true })
			l.tell("%s, so no run starts until it closes or stalls", why)
		}
		return false
	}
	if l.yielding.isNew("") {
		l.board.update(func(s *Status) { s.Yielding = false })
		l.Logf("no session serves the mail any more")
	}
	// Sessions charge their wakes to the same ledger.
	if !sameVersion(l.ledgerSeen, statLedger(l.Home)) {
		ledger, err := OpenLedger(l.Home)
		if l.warnIf("read the ledger", err); err == nil {
			l.ledger = ledger
		}
	}
	return true
}

func (l *loop) releaseTurn() {
	l.ledgerSeen = statLedger(l.Home)
	l.turn.Release()
}

func statLedger(home paths.Home) os.FileInfo {
	info, _ := os.Stat(ledgerPath(home))
	return info
}
