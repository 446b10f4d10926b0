//go:build unix

package listener

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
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
	got, err := readEnvFile(envFile(t, "\uFEFFA=1\r\n\r\n# note\r\nexport B = two words # note\r\nC='$x # \"y\"'\r\nD=p$a#ss=\r\nE=\rF=\t# note"))
	if want := []string{"A=1", "B=two words", `C=$x # "y"`, "D=p$a#ss=", "E=", "F="}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	for _, line := range []string{"secret", `A="secret`, `A="a"secret`, "9=secret", "A B=secret"} {
		if _, err := readEnvFile(envFile(t, "OK=1\n"+line)); !strings.Contains(fmt.Sprint(err), "line 2 ") || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", line, err)
		}
	}
}

func TestPreflightLooksForTheProgramAsARunWould(t *testing.T) {
	work := t.TempDir()
	if err := os.WriteFile(filepath.Join(work, "my agent"), nil, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(os.WriteFile(filepath.Join(work, "script"), nil, 0o600), os.Mkdir(filepath.Join(work, "folder"), 0o700)); err != nil {
		t.Fatal(err)
	}
	process := Process{Workdir: work, EnvFile: envFile(t, "PATH="+work)}
	for command, want := range map[string]string{
		`"./my agent" --flag`:        "found the command at " + work,
		`A=1 exec 'my agent'; other`: "found the command at " + work,
		"sh":                         "sh was not found on PATH",
		"./env":                      "./env was not found as an executable file",
		"./script":                   "until you run `chmod +x " + work + "/script`]",
		"script":                     "/script` and --run names it as ./script",
		"./folder":                   "until it is installed",
		"cd x && y":                  "not looked up",
		"$TOOL x":                    "not looked up",
		"PATH=/bin sh":               "not looked up",
	} {
		advice, err := Shell{Command: command, Process: process}.Preflight(t.Context())
		if err != nil || !strings.Contains(fmt.Sprint(advice), want) {
			t.Errorf("%s: got %v, %v", command, advice, err)
		}
	}
}
