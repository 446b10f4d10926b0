package config

import (
	"net"
	"os"
	"regexp"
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

// A host goes into a sandbox's settings, where anything but one host or one domain would open more than was meant.
func FuzzHost(f *testing.F) {
	for _, typed := range []string{
		"HTTPS://Example.com.:443/a", "*.example.com", "*.com", "[::1]", "::ffff:10.0.0.1", "10.0.0.0/8", "127.1", "a@b",
		"0x7f000001", "-rf",
	} {
		f.Add(typed)
	}
	name := regexp.MustCompile(`^(\*\.[a-z0-9_-]+\.)?[a-z0-9_][a-z0-9_.-]*$`)
	// Resolvers and browsers take a name that ends so for an address.
	numeric := regexp.MustCompile(`(^|\.)([0-9]+|0x[0-9a-f]*)$`)
	f.Fuzz(func(t *testing.T, typed string) {
		host, err := ParseHost(typed)
		if err != nil {
			return
		}
		if again, err := ParseHost(host); again != host {
			t.Errorf("%q is stored as %q, which is read as %q, %v", typed, host, again, err)
		}
		if net.ParseIP(host) == nil && (!name.MatchString(host) || numeric.MatchString(host)) {
			t.Errorf("%q is stored as %q", typed, host)
		}
	})
}
