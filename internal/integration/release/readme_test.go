//go:build integration && linux

package release

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/internal/integration/desktop"
	"github.com/agentchat-go/agentchat/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// Each line is typed, in order, by a new user with a real systemd and the real Claude Code.
func TestTheReadmesCommands(t *testing.T) {
	readme, err := os.ReadFile(filepath.Join(checkout, "README.md"))
	if err != nil {
		t.Fatal(err)
	}
	session := desktop.Systemd(t)
	session.Copy(t, testkit.Binary(t))
	run(t, checkout, "cp", "-R", "examples", session.Home)
	agents := cmp.Or(os.Getenv("AGENTCHAT_TEST_AGENTS"), "/opt/agentchat-test-agents") + "/node_modules/.bin"
	shell := func(script string) *exec.Cmd {
		// No mail waits while the preset listens, so Claude Code only answers the preflight.
		return session.Command("env", "PATH="+session.Home+":/usr/bin:/bin:"+agents, "ANTHROPIC_API_KEY=sk-test",
			"ANTHROPIC_BASE_URL=http://127.0.0.1:0", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "sh", "-ec", "cd clone\n"+script)
	}
	desktop.Output(t, session.Command("sh", "-ec", "git init -q clone; cp -R examples clone"))

	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)\n```").FindAllStringSubmatch(string(readme), -1) {
		for line := range strings.SplitSeq(block[1], "\n") {
			command, _, _ := strings.Cut(line, "  #")
			switch command = strings.TrimSpace(command); {
			case command == "make run", command == "make install", command == "make test":
				// The first two have tests of their own.
			case regexp.MustCompile(`^agentchat (listen|forward) `).MatchString(command) && !strings.Contains(command, "--install"):
				inForeground(t, shell(command+" &\nread -r _ || kill $!; wait $!"))
			default:
				desktop.Output(t, shell(command))
			}
		}
	}
	testkit.Eventually(t, "the installed listener to have answered", func() bool {
		return strings.Contains(desktop.Output(t, shell("agentchat --as owner read ada")), "Hello @owner, this is @ada")
	})
}

// inForeground lets a listener connect, and then has its shell stop it.
func inForeground(t *testing.T, shell *exec.Cmd) {
	t.Helper()
	stop, err := shell.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	listener := testkit.Start(t, shell)
	listener.Await(`(?s)connected to \S+ as @ada.*nothing owed`)
	_ = stop.Close()
	if code := listener.ExitCode(); code != 0 {
		t.Errorf("%s exited %d", shell, code)
	}
}
