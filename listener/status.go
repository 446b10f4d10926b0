package listener

import (
	"sync"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/chans"
	"github.com/agentchat-go/agentchat/listener/control"
	"github.com/agentchat-go/agentchat/listener/inbox"
)

// liveStatus holds the status that the control socket serves.
type liveStatus struct {
	// changed has a value after each change, for the one goroutine that reports health.
	changed chan struct{}

	mu     sync.Mutex
	status control.Status
}

// change applies edit, which must replace what the status points to rather than alter it.
func (s *liveStatus) change(edit func(*control.Status)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit(&s.status)
	chans.Signal(s.changed)
}

func (s *liveStatus) get() control.Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.status
}

// Status implements control.Listener.
func (l *listener) Status() control.Status {
	status := l.status.get()
	if len(status.InFlight) > 0 {
		status.Running = &status.InFlight[0]
	}
	if status.Phase == control.Serving && status.Socket == control.Ready && status.Wait.Reason == api.WaitStandby {
		status.Phase, status.LastError = control.Standby, status.Wait.Detail
	}
	return status
}

func (l *listener) showConnection(c inbox.Connection) {
	l.status.change(func(s *control.Status) {
		s.LastContact = c.LastContact.Round(0)
		if c.Err != nil {
			s.Socket, s.LastError = control.Reconnecting, c.Err.Error()
			return
		}
		s.Phase, s.Socket, s.LastError = control.Serving, control.Ready, ""
		l.stoodDown.Reset()
	})
}

// standDown says, once, why the listener is not serving.
func (l *listener) standDown(phase control.Phase, why error) {
	socket := control.Off
	if phase == control.KeyRefused {
		socket = control.Blocked
	}
	l.status.change(func(s *control.Status) { s.Phase, s.Socket, s.LastError = phase, socket, why.Error() })
	if l.stoodDown.IsNew(why.Error()) {
		l.Logf("%v", why)
	}
}

// warnIf reports a write that failed, and that the listener can go on without.
func (l *listener) warnIf(action string, err error) {
	if err != nil {
		l.Logf("warning: cannot %s: %v", action, err)
	}
}
