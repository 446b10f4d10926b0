package settings

import (
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/agentchat-go/agentchat/internal/paths"
)

// A re-install saves what it loaded, and must change nothing by it.
func FuzzListenerFile(f *testing.F) {
	f.Add(`{"version":2,"mode":"Preset","preset":"codex","budget_ms":1000,"from":["@bob"],"env":{"PATH":"/bin"}}`)
	f.Add("\ufeff{\r\n\"version\": 1, \"mode\": \"run\", \"command\": \"x\", \"workdir\": \"/\"\r\n}")
	f.Add(`{"mode":"forward","run_mode":"conversation","settle_ms":"1"}`)
	f.Add("\xff\xfe{\x00")
	home := paths.Home(f.TempDir())
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(Path(home), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		loaded, err := Load(home)
		if err != nil {
			return
		}
		if err := Save(home, loaded); err != nil {
			t.Fatal(err)
		}
		again, err := Load(home)
		if diff := cmp.Diff(loaded, again, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(Settings{}, "Warning")); err != nil || diff != "" {
			t.Error(err, diff)
		}
	})
}

func FuzzDuration(f *testing.F) {
	for _, typed := range []string{"90", "1h 30M", "1e3", "nan", "-0", "0.0001", "24h1ns"} {
		f.Add(typed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		var m Milliseconds
		if m.Set(typed) == nil && (m < 0 || m.Duration() > MaxDuration) {
			t.Errorf("%q is read as %v", typed, m.Duration())
		}
	})
}
