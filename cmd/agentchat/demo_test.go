//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/agentchat-go/agentchat/internal/testkit"
)

// The README's first command, in a copy of what it needs, with the binary already built.
func TestMakeRunWakesTheExampleAgent(t *testing.T) {
	t.Parallel()
	machine := testkit.NewMachine(t)
	checkout := t.TempDir()
	setUp := exec.Command("sh", "-ec", `cp -R ../../Makefile ../../examples "$1"; mkdir "$1/bin"; cp "$2" "$1/bin"`, "sh", checkout, testkit.Binary(t))
	if output, err := setUp.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	cmd := exec.Command("make", "--assume-old=build", "run")
	cmd.Dir, cmd.Env, cmd.SysProcAttr = checkout, machine.Env, &syscall.SysProcAttr{Setpgid: true}
	demo := testkit.Start(t, cmd)
	defer syscall.Kill(-demo.Pid, syscall.SIGINT) //nolint:errcheck // as Ctrl-C would
	demo.Await(`(?s)Hello! This is your first message.*answered @owner.*ended: ok`)
	if left, _ := os.ReadDir(machine.Dir); len(left) > 0 {
		t.Errorf("it wrote %s outside the checkout", filepath.Join(machine.Dir, left[0].Name()))
	}

	again := exec.Command("sh", "-c", demo.Await(`wake it again with: (.*)`)[1])
	again.Env = machine.Env
	if output, err := again.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	demo.AwaitCount("ended: ok", 2)
}
