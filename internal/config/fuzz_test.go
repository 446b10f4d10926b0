package config

import (
	"os"
	"slices"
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
		if diff := cmp.Diff(loaded, again, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(Agent{}, "Warning")); err != nil || diff != "" {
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

func FuzzCaps(f *testing.F) {
	for _, typed := range []string{"60/h,500/d", " 5 / Day", "OFF", "0/h", "1/h,2/hour", "9223372036854775807/h"} {
		f.Add(typed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		caps, err := ParseCaps(typed)
		if err != nil {
			return
		}
		if again, _ := ParseCaps(caps.String()); !slices.Equal(again, caps) || slices.ContainsFunc(caps, func(c Cap) bool { return c.Shared() < 1 }) {
			t.Errorf("%q is read as %v, and that as %v", typed, caps, again)
		}
	})
}
