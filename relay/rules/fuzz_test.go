package rules

import (
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/agentchat-go/agentchat/relay/store"
)

func FuzzMentions(f *testing.F) {
	for _, text := range []string{"@Ada, ask (@bob-2).", "ada@example.com", "你好@ada请看", "@@ada--see @bob_ @-x", "@"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		names := mentionedNames(text)
		for name := range names {
			if !regexp.MustCompile(`(?i)(^|\W)@` + name).MatchString(text) {
				t.Errorf("%q does not mention %s", text, name)
			}
		}
		// Nothing around a mention can hide it, and it hides no other.
		want := map[string]bool{"zed": true}
		maps.Copy(want, names)
		if got := mentionedNames(text + " @Zed " + text); !maps.Equal(got, want) {
			t.Errorf("found %v, want %v", got, want)
		}
	})
}

func FuzzLockPaths(f *testing.F) {
	f.Add("src/", "./src//a.go")
	f.Add("a/../..", "/etc")
	f.Add("src", "src2/a")
	f.Add(".", "a")
	f.Fuzz(func(t *testing.T, first, second string) {
		paths, err := cleanPaths([]string{first, second}, 1, 2)
		if err != nil || !utf8.ValidString(first) || !utf8.ValidString(second) { // JSON carries no other
			return
		}
		if slices.ContainsFunc(paths, func(path string) bool { return !fs.ValidPath(path) }) {
			t.Fatalf("%q are not all inside the repository", paths)
		}
		a, b := paths[0], paths[len(paths)-1]
		covers := func(folder, path string) bool { return folder == "." || strings.HasPrefix(path+"/", folder+"/") }
		lockA, lockB := store.Lock{Paths: []string{a}}, store.Lock{Paths: []string{b}}
		if want := covers(a, b) || covers(b, a); overlap(lockA, lockB) != want || overlap(lockB, lockA) != want {
			t.Errorf("whether %q and %q overlap is %t", a, b, want)
		}
	})
}
