//go:build unix

package shell

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/internal/config"
)

func TestPreflightLooksForTheProgramAsARunWould(t *testing.T) {
	work := t.TempDir()
	if err := os.WriteFile(filepath.Join(work, "my agent"), nil, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(os.WriteFile(filepath.Join(work, "script"), nil, 0o600), os.Mkdir(filepath.Join(work, "folder"), 0o700)); err != nil {
		t.Fatal(err)
	}
	settings := config.Agent{Workdir: work, Env: map[string]string{"PATH": work}}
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
		settings.Command = command
		advice, err := New(settings).Preflight(t.Context())
		if err != nil || !strings.Contains(fmt.Sprint(advice), want) {
			t.Errorf("%s: got %v, %v", command, advice, err)
		}
	}
}
