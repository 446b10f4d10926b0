//go:build integration && linux

// Package release tries what users install: an archive, the package, and a build from a clone.
package release

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/internal/integration/desktop"
	"github.com/agentchat-go/agentchat/internal/testkit"
)

const (
	checkout = "../../.."
	version  = "v1.2.3"
)

func run(t *testing.T, dir string, argv ...string) string {
	t.Helper()
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", argv, err, output)
	}
	return string(output)
}

// doesTheMainJob runs the binary in bin far from the checkout, for a user who has no files at all and has not put it on PATH.
func doesTheMainJob(t *testing.T, bin, agent string) {
	t.Helper()
	if got := run(t, bin, "./agentchat", "--version"); got != version+"\n" {
		t.Errorf("the version is %q", got)
	}
	listen := exec.Command(filepath.Join(bin, "agentchat"), "listen", "--local", "--show-output", "--run", agent)
	listen.Dir = t.TempDir()
	listen.Env = []string{"HOME=" + listen.Dir, "PATH=/usr/bin:/bin"}
	testkit.Start(t, listen).Await(`(?s)This is your first message.*answered @owner.*ended: ok`)
}

// runsATeam brings up a team of one script agent in a new repository, for such a user too, and asks it a question.
func runsATeam(t *testing.T, bin string) {
	t.Helper()
	home := t.TempDir()
	shop := filepath.Join(home, "shop")
	testkit.Git(t, home, "init", "shop")
	const file = "project = 'shop'\n[agents.ada]\nrun = 'agentchat answer -- tr a-z A-Z'\n"
	if err := os.WriteFile(filepath.Join(shop, "agentchat.toml"), []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	agentchat := func(args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(bin, "agentchat"), args...)
		cmd.Dir, cmd.Env = shop, []string{"HOME=" + home, "PATH=/usr/bin:/bin"}
		return cmd
	}
	team := testkit.Start(t, agentchat("team", "up", "--yes"))
	team.Await(`@ada: connected`)
	if answer := desktop.Output(t, agentchat("ask", "@ada", "hello")); answer != "HELLO" {
		t.Errorf("the answer is %q", answer)
	}
	desktop.Output(t, agentchat("team", "down"))
	if code := team.ExitCode(); code != 0 {
		t.Errorf("team up exited %d", code)
	}
}

func TestDist(t *testing.T) {
	dist := t.TempDir()
	run(t, checkout, "make", "dist", "VERSION="+version, "DIST="+dist, "TARGETS=linux/"+runtime.GOARCH)
	archive, deb := "agentchat_1.2.3_linux_"+runtime.GOARCH, "agentchat_1.2.3_"+runtime.GOARCH+".deb"
	if checked := run(t, dist, "sha256sum", "--check", "checksums.txt"); checked != deb+": OK\n"+archive+".tar.gz: OK\n" {
		t.Errorf("the checksums cover:\n%s", checked)
	}

	run(t, dist, "tar", "-xf", archive+".tar.gz")
	unpacked := filepath.Join(dist, archive)
	doesTheMainJob(t, unpacked, filepath.Join(unpacked, "examples/echo-agent"))
	for file, want := range map[string]string{
		"man/agentchat-listen.1":      "--budget",
		"man/agentchat-relay-serve.1": "--tls-cert",
		"completions/agentchat.bash":  "__start_agentchat",
		"completions/agentchat.ps1":   "Register-ArgumentCompleter",
		"THIRD_PARTY_LICENSES":        "==== github.com/coder/websocket\n\nCopyright",
	} {
		if text, err := os.ReadFile(filepath.Join(unpacked, file)); !strings.Contains(string(text), want) {
			t.Errorf("%s lacks %q (%v)", file, want, err)
		}
	}

	run(t, dist, "dpkg-deb", "--extract", deb, "root")
	run(t, dist, "gzip", "--test", "root/usr/share/man/man1/agentchat.1.gz")
	doesTheMainJob(t, filepath.Join(dist, "root/usr/bin"), filepath.Join(dist, "root/usr/share/doc/agentchat/examples/echo-agent"))
	runsATeam(t, filepath.Join(dist, "root/usr/bin"))
}

func TestMakeInstall(t *testing.T) {
	folder := t.TempDir()
	run(t, checkout, "make", "install", "VERSION="+version, "GOBIN="+filepath.Join(folder, "bin"))
	run(t, checkout, "cp", "examples/echo-agent", folder)
	doesTheMainJob(t, filepath.Join(folder, "bin"), filepath.Join(folder, "echo-agent"))
	runsATeam(t, filepath.Join(folder, "bin"))
}
