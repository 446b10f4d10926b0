package codex

import (
	"strings"
	"unicode"
)

// patchPaths lists the files that a patch for Codex's apply_patch tool adds, deletes, changes or moves to.
// It does not judge the patch: Codex refuses a bad one by itself.
func patchPaths(patch string) (paths []string) {
	updating := false
	for line := range strings.Lines(patch) {
		// A header may be indented, but within an update that makes it a line of context.
		if line = strings.TrimRightFunc(line, unicode.IsSpace); !updating {
			line = strings.TrimSpace(line)
		}
		header, path, named := strings.Cut(line, ": ")
		if !named {
			continue
		}
		switch header {
		case "*** Add File", "*** Delete File", "*** Update File", "*** Move to":
			paths = append(paths, path)
			updating = header == "*** Update File" || header == "*** Move to"
		}
	}
	return paths
}
