//go:build integration

// Package sdk drives the relay with the official TypeScript SDK, unchanged.
package sdk

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/agentchat-go/agentchat/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestOfficialSDK(t *testing.T) {
	modules := filepath.Join(cmp.Or(os.Getenv("AGENTCHAT_TEST_SDK"), "/opt/agentchat-test-sdk"), "node_modules")
	if _, err := os.Stat(filepath.Join(modules, "agentchatme")); err != nil {
		t.Fatalf("%v; run .ci/tools/sdk.sh", err)
	}
	machine := testkit.NewMachine(t)
	_, url := machine.StartRelay()
	node := exec.CommandContext(t.Context(), "node", "--test-reporter=spec", "testdata/relay.cjs")
	node.Env = append(machine.Env, "NODE_PATH="+modules, "RELAY="+url) //nolint:gocritic // the machine's own list is not used again
	output, err := node.CombinedOutput()
	t.Logf("%s", output)
	if err != nil {
		t.Fatal(err)
	}
}
