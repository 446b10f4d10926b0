package transcript

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/rundir"
	"github.com/agentchat-go/agentchat/listener/history"
)

// maxTotal bounds a home's transcripts. It has room for config.MaxParallel of the largest.
const maxTotal = 50 << 20

// prune removes the oldest transcripts. That of a run in flight stays, and counts as if it were full.
func prune(home paths.Home) {
	entries, _ := os.ReadDir(folder(home))
	var ended []fs.FileInfo
	var total int64
	for _, entry := range entries {
		id, ours := strings.CutSuffix(entry.Name(), extension)
		info, err := entry.Info()
		switch {
		case !ours || err != nil:
		case inFlight(home, id):
			total += maxFile
		default:
			ended = append(ended, info)
		}
	}
	slices.SortFunc(ended, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for newer, info := range ended {
		if total += info.Size(); total > maxTotal || newer >= history.Size {
			_ = os.Remove(filepath.Join(folder(home), info.Name())) // the next run tries again
		}
	}
}

// inFlight reports whether a run has yet to be accounted for.
func inFlight(home paths.Home, id string) bool {
	_, err := os.Stat(string(rundir.Of(home, id)))
	return err == nil
}
