package gate

import (
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/safefile"
)

// unspent is an approval that Commit used for a commit which then failed, and that still counts for the same change.
// It is kept in the home, where no sandboxed run can write one.
type unspent struct {
	Version int    `json:"version"`
	Project string `json:"project"`
	Digest  string `json:"digest"`
}

const unspentVersion = 1

func unspentPath(home paths.Home) string { return home.File("presets", "unspent-approval.json") }

// keep needs no error: without the file, approval is only asked for again.
func (u unspent) keep(home paths.Home) { _ = safefile.WriteJSON(unspentPath(home), u) }

// take reports whether u was kept, and is no longer.
func (u unspent) take(home paths.Home) bool {
	var kept unspent
	return safefile.ReadJSON(unspentPath(home), &kept) == nil && kept == u && safefile.Remove(unspentPath(home)) == nil
}
