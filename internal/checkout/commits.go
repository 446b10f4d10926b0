package checkout

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// CommittedSince reports whether a commit has been made in the working tree since a time, to the second.
// It reads HEAD's reflog rather than run git, since whoever made the commit may have chosen what git would run.
func (c Checkout) CommittedSince(since time.Time) bool {
	// A line is: OLD NEW NAME <EMAIL> SECONDS ZONE, a tab, and what was done.
	for _, line := range slices.Backward(strings.Split(read(c.GitDir, "logs", "HEAD"), "\n")) {
		stamp, action, _ := strings.Cut(line, "\t")
		fields := strings.Fields(stamp)
		if len(fields) < 2 {
			continue
		}
		if seconds, _ := strconv.ParseInt(fields[len(fields)-2], 10, 64); seconds < since.Unix() {
			return false
		}
		if strings.HasPrefix(action, "commit") || strings.HasPrefix(action, "cherry-pick") || strings.HasPrefix(action, "revert") {
			return true
		}
	}
	return false
}
