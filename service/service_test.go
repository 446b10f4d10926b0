//go:build !windows

package service

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentchat-go/agentchat/internal/safefile"
)

const awkwardHome = `/Users/zoë/it's "50%" $HOME %h <a&b> \`

func definitionFor(home string) Definition {
	return Definition{
		Label:       "agentchatd-listener-0badcafe",
		Description: "agentchat listener for " + home,
		Home:        home,
		Executable:  home + "/bin/agentchat",
		Arguments:   []string{"--home", home, "service"},
		LogPath:     home + "/daemon.log",
	}
}

func TestLabelFollowsTheNodeCLI(t *testing.T) {
	for home, want := range map[string]string{
		"/home/u/.agentchat":  "agentchatd-listener",
		"/home/u/.agentchat/": "agentchatd-listener",
		"/srv/agents/a":       "agentchatd-listener-d2421971",
	} {
		if got := Label("agentchatd-listener", home, "/home/u/.agentchat"); got != want {
			t.Errorf("Label(%q) = %q, want %q", home, got, want)
		}
	}
}

func TestDefinitionsMatchTheirGoldenFilesAndReadBack(t *testing.T) {
	for golden, format := range map[string]struct {
		render func(Definition) []byte
		parse  func([]byte) []string
	}{
		"awkward.plist":   {renderPlist, plistCommand},
		"awkward.service": {renderUnit, unitCommand},
	} {
		d := definitionFor(awkwardHome)
		want, err := os.ReadFile(filepath.Join("testdata", golden))
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(string(want), string(format.render(d))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", golden, diff)
		}
		words := format.parse(want)
		if diff := cmp.Diff(d.command(), words[len(words)-len(d.command()):]); diff != "" {
			t.Errorf("command read from %s (-want +got):\n%s", golden, diff)
		}
	}
}

func TestInstallRefusesTextThatWouldBreakOutOfTheDefinition(t *testing.T) {
	for _, home := range []string{"/a\nExecStartPre=/bin/evil", "/a\xff"} {
		_, err := install(t.Context(), nil, definitionFor(home))
		if err == nil || !strings.Contains(err.Error(), "cannot hold") {
			t.Errorf("install(%q) = %v", home, err)
		}
	}
}

func TestUninstallWithoutSystemdStillRemovesTheUnit(t *testing.T) {
	s := systemd{userHome: t.TempDir(), run: func(context.Context, string, ...string) (string, error) {
		return "", errors.New("no bus")
	}}
	d := definitionFor("/srv/a")
	if _, err := install(t.Context(), s, d); err == nil {
		t.Fatal("installed with no manager")
	}
	if _, err := os.Stat(s.path(d)); err == nil {
		t.Fatal("a refused install left its unit")
	}
	if err := safefile.Write(s.path(d), renderUnit(d)); err != nil {
		t.Fatal(err)
	}
	for _, want := range []bool{true, false} {
		if removed, err := uninstall(t.Context(), s, d); removed != want || err != nil {
			t.Fatalf("uninstall = %v, %v; want %v", removed, err, want)
		}
	}
}

func TestOnlyAFaultKeepsTheProgramDown(t *testing.T) {
	fault := errors.New("bad settings")
	// The plist restarts on any code but 0, and the unit and the launcher on any but 78.
	for _, c := range []struct {
		system string
		fault  error
		want   int
	}{
		{"darwin", nil, 75}, {"darwin", fault, 0},
		{"linux", nil, 0}, {"linux", fault, 78},
		{"windows", nil, 0}, {"windows", fault, 78},
	} {
		if got := exitCode(c.system, c.fault); got != c.want {
			t.Errorf("exitCode(%s, %v) = %d, want %d", c.system, c.fault, got, c.want)
		}
	}
}
