package codingagent

import (
	"fmt"
	"slices"
	"strings"
)

// Upgrade says how to get the newest version.
func (f Facts) Upgrade() string {
	return fmt.Sprintf("`npm install -g %s@latest`, or with its own installer", f.NPMPackage)
}

// CheckVersion refuses a coding agent that is older than the one on which the profiles were shown to hold.
func (f Facts) CheckVersion(version string) error {
	if slices.Compare(parseVersion(version), parseVersion(f.Oldest)) < 0 {
		return fmt.Errorf("%s %s is older than %s, the oldest known to work; upgrade it: %s",
			f.Title, version, f.Oldest, f.Upgrade())
	}
	return nil
}

// Found says which program a launch has.
func (f Facts) Found(version string, l *Launch) string {
	return strings.TrimSpace(f.Title+" "+version) + " at " + l.Program[len(l.Program)-1]
}

func parseVersion(word string) []int {
	version := make([]int, 3)
	_, _ = fmt.Sscanf(word, "%d.%d.%d", &version[0], &version[1], &version[2])
	return version
}
