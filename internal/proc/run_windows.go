package proc

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// SuperviseIfAsked does nothing on Windows, where a run needs no supervisor.
func SuperviseIfAsked() {}

// Run runs command and returns once its whole tree is gone. An error means that it did not start.
// Ending ctx stops it as the end of its budget would: Windows has no polite stop for a hidden process.
func Run(ctx context.Context, command Command) (Result, error) {
	job, err := newJob()
	if err != nil {
		return Result{}, err
	}
	defer windows.CloseHandle(job) //nolint:errcheck // nothing to do about it

	process := newProcess(command)
	started := time.Now()
	if err := process.Start(); err != nil {
		return Result{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, command.Budget, os.ErrDeadlineExceeded)
	defer cancel()
	var result Result
	var joinErr error
	err = process.Process.WithHandle(func(handle uintptr) {
		if joinErr = joinAndResume(job, windows.Handle(handle)); joinErr != nil {
			return
		}
		cancelKill := context.AfterFunc(ctx, func() { _ = windows.TerminateJobObject(job, 1) })
		// Waiting on the handle, unlike Wait, does not also wait for leftovers that hold the pipes.
		_, _ = windows.WaitForSingleObject(windows.Handle(handle), windows.INFINITE)
		result.Duration = time.Since(started)
		if !cancelKill() {
			result.TimedOut = errors.Is(context.Cause(ctx), os.ErrDeadlineExceeded)
			result.Stopped = !result.TimedOut
		}
	})
	if err = cmp.Or(err, joinErr); err != nil {
		_ = process.Process.Kill()
	}
	_ = windows.TerminateJobObject(job, 1)
	_ = process.Wait()
	result.ExitCode = process.ProcessState.ExitCode()
	return result, err
}

// newProcess starts suspended, so that it is in the job before it can start another.
func newProcess(command Command) *exec.Cmd {
	attributes := &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED | windows.CREATE_NO_WINDOW}
	argv := command.Argv
	if command.Script != "" {
		// cmd.exe has its own quoting rules: with /s it drops the outer quotes and leaves the rest alone.
		argv = []string{cmp.Or(os.Getenv("ComSpec"), "cmd.exe")}
		attributes.CmdLine = `cmd /d /s /c "` + command.Script + `"`
	}
	process := exec.Command(argv[0], argv[1:]...)
	process.SysProcAttr, process.Dir, process.Env, process.WaitDelay = attributes, command.Dir, command.Env, drainLimit
	process.Stdin, process.Stdout, process.Stderr = strings.NewReader(command.Stdin), command.Stdout, command.Stderr
	return process
}

// newJob returns a job whose processes end when its last handle closes, as it does if this process is killed.
func newJob() (windows.Handle, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return 0, os.NewSyscallError("CreateJobObject", err)
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		_ = windows.CloseHandle(job)
		return 0, os.NewSyscallError("SetInformationJobObject", err)
	}
	return job, nil
}

func joinAndResume(job, process windows.Handle) error {
	if err := windows.AssignProcessToJobObject(job, process); err != nil {
		return os.NewSyscallError("AssignProcessToJobObject", err)
	}
	// os/exec closes the first thread's handle, so ResumeThread is not available.
	if status, _, _ := windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess").Call(uintptr(process)); status != 0 {
		return os.NewSyscallError("NtResumeProcess", windows.NTStatus(status))
	}
	return nil
}

// Alive reports whether a process with this id is running.
func Alive(pid int) bool {
	handle, err := windows.OpenProcess(windows.SYNCHRONIZE, false, uint32(pid))
	if err != nil {
		return errors.Is(err, windows.ERROR_ACCESS_DENIED)
	}
	defer windows.CloseHandle(handle) //nolint:errcheck // nothing to do about it
	state, _ := windows.WaitForSingleObject(handle, 0)
	return state != windows.WAIT_OBJECT_0
}

// Uptime returns how long ago the system booted.
func Uptime() time.Duration { return windows.DurationSinceBoot() }
