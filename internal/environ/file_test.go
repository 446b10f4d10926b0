//go:build unix

package environ

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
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
	for _, line := range []string{"secret", `A="secret`, `A="a"secret`, `A="secret\"`, "A='secret\nB=1", "secret\nA=1", "A=secret\x00", "9=secret", "A B=secret"} {
		if _, err := ReadFile(envFile(t, "OK=1\n"+line)); !strings.Contains(fmt.Sprint(err), "line 2 ") || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", line, err)
		}
	}
}

func TestQuotedValuesAreReadAsDotenvLibrariesDo(t *testing.T) {
	for typed, want := range map[string]string{
		`"a\nb\r\tc"`:        "a\nb\r\tc",
		`"{\"a\":1}" # note`: `{"a":1}`,
		`"a\\nb\\"`:          `a\nb\`,
		`"$HOME ${A} \$B"`:   "$HOME ${A} $B",
		`"C:\Users\d+"`:      `C:\Users\d+`,
		`'a\nb\'`:            `a\nb\`,
		`a\nb`:               `a\nb`,
		"\"-----BEGIN\r\n\r\n# x=\r\n-----END\r\n\"": "-----BEGIN\n\n# x=\n-----END\n",
		"'one\n  two'": "one\n  two",
	} {
		got, err := ReadFile(envFile(t, "export\tK="+typed+"\nNEXT=1\n"))
		if err != nil || !slices.Equal(got, List{"K=" + want, "NEXT=1"}) {
			t.Errorf("%s: got %q, %v", typed, got, err)
		}
	}
}

func TestAPipeIsRefusedWithoutWaitingForIt(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "env")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := ReadFile(pipe); !strings.Contains(fmt.Sprint(err), "is a pipe") {
		t.Errorf("got %v", err)
	}
}

func FuzzEnvFile(f *testing.F) {
	for _, text := range []string{"\ufeffexport A='b c' # d\r\nE=\n", "A=\"b\nc\"", "=x", "A=b\x00"} {
		f.Add(text)
	}
	path, variable := filepath.Join(f.TempDir(), "env"), regexp.MustCompile(`^[A-Za-z_]\w*=[^\x00]*$`)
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
