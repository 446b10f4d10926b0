// Package box is our own sandbox: bubblewrap on Linux, and sandbox-exec on macOS. It holds a program to a
// [sandbox.View], for the coding agents that have no sandbox to rely on.
package box

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/internal/environ"
	"github.com/agentchat-go/agentchat/internal/termtext"
	"github.com/agentchat-go/agentchat/presets/sandbox"
)

// drainLimit bounds the wait for output that a process left behind still holds open.
const drainLimit = time.Second

// A Box is all that a program can reach.
type Box struct {
	View sandbox.View
	// Dir is where programs start, and must be writable.
	Dir string
	// Env is the programs' whole environment. The sandbox's own program is found on Path.
	Env  environ.List
	Path string
	// Guarded are names in Dir that cannot be changed or made. A folder's ends in a slash.
	Guarded []string
	// Online shares this machine's network. Otherwise only the view's hosts can be reached, through a proxy.
	Online bool
	// Enter is the command that calls [Enter]. Only a view with hosts needs it.
	Enter []string
}

// A Command is one program to run in a Box.
type Command struct {
	Argv           []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Blocked, if set, is told each host that the proxy refuses. It may be called from several goroutines.
	Blocked func(host string)
}

// Run returns when the command has ended. Ending ctx kills it. An *exec.ExitError is the command's own failure.
func (b Box) Run(ctx context.Context, c Command) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	err := b.run(ctx, c)
	if errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	return err
}

// Check says why the sandbox cannot start, if it cannot.
func (b Box) Check(ctx context.Context) error {
	var said strings.Builder
	err := b.Run(ctx, Command{Argv: []string{"/bin/sh", "-c", ":"}, Stderr: &said})
	if _, started := errors.AsType[*exec.ExitError](err); started {
		return fmt.Errorf("it does not start (%.300s)", termtext.Line(strings.TrimSpace(said.String())))
	}
	return err
}

// process returns the sandbox's own process.
func (b Box) process(ctx context.Context, c Command, program string, args []string) *exec.Cmd {
	process := exec.CommandContext(ctx, program, args...)
	process.Dir, process.Env, process.WaitDelay = b.Dir, b.Env.With("PWD", b.Dir), drainLimit
	process.Stdin, process.Stdout, process.Stderr = c.Stdin, c.Stdout, c.Stderr
	return process
}

func (b Box) hasProxy() bool { return !b.Online && len(b.View.Hosts) > 0 }
