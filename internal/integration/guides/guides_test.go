//go:build integration && linux

// Package guides types in the commands of the README and the guides.
package guides

import (
	"cmp"
	"io"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/internal/integration/desktop"
	"github.com/agentchat-go/agentchat/internal/testkit"
)

// TestMain runs the tests again with no network but loopback.
func TestMain(m *testing.M) {
	const isolated = "AGENTCHAT_TEST_ISOLATED"
	if os.Getenv(isolated) != "" {
		testkit.Main(m)
		return
	}
	cmd := exec.Command("unshare", append([]string{"--net", "sh", "-c", `ip link set lo up && exec "$@"`, "sh"}, os.Args...)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), isolated+"=1"), os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		log.Fatal(err)
	}
}

// Each page's commands are typed, in order, by a new user with a real systemd and the real Claude Code.
func TestTheReadmeAndTheGuides(t *testing.T) {
	guides, err := filepath.Glob("../../../docs/guides/*.md")
	if err != nil || len(guides) == 0 {
		t.Fatalf("no guides: %v", err)
	}
	for _, page := range append(guides, "../../../README.md") {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(page)
			if err != nil {
				t.Fatal(err)
			}
			newReader(t).follow(string(text))
		})
	}
}

// A reader is a user who follows one page, in a repository of their own.
type reader struct {
	*desktop.Session
	t   *testing.T
	env []string
}

func newReader(t *testing.T) *reader {
	// Other tests leave Claude Code's usual folder for this user id with another owner.
	scratch, err := os.MkdirTemp("", "claude")
	if err = cmp.Or(err, os.Chmod(scratch, 0o777)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(scratch) })
	settings := []string{"CLAUDE_CODE_TMPDIR=" + scratch, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"}
	r := &reader{Session: desktop.Systemd(t, settings...), t: t}
	r.Copy(t, testkit.Binary(t))
	r.env = slices.Concat(settings, []string{
		"PATH=" + r.Home + ":" + r.Home + "/tools:/usr/bin:/bin", "SHELL=/bin/sh", "ANTHROPIC_BASE_URL=" + agreeableModel(t),
	})
	// A service is given no key from the shell, so the sign-in is in Claude Code's own settings.
	desktop.Output(t, r.Command("sh", "-ec", `mkdir tools other .claude shop; ln -s "$1" tools/claude
		echo '{"claudeAiOauth": {"accessToken": "scripted", "expiresAt": 4102444800000, "scopes": ["user:inference"]}}' >.claude/.credentials.json
		cd shop; echo '// TODO: validate' >orders.js
		git init -q; git add .; git -c user.name=test -c user.email=test@example.com commit -qm 'Open the shop'`,
		"sh", cmp.Or(os.Getenv("AGENTCHAT_TEST_AGENTS"), "/opt/agentchat-test-agents")+"/node_modules/.bin/claude"))
	t.Cleanup(func() {
		if runs, _ := r.shell("agentchat runs").CombinedOutput(); t.Failed() {
			t.Logf("the default agent's runs:\n%s", runs)
		}
	})
	return r
}

func (r *reader) shell(script string, args ...string) *exec.Cmd {
	sh := []string{"sh", "-ec", "cd " + r.Home + "/shop\n" + script, "sh"}
	return r.Command("env", slices.Concat(r.env, sh, args)...)
}

// follow does what each block of a page says. The line before a block may make it a file, or move to another machine.
func (r *reader) follow(page string) {
	port := r.freePort()
	page = strings.NewReplacer("--addr :7717", "--addr 127.0.0.1:"+port, ":7717", ":"+port, "relay.internal", "127.0.0.1").Replace(page)
	for _, block := range regexp.MustCompile("(?s)([^\n]*)\n\n```(\\w*)\n(.*?)```").FindAllStringSubmatch(page, -1) {
		lead, language, text := block[1], block[2], block[3]
		if strings.HasPrefix(lead, "On the other machine") {
			r.env = append(r.env, "HOME="+r.Home+"/other")
		}
		if file := regexp.MustCompile("^Save this as `(.+)`").FindStringSubmatch(lead); file != nil {
			desktop.Output(r.t, r.shell(`printf %s "$1" >"$2"`, text, file[1]))
		} else {
			r.typeIn(text, language == "console")
		}
	}
}

// typeIn runs a block's commands. One that keeps running is stopped at the block's end.
func (r *reader) typeIn(block string, isTranscript bool) {
	for line := range strings.Lines(block) {
		line, prompted := strings.CutPrefix(line, "$ ")
		command, comment, _ := strings.Cut(strings.TrimSpace(line), "  #")
		switch command = strings.TrimSpace(command); {
		case isTranscript && !prompted:
		case command == "make run", command == "make install", command == "make test":
			// The first two have tests of their own.
		case strings.HasPrefix(comment, " keeps running"):
			defer r.startAtATerminal(command)()
		case strings.HasPrefix(strings.TrimSpace(comment), "once "):
			testkit.Eventually(r.t, command+" to succeed", func() bool { return r.shell(command).Run() == nil })
		default:
			desktop.Output(r.t, r.shell(command))
		}
	}
}

// startAtATerminal says yes to any question, waits for a listener to connect, and returns what presses Ctrl-C.
func (r *reader) startAtATerminal(command string) (stop func()) {
	terminal := r.shell(`exec script --quiet --return --command "exec $1" /dev/null`, command)
	keys, err := terminal.StdinPipe()
	if err != nil {
		r.t.Fatal(err)
	}
	running := testkit.Start(r.t, terminal)
	_, _ = io.WriteString(keys, "y\n")
	running.Await(`connected to \S+ as @`)
	return func() {
		_, _ = io.WriteString(keys, "\x03")
		if code := running.ExitCode(); code != 0 {
			r.t.Errorf("%s exited %d", command, code)
		}
	}
}

func (r *reader) freePort() string {
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		r.t.Fatal(err)
	}
	defer socket.Close()
	_, port, _ := net.SplitHostPort(socket.Addr().String())
	return port
}
