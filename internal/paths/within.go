package paths

import (
	"os"
	"path/filepath"
	"slices"
)

// Real returns path with its links resolved, or as it is if it leads nowhere.
func Real(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

// Contains reports whether path is dir or lies in it. It compares files rather than names, which
// may differ in case.
func Contains(dir, path string) bool {
	outer, err := os.Stat(dir)
	for last := ""; err == nil && path != last; last, path = path, filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && os.SameFile(outer, info) {
			return true
		}
	}
	return false
}

// Outermost resolves the places that exist, and drops those that lie in another.
func Outermost(places []string) (kept []string) {
	var existing []string
	for _, place := range places {
		if resolved, err := filepath.EvalSymlinks(place); err == nil && filepath.IsAbs(place) {
			existing = append(existing, resolved)
		}
	}
	slices.Sort(existing)
	for _, place := range existing {
		if !slices.ContainsFunc(kept, func(outer string) bool { return Contains(outer, place) }) {
			kept = append(kept, place)
		}
	}
	return kept
}
