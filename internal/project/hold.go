package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/google/uuid"
	"golang.org/x/term"

	"github.com/agentchat-go/agentchat/api"
)

// NewSession names a process that holds locks for itself, and must renew them.
func NewSession() string { return api.ProcessSession + uuid.NewString() }

// Hold runs command under a lock that was just granted, and then gives up what that grant added.
// It returns the command's exit code.
func Hold(
	ctx context.Context, client *api.Client, place Place, granted api.LockResult, command *exec.Cmd,
) (code int, err error) {
	stop := api.KeepSession(ctx, client, place.Session)
	command.Env = append(os.Environ(), SessionVariable+"="+place.Session)
	code, err = runToItsEnd(command)
	stop()
	if granted.Outcome == api.LockAlreadyHeld {
		return code, err
	}
	_, releaseErr := client.Project(place.Project).Unlock(ctx, api.UnlockRequest{Origin: place.Origin(), ID: granted.Lock.ID})
	if refusal, ok := errors.AsType[*api.Error](releaseErr); ok && refusal.Code == api.CodeLockNotFound {
		return cmp.Or(code, 1), errors.New("the lock ended before the command did, " +
			"so another may have had its paths; see how in `agentchat project log`")
	} else if releaseErr != nil {
		err = cmp.Or(err, fmt.Errorf("the lock is left to expire: %w", releaseErr))
	}
	return code, err
}

// runToItsEnd passes signals on instead of dying of them, so that the lock outlasts the command.
func runToItsEnd(command *exec.Cmd) (code int, err error) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer close(signals)
	defer signal.Stop(signals)
	if err := command.Start(); err != nil {
		return 1, err
	}
	go func() {
		for received := range signals {
			// A terminal has sent Ctrl-C to the command too.
			if received != os.Interrupt || !term.IsTerminal(int(os.Stdin.Fd())) {
				_ = command.Process.Signal(received)
			}
		}
	}()
	if err := command.Wait(); command.ProcessState == nil {
		return 1, err
	}
	if status, ok := command.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return command.ProcessState.ExitCode(), nil
}
