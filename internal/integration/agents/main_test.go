//go:build integration && linux

// Package agents runs the presets on the real coding agents, listener and relay. Only the model is scripted.
package agents

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/agentchat-go/agentchat/internal/testkit"
)

const (
	isolatedVariable = "AGENTCHAT_TEST_ISOLATED"
	otherHost        = "192.0.2.10"
)

// TestMain runs the tests again as an ordinary user who sees only loopback and the tests' own processes.
func TestMain(m *testing.M) {
	if os.Args[len(os.Args)-1] == leastAgentArgument {
		beLeastAgent()
		return
	}
	if os.Getenv(isolatedVariable) != "" {
		testkit.Main(m)
		return
	}
	// The second address stands for a host that is not this machine.
	const script = `ip link set lo up && ip address add ` + otherHost + ` dev lo && unshare --map-user=4242 --map-group=4242 "$@"; exit`
	cmd := exec.Command("unshare", append([]string{
		"--map-root-user", "--net", "--pid", "--mount-proc", "--fork", "--kill-child", "sh", "-c", script, "sh",
	}, os.Args...)...)
	// Codex changes its ways when its home is in /tmp.
	cmd.Env = append(os.Environ(), isolatedVariable+"=1", "TMPDIR=/var/tmp")
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		fmt.Fprintln(os.Stderr, "isolated tests:", err)
		os.Exit(1)
	}
}
