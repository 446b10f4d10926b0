//go:build unix

package proc

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
)

// spare holds the process's one supervisor that was started ahead of need, because starting one takes
// several times as long as starting a shell. It ends with the process.
var spare struct {
	sync.Mutex
	waiting *supervised
}

func takeSpare() *supervised {
	spare.Lock()
	defer spare.Unlock()
	taken := spare.waiting
	spare.waiting = nil
	return taken
}

// startSpare ignores a failure. The next Run then tries again, and says why.
func startSpare() {
	spare.Lock()
	defer spare.Unlock()
	if spare.waiting == nil {
		spare.waiting, _ = startSupervisor()
	}
}

// Run runs command and returns once its whole tree is gone. An error means that it did not start.
// Ending ctx stops it as the end of its budget would.
func Run(ctx context.Context, command Command) (Result, error) {
	defer func() {
		if ctx.Err() == nil {
			startSpare()
		}
	}()
	if supervisor := takeSpare(); supervisor != nil {
		if supervisor.order(command) == nil {
			return supervisor.await(ctx)
		}
		// Someone killed it while it waited.
		_ = supervisor.dismiss()
	}
	supervisor, err := startSupervisor()
	if err != nil {
		return Result{}, err
	}
	// If the orders cannot be sent, the supervisor has ended, and waiting tells how.
	_ = supervisor.order(command)
	return supervisor.await(ctx)
}

// supervised is our end of one supervisor.
type supervised struct {
	process           *exec.Cmd
	lifeline, reports *os.File
	orders            *gob.Encoder
	stdin             io.WriteCloser
	stdout, stderr    lateWriter
}

func startSupervisor() (_ *supervised, err error) {
	self, err := selfPath()
	if err != nil {
		return nil, err
	}
	s := &supervised{}
	var lifelineEnd, reportsEnd *os.File
	defer func() {
		lifelineEnd.Close()
		reportsEnd.Close()
		if err != nil {
			s.lifeline.Close()
			s.reports.Close()
		}
	}()
	if lifelineEnd, s.lifeline, err = os.Pipe(); err != nil {
		return nil, err
	}
	if s.reports, reportsEnd, err = os.Pipe(); err != nil {
		return nil, err
	}
	s.process = &exec.Cmd{
		Path: self, Args: []string{supervisorName}, Env: []string{}, Dir: "/",
		Stdout: &s.stdout, Stderr: &s.stderr, ExtraFiles: []*os.File{lifelineEnd, reportsEnd}, WaitDelay: drainLimit,
		// Its own session keeps the terminal's Ctrl-C, and the terminal itself, from the run.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if s.stdin, err = s.process.StdinPipe(); err != nil {
		return nil, err
	}
	if err = s.process.Start(); err != nil {
		return nil, err
	}
	s.orders = gob.NewEncoder(s.lifeline)
	_ = s.orders.Encode(orders{})
	return s, nil
}

func (s *supervised) order(command Command) error {
	argv := command.Argv
	if command.Script != "" {
		argv = []string{"/bin/sh", "-c", command.Script}
	}
	s.stdout.set(command.Stdout)
	s.stderr.set(command.Stderr)
	dir, _ := filepath.Abs(command.Dir)
	err := s.orders.Encode(orders{
		Argv: argv, Dir: dir, Env: (&exec.Cmd{Env: command.Env}).Environ(), // which keeps the last value of each name
		Budget: command.Budget, Interrupt: command.Interrupt, Lock: command.Lock,
		Discard: [2]bool{command.Stdout == nil, command.Stderr == nil},
	})
	go func() {
		// If the command never reads, the supervisor's end closes the pipe under this write.
		_, _ = io.WriteString(s.stdin, command.Stdin)
		s.stdin.Close()
	}()
	return err
}

func (s *supervised) await(ctx context.Context) (Result, error) {
	defer context.AfterFunc(ctx, func() { _ = s.orders.Encode(orders{}) })()
	var last report
	for decoder := gob.NewDecoder(s.reports); decoder.Decode(&last) == nil; {
		continue
	}
	if !last.Done && last.Leader > 0 {
		// Something killed the supervisor. The command's group is all that can still be found.
		_ = syscall.Kill(-last.Leader, syscall.SIGKILL)
		last.Done, last.Result = true, Result{ExitCode: -1, Signal: syscall.SIGKILL.String()}
	}
	waitErr := s.dismiss()
	switch {
	case last.Done:
		return last.Result, nil
	case last.Error != "":
		return Result{}, errors.New(last.Error)
	}
	return Result{}, fmt.Errorf("the run's supervisor ended early: %w", cmp.Or(waitErr, io.ErrUnexpectedEOF))
}

func (s *supervised) dismiss() error {
	s.lifeline.Close()
	s.reports.Close()
	return s.process.Wait()
}

// lateWriter is an output of a process that was started before its destination was known.
type lateWriter struct {
	mu sync.Mutex
	to io.Writer
}

func (w *lateWriter) set(to io.Writer) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.to = to
}

func (w *lateWriter) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.to == nil {
		return len(data), nil
	}
	return w.to.Write(data)
}

// Alive reports whether a process with this id exists.
func Alive(pid int) bool {
	return pid > 0 && !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH)
}
