package api

import (
	"slices"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
	"pgregory.net/rapid"
)

// Protector passes over what cannot match by how a glob ends.
func TestProtectsAgreesWithMatchingEveryFolder(t *testing.T) {
	globs := rapid.StringMatching(`(a|b|ab|\*|\*\*|\?|/|/|\[ab]|\[!a]|\{a,b/a}|\{,b}|\\a|\\\*|,){1,6}`).Filter(doublestar.ValidatePattern)
	paths := rapid.StringMatching(`[ab*,]{1,2}(/[ab*,]{1,2}){0,3}`)
	rapid.Check(t, func(t *rapid.T) {
		glob := globs.Draw(t, "glob")
		for _, path := range rapid.SliceOfN(paths, 30, 30).Draw(t, "paths") {
			want := slices.ContainsFunc(slices.Collect(Lineage(path)), func(name string) bool {
				return name != "." && doublestar.MatchUnvalidated(glob, name)
			})
			if got := (ProjectSettings{Protected: []string{glob}}).Protects(path); got != want {
				t.Fatalf("%s protects %s: %t", glob, path, got)
			}
		}
	})
}
