package claim

import (
	"slices"

	"github.com/gofrs/flock"

	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/rundir"
)

// Mail is the sole right to answer a home's mail. A listener has it from a read of the tray to the end of
// the run, and an open session for as long as it serves the mail.
type Mail struct {
	home paths.Home
	lock *flock.Flock
}

// OnMail returns the claim on a home's mail, not yet taken.
func OnMail(home paths.Home) *Mail { return &Mail{home, flock.New(home.File("turn.lock"))} }

// TakeForListener reports whether the listener may go on. A lock that does not work at all can be held by
// no session either, and must not cost a wake.
func (m *Mail) TakeForListener() bool {
	taken, err := m.lock.TryLock()
	return taken || err != nil
}

// TakeForSession takes the claim if it is free and the runs of a killed listener are gone.
func (m *Mail) TakeForSession() bool {
	if taken, _ := m.lock.TryLock(); !taken {
		return false
	}
	if slices.ContainsFunc(rundir.All(m.home), rundir.Dir.Alive) {
		m.Release()
		return false
	}
	return true
}

// Release gives the claim up, if it is held.
func (m *Mail) Release() { _ = m.lock.Unlock() }
