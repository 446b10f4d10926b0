// Package install makes a listener or a relay a startup service, and is what that service runs.
package install

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/backoff"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/service"
)

// startLimit is how long a service may take to show that it has started. It outlasts a listener's preflight.
const startLimit = 75 * time.Second

// definition describes a service that runs its own copy of this program from dir.
// All that it is told is that folder: what to do is in a file there, which only its owner can read.
func definition(label, defaultDir, description, dir string, arguments ...string) service.Definition {
	user, _ := os.UserHomeDir()
	executable := filepath.Join(dir, "bin", "agentchat")
	if runtime.GOOS == "windows" {
		executable += ".exe"
	}
	return service.Definition{
		Label: service.Label(label, dir, filepath.Join(user, defaultDir)), Description: description, Home: dir,
		Executable: executable, Arguments: arguments, LogPath: filepath.Join(dir, "daemon.log"),
	}
}

// trusted lists what decides which code a service runs: its folder, its program, its settings,
// and a home's credentials, which name the relay whose prompts a run is given.
func trusted(d service.Definition, settingsFile string) []string {
	return []string{d.Home, settingsFile, credentials.Path(paths.Home(d.Home)), filepath.Dir(d.Executable), d.Executable}
}

// checkOwned refuses any of files that exists and that someone else owns or can write.
func checkOwned(files []string) error {
	for _, path := range files {
		if err := credentials.CheckOwned(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// restrict closes to others those of files that are ours and that they could write.
func restrict(files []string) (notes []string, err error) {
	for _, path := range files {
		if errors.Is(credentials.CheckOwned(path), credentials.ErrExposed) {
			if err := credentials.Restrict(path); err != nil {
				return notes, err
			}
			notes = append(notes, "closed "+path+" to other users")
		}
	}
	return notes, checkOwned(files)
}

// register saves the service's settings, copies this program and starts it.
// Nothing is saved on a machine that cannot run it.
func register(ctx context.Context, d service.Definition, settingsFile string, save func() error) ([]string, error) {
	if err := service.Check(ctx); err != nil {
		return nil, err
	}
	notes, err := restrict(trusted(d, settingsFile))
	if err != nil {
		return notes, err
	}
	if err := save(); err != nil {
		return notes, err
	}
	if err := service.CopyExecutable(d.Executable); err != nil {
		return notes, err
	}
	more, err := service.Install(ctx, d)
	return append(notes, more...), err
}

// awaitStart waits until started reports true. It gives up early on a service that the system says has stayed down.
func awaitStart(ctx context.Context, d service.Definition, log string, started func() bool) error {
	const poll, downLimit = 100 * time.Millisecond, 10 * time.Second
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	var state service.State
	for checked := time.Now(); !started(); {
		if time.Since(checked) > downLimit {
			if state, _ = service.Inspect(ctx, d); !state.Running {
				cancel()
			}
			checked = time.Now()
		}
		if !backoff.Sleep(ctx, poll) {
			if state.Detail != "" {
				return fmt.Errorf("the service %s was installed but did not start (%s); see `%s`",
					d.Label, state.Detail, log)
			}
			return fmt.Errorf("the service %s was installed but did not start; see `%s`", d.Label, log)
		}
	}
	return nil
}

// unregister stops and removes a service and its copy of the program. Its settings and secrets stay.
func unregister(ctx context.Context, d service.Definition) (bool, error) {
	removeCopy := func() {
		// Windows cannot delete a program that is running, as it is when that copy was asked to uninstall itself.
		_ = os.Remove(d.Executable)
		_ = os.Remove(filepath.Dir(d.Executable))
	}
	// The copy goes first where it can, since a run that asks for this ends with the service.
	// Without a service, a program at that path is not our copy.
	if state, _ := service.Inspect(ctx, d); state.Installed && !state.OtherHome {
		removeCopy()
	}
	removed, err := service.Uninstall(ctx, d)
	if removed {
		removeCopy()
	}
	return removed, err
}

// Outdated reports whether installing again would change a service: its definition or its program.
func Outdated(d service.Definition, state service.State) bool {
	self, _ := os.Executable()
	ours, err := digest(self)
	theirs, _ := digest(d.Executable)
	return !state.Current || err == nil && ours != theirs
}

func digest(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return string(hash.Sum(nil)), err
}
