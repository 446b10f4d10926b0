//go:build unix

package sandbox

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/listener/run"
)

// A peer can choose what a command prints, and the owner may paste the flag that a denial names.
func FuzzDenials(f *testing.F) {
	f.Add("cat: ../lib/file: No such file or directory\ndeny network-outbound example.test:443")
	f.Add("touch: cannot touch '../keys/new': Read-only file system")
	f.Add("open ../link/file: permission denied\n" + `Network access to "-rf" was blocked`)
	home := paths.Real(f.TempDir())
	work, keys := filepath.Join(home, "work"), filepath.Join(home, "keys")
	for _, name := range []string{"work", "keys", "lib"} {
		if err := os.MkdirAll(filepath.Join(home, name, "file"), 0o700); err != nil {
			f.Fatal(err)
		}
	}
	if err := os.Symlink(keys, filepath.Join(home, "link")); err != nil {
		f.Fatal(err)
	}
	view := View{Read: []string{work}, Write: []string{work}}
	f.Fuzz(func(t *testing.T, output string) {
		denials := NewDenials(view, []string{keys}, work)
		denials.Read(output)
		for _, denial := range denials.Found {
			if denial.Access == run.Connect {
				if host, _ := config.ParseHost(denial.Target); host != denial.Target || strings.HasPrefix(host, "-") {
					t.Errorf("that is no host: %v", denial)
				}
				continue
			}
			if _, err := os.Lstat(denial.Target); err != nil || paths.Contains(work, denial.Target) {
				t.Errorf("that is made up, or was not denied: %v", denial)
			}
			opensKeys := paths.Contains(keys, denial.Target) || denial.Access == run.Write && paths.Contains(denial.Target, keys)
			if opensKeys && denial.Flag != "" {
				t.Errorf("that would open the keys: %v", denial)
			}
		}
	})
}
