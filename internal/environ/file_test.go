//go:build unix

package environ

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func envFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "env")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAnEnvFileIsTakenLiterally(t *testing.T) {
	got, err := ReadFile(envFile(t, "\uFEFFA=1\r\n\r\n# note\r\nexport B = two words # note\r\nC='$x # \"y\"'\r\nD=p$a#ss=\r\nE=\rF=\t# note"))
	if want := (List{"A=1", "B=two words", `C=$x # "y"`, "D=p$a#ss=", "E=", "F="}); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	for _, line := range []string{"secret", `A="secret`, `A="a"secret`, "9=secret", "A B=secret"} {
		if _, err := ReadFile(envFile(t, "OK=1\n"+line)); !strings.Contains(fmt.Sprint(err), "line 2 ") || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", line, err)
		}
	}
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
		env, _ := ReadFile(path)
		if slices.ContainsFunc(env, func(entry string) bool { return !variable.MatchString(entry) }) {
			t.Errorf("no process can be given %q", env)
		}
	})
}
