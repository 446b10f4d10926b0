//go:build integration && linux

package agents

import (
	"os"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/internal/testkit"
	"github.com/agentchat-go/agentchat/presets/box"
	"github.com/agentchat-go/agentchat/presets/sandbox"
)

func TestOurSandboxGuardsLinksAndPassesOnNoDescriptor(t *testing.T) {
	t.Parallel()
	m := testkit.NewMachine(t)
	m.Write("work/shared/settings", "the user's")
	m.Write("work/.github/workflows/ci", "")
	for _, name := range []string{".linked", ".swapped"} {
		if err := os.Symlink("shared", m.Path("work", name)); err != nil {
			t.Fatal(err)
		}
	}
	view, err := sandbox.NewView(sandbox.Request{User: sandbox.User{Home: m.Dir}, Workdir: m.Path("work")})
	if err != nil {
		t.Fatal(err)
	}
	b := box.Box{
		View: view, Dir: m.Path("work"), Path: "/usr/bin:/bin", Env: []string{"PATH=/usr/bin:/bin"},
		Guarded: []string{".linked/", ".swapped/", ".github/hooks/", ".absent"},
	}
	const script = `exec 2>/dev/null
		echo planted >.linked/settings
		rm .swapped; mkdir .swapped; echo planted >.swapped/settings
		mv .github moved; echo planted >.github/hooks/hook; echo planted >.absent
		echo mine >.github/workflows/ci
		for descriptor in /proc/[0-9]*/fd/*; do [ -d $descriptor/ ] && echo $descriptor is a folder; done; true`
	var printed strings.Builder
	if err := b.Run(t.Context(), box.Command{Argv: []string{"sh", "-c", script}, Stdout: &printed}); err != nil {
		t.Fatal(err)
	}
	if printed.Len() > 0 {
		t.Errorf("a way out: %s", &printed)
	}
	for name, want := range map[string]string{
		".linked/settings": "the user's", ".swapped/settings": "the user's", ".github/workflows/ci": "mine\n",
	} {
		if got := m.Read("work", name); got != want {
			t.Errorf("%s has %q", name, got)
		}
	}
	for _, name := range []string{"moved", ".github/hooks", ".absent"} {
		if exists(m.Path("work", name)) {
			t.Errorf("%s is left", name)
		}
	}
}
