//go:build integration && linux

// Package desktop gives integration tests the real parts of a user's session: a systemd user
// manager, a Secret Service, and Wine. Each is private to one test and ends with it.
package desktop

import (
	"bufio"
	"bytes"
	"os/exec"
	"strings"
	"testing"
)

// Output runs cmd, fails the test if it fails, and returns its trimmed stdout.
func Output(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// hold starts a script that prints one line when it is ready, and ends when its stdin closes, so
// that it cannot outlive even a test that is killed. It returns that line.
func hold(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatalf("%v (run .ci/tools/desktop.sh)", err)
	}
	stop := func() {
		_ = stdin.Close()
		_ = cmd.Wait()
	}
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		stop()
		t.Fatalf("%s did not start (it needs root and .ci/tools/desktop.sh):\n%s", cmd.Args[0], &stderr)
	}
	t.Cleanup(stop)
	return strings.TrimSpace(line)
}
