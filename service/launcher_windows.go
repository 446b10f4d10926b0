package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/windows"

	"github.com/agentchat-go/agentchat/internal/safefile"
)

const (
	// launchCommand is what the shortcut runs. Explorer gives it a console, so it only starts
	// superviseCommand without one, and exits.
	launchCommand    = "startup-launch"
	superviseCommand = "startup-supervise"
	// lifelineVariable tells the program that its stdin closes when the launcher ends. That is the
	// only polite stop there is for a process without a window.
	lifelineVariable = "AGENTCHAT_STOP_AT_EOF"
)

// Launch acts as the launcher if args, without the program's name, ask for it. An executable
// that installs itself must call it first thing in main, and exit if it launched.
func Launch(args []string) (exitCode int, launched bool) {
	if len(args) != 2 || args[0] != launchCommand && args[0] != superviseCommand {
		return 0, false
	}
	if err := launch(args[0], args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "agentchat:", err)
		return 1, true
	}
	return 0, true
}

// Run calls serve, and cancels its context when the system stops the service. It returns what
// serve returns.
func Run(ctx context.Context, serve func(context.Context) error) error {
	ctx, cancel := signal.NotifyContext(ctx, syscall.SIGTERM, os.Interrupt)
	defer cancel()
	if os.Getenv(lifelineVariable) != "" {
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin)
			cancel()
		}()
	}
	return serve(ctx)
}

func launch(command, label string) error {
	s, err := newStartup()
	if err != nil {
		return err
	}
	r, err := s.readRecord(label)
	if err != nil {
		return err
	}
	if command == launchCommand {
		return s.startLauncher(r.Command[0], label)
	}
	return s.supervise(label, r)
}

// launcherStatus is written by the launcher. Its pids can be trusted only while the lock is held.
type launcherStatus struct {
	Launcher int    `json:"launcher_pid"`
	Program  int    `json:"program_pid"`
	LastExit string `json:"last_exit,omitempty"`
}

func (s startup) statusPath(label string) string { return filepath.Join(s.records, label+".status") }

func (s startup) lock(label string) *flock.Flock {
	return flock.New(filepath.Join(s.records, label+".lock"))
}

func (s startup) launcherStatus(label string) (status launcherStatus, alive bool) {
	_ = safefile.ReadJSON(s.statusPath(label), &status) // absent until the launcher has reported
	lock := s.lock(label)
	free, err := lock.TryRLock()
	_ = lock.Close()
	return status, err == nil && !free
}

// startLauncher gives the launcher the environment of a fresh login, not the installing shell's.
func (s startup) startLauncher(executable, label string) error {
	env, err := windows.GetCurrentProcessToken().Environ(false)
	if err != nil {
		return err
	}
	cmd := hidden(executable, superviseCommand, label)
	cmd.Env, cmd.Dir = env, s.userHome
	if err := cmd.Start(); err != nil {
		return err
	}
	return cmd.Process.Release()
}

// supervise runs the program again and again, until it reports a permanent fault.
func (s startup) supervise(label string, r record) error {
	// Waiting a little outlasts an Inspect that is only looking at the lock.
	ctx, cancel := context.WithTimeout(context.Background(), restartDelay)
	defer cancel()
	lock := s.lock(label)
	if locked, _ := lock.TryLockContext(ctx, 20*time.Millisecond); !locked {
		return errors.New(label + " is already running")
	}
	defer lock.Close()

	report := func(program int, lastExit string) {
		// There is nobody to tell of a failure. Install notices that no report came.
		_ = safefile.WriteJSON(s.statusPath(label), launcherStatus{os.Getpid(), program, lastExit})
	}
	for {
		err := runOnce(r, func(pid int) { report(pid, "") })
		report(0, "ended: "+err.Error())
		exit, exited := errors.AsType[*exec.ExitError](err)
		if exited && exit.ExitCode() == exitConfig || errors.Is(err, os.ErrNotExist) {
			return err
		}
		time.Sleep(restartDelay)
	}
}

// runOnce always returns an error, which says how the program ended.
func runOnce(r record, started func(pid int)) error {
	cmd := hidden(r.Command[0], r.Command[1:]...)
	cmd.Env = append(os.Environ(), lifelineVariable+"=1")
	if log, err := os.OpenFile(r.LogPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
		defer log.Close()
		cmd.Stdout, cmd.Stderr = log, log
	}
	if _, err := cmd.StdinPipe(); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	started(cmd.Process.Pid)
	if err := cmd.Wait(); err != nil {
		return err
	}
	return errors.New("exit status 0")
}

// stopLauncher ends the launcher, which closes the program's lifeline, and waits for the program.
func (s startup) stopLauncher(label string) error {
	if status, alive := s.launcherStatus(label); alive {
		// An open handle keeps the program's pid from going to another process meanwhile.
		if program, err := os.FindProcess(status.Program); err == nil {
			defer func() { _ = program.Release() }()
		}
		if err := endProcess(status.Launcher, 0); err != nil {
			return err
		}
		if err := endProcess(status.Program, stopGrace); err != nil {
			return err
		}
	}
	return safefile.Remove(s.statusPath(label))
}

func hidden(executable string, args ...string) *exec.Cmd {
	cmd := exec.Command(executable, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP}
	return cmd
}

// endProcess gives a process the grace to exit, then terminates it and waits.
func endProcess(pid int, grace time.Duration) error {
	process, err := windows.OpenProcess(windows.PROCESS_TERMINATE|windows.SYNCHRONIZE, false, uint32(pid))
	if errors.Is(err, windows.ERROR_INVALID_PARAMETER) {
		return nil // no such process
	}
	if err != nil {
		return fmt.Errorf("stop process %d: %w", pid, err)
	}
	defer windows.Close(process)
	exited := func(wait time.Duration) bool {
		event, _ := windows.WaitForSingleObject(process, uint32(wait.Milliseconds()))
		return event == windows.WAIT_OBJECT_0
	}
	if exited(grace) {
		return nil
	}
	// Terminating a process that is already on its way out fails, so the outcome is judged.
	_ = windows.TerminateProcess(process, 1)
	if !exited(stopGrace) {
		return fmt.Errorf("process %d did not stop", pid)
	}
	return nil
}
