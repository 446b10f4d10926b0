package project

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

func TestChangedSinceSeesOnlyWork(t *testing.T) {
	write := func(name string) func(string) error {
		return func(dir string) error { return os.WriteFile(filepath.Join(dir, name), []byte("new"), 0o600) }
	}
	for name, c := range map[string]struct {
		do                func(dir string) error
		inGit, outsideGit bool
	}{
		"nothing":          {func(string) error { return nil }, false, false},
		"an edit":          {write("src/a.go"), true, true},
		"a new file":       {write("src/b.go"), true, true},
		"a removed folder": {func(dir string) error { return os.RemoveAll(filepath.Join(dir, "src")) }, true, true},
		"an ignored file":  {write("out/a.o"), false, true},
		"the agent's home": {write("home/runs.jsonl"), false, false},
	} {
		for _, git := range []bool{true, false} {
			dir, start := t.TempDir(), time.Now().Add(-time.Hour)
			must := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			for _, folder := range []string{"src", "out", "home"} {
				must(os.Mkdir(filepath.Join(dir, folder), 0o700))
			}
			must(write("src/a.go")(dir))
			must(os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("out\n"), 0o600))
			if git {
				must(exec.CommandContext(t.Context(), "git", "-C", dir, "init", "--quiet").Run())
				must(exec.CommandContext(t.Context(), "git", "-C", dir, "add", ".").Run())
			}
			must(filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
				return os.Chtimes(path, time.Time{}, start.Add(-time.Hour))
			}))
			must(c.do(dir))
			want := git && c.inGit || !git && c.outsideGit
			if got := ChangedSince(t.Context(), dir, start, t.TempDir(), filepath.Join(dir, "home")); got != want {
				t.Errorf("%s, in a checkout %t: got %t", name, git, got)
			}
		}
	}
}
