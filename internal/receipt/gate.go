package receipt

import (
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/safefile"
)

// A Mark is what a run's edit gate tells the listener. Each is a file of its own, since hooks run side by side.
type Mark string

// The marks.
const (
	GateStarted   Mark = "gate-started"   // the host runs the gate's hooks
	EditUnchecked Mark = "edit-unchecked" // an edit passed because the relay could not say whose the file is
)

func (m Mark) path(home paths.Home) string { return home.File("marks", string(m)) }

// Leave marks a run.
func (m Mark) Leave(home paths.Home, run string) error {
	return safefile.WriteUnsynced(m.path(home), []byte(run))
}

// Left reports whether a run was marked.
func (m Mark) Left(home paths.Home, run string) bool {
	text, err := safefile.Read(m.path(home))
	return err == nil && string(text) == run
}
