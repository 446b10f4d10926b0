package rules

import (
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/api"
)

// pathSet answers questions about clean paths by binary search, so their depth costs nothing.
type pathSet struct {
	foldCase bool
	// roots are the paths that are beneath no other, sorted, each as the prefix of all that it covers.
	roots []string
}

func newPathSet(paths []string, foldCase bool) pathSet {
	set := pathSet{foldCase: foldCase}
	prefixes := each(paths, set.prefix)
	slices.Sort(prefixes)
	for _, prefix := range prefixes {
		if n := len(set.roots); n == 0 || !strings.HasPrefix(prefix, set.roots[n-1]) {
			set.roots = append(set.roots, prefix)
		}
	}
	return set
}

func (s pathSet) spell(path string) string {
	if s.foldCase {
		return api.FoldPath(path)
	}
	return path
}

func (s pathSet) prefix(path string) string {
	if path == "." {
		return ""
	}
	return s.spell(path) + "/"
}

// covers reports whether path is at or beneath one of the set's.
func (s pathSet) covers(path string) bool {
	prefix := s.prefix(path)
	i, found := slices.BinarySearch(s.roots, prefix)
	return found || i > 0 && strings.HasPrefix(prefix, s.roots[i-1])
}

// touches reports whether path is at, beneath or above one of the set's.
func (s pathSet) touches(path string) bool {
	prefix := s.prefix(path)
	i, _ := slices.BinarySearch(s.roots, prefix)
	return i > 0 && strings.HasPrefix(prefix, s.roots[i-1]) || i < len(s.roots) && strings.HasPrefix(s.roots[i], prefix)
}
