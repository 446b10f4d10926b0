package testkit

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"testing"
	"time"
)

// Buffer is a bytes.Buffer that one goroutine may write while another reads.
type Buffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *Buffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(data)
}

func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

// Process is a program running in the background of a test.
type Process struct {
	*os.Process
	// Output is what it has written, to both streams.
	Output Buffer

	t      testing.TB
	cmd    *exec.Cmd
	exited chan struct{}
}

// Start starts cmd, and ends it with the test. If the test fails, its output is logged.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, cmd: cmd, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &p.Output, &p.Output, time.Second
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	p.Process = cmd.Process
	go func() {
		defer close(p.exited)
		_ = cmd.Wait()
	}()
	t.Cleanup(func() {
		p.end()
		if t.Failed() {
			t.Logf("output of %v:\n%s", cmd.Args[1:], p.Output.String())
		}
	})
	return p
}

// end asks first, so that a listener has cleared its run before the test's folders are removed.
func (p *Process) end() {
	if p.Signal(os.Interrupt) == nil {
		select {
		case <-p.exited:
		case <-time.After(20 * time.Second):
		}
	}
	_ = p.Kill()
}

// Kill also waits for the process to end, since it keeps its locks and ports until then.
func (p *Process) Kill() error {
	p.t.Helper()
	err := p.Process.Kill()
	Eventually(p.t, "the process to exit", p.Exited)
	return err
}

// Await waits until the output matches pattern, and returns the submatches.
func (p *Process) Await(pattern string) []string {
	p.t.Helper()
	return p.AwaitCount(pattern, 1)
}

// AwaitCount waits until the output has matched pattern count times, and returns the submatches of that match.
func (p *Process) AwaitCount(pattern string, count int) []string {
	p.t.Helper()
	expression := regexp.MustCompile("(?m)" + pattern)
	var matches [][]string
	Eventually(p.t, "output that matches "+pattern, func() bool {
		exited := p.Exited()
		matches = expression.FindAllStringSubmatch(p.Output.String(), count)
		if exited && len(matches) < count {
			p.t.Fatalf("%v exited before its output matched %s", p.cmd.Args[1:], pattern)
		}
		return len(matches) == count
	})
	return matches[count-1]
}

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// ExitCode waits for the process to end. The code is -1 if a signal ended it.
func (p *Process) ExitCode() int {
	p.t.Helper()
	Eventually(p.t, "the process to exit", p.Exited)
	return p.cmd.ProcessState.ExitCode()
}
