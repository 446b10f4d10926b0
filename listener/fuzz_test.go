package listener

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
)

func FuzzCaps(f *testing.F) {
	for _, typed := range []string{"60/h,500/d", " 5 / Day", "OFF", "0/h", "1/h,2/hour", "9223372036854775807/h"} {
		f.Add(typed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		caps, err := ParseCaps(typed)
		if err != nil {
			return
		}
		if again, _ := ParseCaps(caps.String()); !slices.Equal(again, caps) || slices.ContainsFunc(caps, func(c Cap) bool { return c.shared() < 1 }) {
			t.Errorf("%q is read as %v, and that as %v", typed, caps, again)
		}
	})
}

func FuzzEnvFile(f *testing.F) {
	for _, text := range []string{"\ufeffexport A='b c' # d\r\nE=\n", "A=\"b\nc\"", "=x", "A=b\x00"} {
		f.Add(text)
	}
	path, variable := filepath.Join(f.TempDir(), "env"), regexp.MustCompile(`^[A-Za-z_]\w*=[^\x00\r\n]*$`)
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		env, _ := readEnvFile(path)
		if slices.ContainsFunc(env, func(entry string) bool { return !variable.MatchString(entry) }) {
			t.Errorf("no process can be given %q", env)
		}
	})
}
