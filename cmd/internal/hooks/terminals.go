package hooks

import (
	"path/filepath"
	"slices"

	"github.com/agentchat-go/agentchat/internal/proc"
)

// terminals are the programs of which one shows a Codex session. Its daemon keeps a session that was quit
// for another minute, runs no hook until then, and would let a wake start a turn that nobody sees.
// Hooks are not told which program is theirs, so any that was open at the last prompt may be.
type terminals []proc.Info

// codexTerminals returns those that may show a session in dir: the ones started there, or failing that all.
func codexTerminals(dir string) terminals {
	all := proc.AtTerminals("codex")
	dir, _ = filepath.EvalSymlinks(dir)
	if here := slices.DeleteFunc(slices.Clone(all), func(p proc.Info) bool { return proc.Dir(p.PID) != dir }); len(here) > 0 {
		return here
	}
	return all
}

// closed is false if none was ever known.
func (t terminals) closed() bool { return len(t) > 0 && !slices.ContainsFunc(t, proc.Info.Alive) }
