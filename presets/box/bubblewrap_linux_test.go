package box

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/presets/sandbox"
)

func TestTheCommandLineOfAShellsBox(t *testing.T) {
	dir := paths.Real(t.TempDir())
	work, tools := filepath.Join(dir, "work"), filepath.Join(dir, "tools")
	for _, folder := range []string{work + "/.git", tools + "/keys"} {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.WriteFile(tools+"/bwrap", []byte("#!/bin/sh\nprintf '%s ' \"$@\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	b := Box{
		View: sandbox.View{
			Read: []string{tools}, Hidden: []string{tools + "/keys", tools + "/bwrap"},
			Write: []string{work}, Repository: []string{work + "/.git"},
		},
		Dir: work, Path: tools, Guarded: []string{".mcp.json", ".github/hooks/"},
	}
	var printed strings.Builder
	if err := b.Run(t.Context(), Command{Argv: []string{"make"}, Stdout: &printed}); err != nil {
		t.Fatal(err)
	}

	got := regexp.MustCompile(`--symlink \S+ \S+`).ReplaceAllString(printed.String(), "") // as this system has them
	want := `--unshare-all --unshare-user --cap-drop ALL --die-with-parent --new-session --seccomp 3
		--dev /dev --proc /proc --tmpfs /tmp
		--bind ~/work ~/work --ro-bind-try ~/tools ~/tools --ro-bind ~/work/.git ~/work/.git
		--tmpfs ~/tools/keys --ro-bind /dev/null ~/tools/bwrap --remount-ro / --remount-ro ~/tools/keys
		--ro-bind-fd 4 ~/work/.mcp.json --bind-fd 5 ~/work/.github --ro-bind-fd 6 ~/work/.github/hooks
		--chdir ~/work -- make`
	if diff := cmp.Diff(strings.Fields(want), strings.Fields(strings.ReplaceAll(got, dir, "~"))); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if left, _ := os.ReadDir(work); len(left) != 1 {
		t.Errorf("placeholders are left: %v", left)
	}
}
