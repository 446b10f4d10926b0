package api

import (
	"iter"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"
)

// FoldPath gives one spelling to all paths that a file system which ignores case takes for the same.
// Accents come off first, because some letters have a combined form in only one case.
func FoldPath(path string) string {
	return norm.NFC.String(strings.ToLower(strings.ToUpper(norm.NFD.String(path))))
}

// Lineage yields a clean, relative path and then each folder above it, ending with ".".
func Lineage(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := path; rest != "." && rest != ""; rest = rest[:max(strings.LastIndexByte(rest, '/'), 0)] {
			if !yield(rest) {
				return
			}
		}
		yield(".")
	}
}

// Protects reports whether a glob matches a clean path or a folder above it. Case never
// counts, because on some teammate's machine it does not.
func (s ProjectSettings) Protects(path string) bool {
	lineage := slices.Collect(Lineage(FoldPath(path)))
	lineage = lineage[:max(len(lineage)-1, 1)] // or "*" would match every path, by its root
	return slices.ContainsFunc(s.Protected, func(glob string) bool {
		glob = FoldPath(glob)
		return slices.ContainsFunc(lineage, func(name string) bool { return doublestar.MatchUnvalidated(glob, name) })
	})
}
