package api

import (
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"
)

// FoldPath gives one spelling to all paths that a file system which ignores case takes for the same.
// Accents come off first, because some letters have a combined form in only one case.
func FoldPath(path string) string {
	if isASCII(path) {
		return strings.ToLower(path)
	}
	return norm.NFC.String(strings.ToLower(strings.ToUpper(norm.NFD.String(path))))
}

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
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
func (s ProjectSettings) Protects(path string) bool { return s.Protector()(path) }

// Protector is Protects for many paths.
func (s ProjectSettings) Protector() func(path string) bool {
	type glob struct{ pattern, ending string }
	var globs []glob
	for _, pattern := range s.Protected {
		pattern = FoldPath(pattern)
		// Whatever a glob matches ends as the glob does, after its last special character.
		globs = append(globs, glob{pattern, pattern[strings.LastIndexAny(pattern, `*?]}\/`)+1:]})
	}
	return func(path string) bool {
		path = FoldPath(path)
		lineage := slices.Collect(Lineage(path))
		lineage = lineage[:max(len(lineage)-1, 1)] // or "*" would match every path, by its root
		return slices.ContainsFunc(globs, func(g glob) bool {
			return strings.Contains(path, g.ending) && slices.ContainsFunc(lineage, func(name string) bool {
				return strings.HasSuffix(name, g.ending) && doublestar.MatchUnvalidated(g.pattern, name)
			})
		})
	}
}

// ProtectedFrom returns globs, and for a listener's run also the files that instruct later runs.
func ProtectedFrom(session string, globs []string) []string {
	if !strings.HasPrefix(session, RunSession) {
		return globs
	}
	return slices.Concat(globs, []string{"**/CLAUDE.md", "**/AGENTS.md", "**/agentchat.toml"})
}
