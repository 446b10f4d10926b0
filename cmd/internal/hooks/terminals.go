package hooks

import (
	"slices"

	"github.com/agentchat-go/agentchat/internal/proc"
)

// terminals are the programs of which one shows a session that can outlive it.
// Hooks are not told which program is theirs, so any that was open at the last prompt may be.
type terminals []proc.Info

// closed is false if none was ever known.
func (t terminals) closed() bool { return len(t) > 0 && !slices.ContainsFunc(t, proc.Info.Alive) }
