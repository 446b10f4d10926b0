// Package detach starts this program again, as a process that outlives its parent and has no terminal.
package detach

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"

	"github.com/agentchat-go/agentchat/internal/proc"
)

// Start runs this program in dir, with orders as JSON on its standard input.
// It returns when the process calls Ready or ends, with whatever it has said by then as the error.
func Start(dir string, orders any, args ...string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	given, err := json.Marshal(orders)
	if err != nil {
		return err
	}
	cmd := exec.Command(self, args...)
	cmd.Dir, cmd.Stdin, cmd.SysProcAttr = dir, bytes.NewReader(given), proc.Detached()
	stderr, err := cmd.StderrPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	if said, _ := io.ReadAll(stderr); len(said) > 0 {
		return errors.New(strings.TrimPrefix(strings.TrimSpace(string(said)), "agentchat: "))
	}
	return nil
}

// Ready lets the parent's Start return.
func Ready() {
	_ = os.Stderr.Close()
	os.Stderr, _ = os.OpenFile(os.DevNull, os.O_WRONLY, 0) // no socket may get that descriptor next
}
