//go:build unix

package paths

import (
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyTemporaryLinksAreFollowed(t *testing.T) {
	root := t.TempDir()
	t.Setenv("HOME", root+"/home")
	t.Setenv("XDG_RUNTIME_DIR", root+"/run")
	t.Setenv("TMPDIR", root+"/tmp")
	for link, target := range map[string]string{
		"home/default":  "v20",
		"run/shells/42": root + "/home/default",
		"run/relative":  "shells/42",
		"tmp/current":   "v1",
		"run/loop":      "loop",
		"tmp/shell":     root + "/run/relative",
	} {
		link = filepath.Join(root, link)
		if err := os.MkdirAll(filepath.Dir(link), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.Symlink(target, link); err != nil {
			t.Fatal(err)
		}
	}
	for path, want := range map[string]string{
		"/run/shells/42/bin":  "/home/default/bin",
		"/run/shells/42/bin/": "/home/default/bin",
		"/run/relative":       "/home/default",
		"/tmp/shell/bin":      "/home/default/bin",
		"/home/default/bin":   "/home/default/bin",
		"/run/shells/gone":    "/run/shells/gone",
		"/tmp/current/bin":    "/tmp/current/bin",
		"/run/loop/bin":       "/run/loop/bin",
	} {
		if got := Lasting(root + path); got != root+want {
			t.Errorf("Lasting(%s) = %s, want %s", path, got, want)
		}
	}
}
