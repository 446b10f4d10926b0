//go:build unix

package proc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// Run runs command and returns once its whole tree is gone. An error means that it did not start.
// Ending ctx stops it as the end of its budget would.
func Run(ctx context.Context, command Command) (Result, error) {
	orders := orders{Argv: command.Argv, Budget: command.Budget, Interrupt: command.Interrupt, Lock: command.Lock}
	if command.Script != "" {
		orders.Argv = []string{"/bin/sh", "-c", command.Script}
	}
	self, err := selfPath()
	if err != nil {
		return Result{}, err
	}
	lifelineEnd, lifeline, err := os.Pipe()
	if err != nil {
		return Result{}, err
	}
	defer lifeline.Close()
	defer lifelineEnd.Close()
	reports, reportsEnd, err := os.Pipe()
	if err != nil {
		return Result{}, err
	}
	defer reports.Close()

	supervisor := &exec.Cmd{
		Path: self, Args: orders.args(), ExtraFiles: []*os.File{lifelineEnd, reportsEnd},
		// Its own session keeps the terminal's Ctrl-C, and the terminal itself, from the run.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	command.attach(supervisor)
	err = supervisor.Start()
	reportsEnd.Close()
	if err != nil {
		return Result{}, err
	}
	defer context.AfterFunc(ctx, func() { _, _ = lifeline.Write([]byte{stopRequest}) })()

	var last report
	for decoder := json.NewDecoder(reports); decoder.Decode(&last) == nil; {
		continue
	}
	if last.Result == nil && last.Leader > 0 {
		// Something killed the supervisor. The command's group is all that can still be found.
		_ = syscall.Kill(-last.Leader, syscall.SIGKILL)
		last.Result = &Result{ExitCode: -1, Signal: syscall.SIGKILL.String()}
	}
	waitErr := supervisor.Wait()
	switch {
	case last.Result != nil:
		return *last.Result, nil
	case last.Error != "":
		return Result{}, errors.New(last.Error)
	default:
		return Result{}, fmt.Errorf("the run's supervisor ended early: %w", waitErr)
	}
}

// Alive reports whether a process with this id exists.
func Alive(pid int) bool {
	return pid > 0 && !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH)
}
