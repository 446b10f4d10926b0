// Package rundir gives each run a folder of its own in the home. The folder holds the run's lock, its scratch
// files and its receipts, and goes when the run has been accounted for. One that is left marks a killed listener.
package rundir

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/paths"
)

// Dir is the path of a run's folder.
type Dir string

func parent(home paths.Home) string { return home.File("running") }

// Of returns the folder of a run. Other processes are told the id, so one that could leave the home names no run.
func Of(home paths.Home, id string) Dir {
	if !api.ValidID(id) {
		id = "-"
	}
	return Dir(filepath.Join(parent(home), id))
}

// All returns the home's run folders.
func All(home paths.Home) (dirs []Dir) {
	entries, _ := os.ReadDir(parent(home))
	for _, entry := range entries {
		if entry.IsDir() {
			dirs = append(dirs, Dir(filepath.Join(parent(home), entry.Name())))
		}
	}
	return dirs
}

// Create makes the folder.
func (d Dir) Create() error { return os.MkdirAll(string(d), 0o700) }

// File returns the path of a file in the folder.
func (d Dir) File(name string) string { return filepath.Join(string(d), name) }

// Scratch returns the path of a folder for what a runner generates. It does not exist yet.
func (d Dir) Scratch() string { return d.File("scratch") }

// Lock returns the file that the run's supervisor holds until the run's last process is gone.
func (d Dir) Lock() string { return d.File("lock") }

// Alive reports whether the run still has a process.
func (d Dir) Alive() bool {
	lock := flock.New(d.Lock(), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// AwaitEnd returns once the run has no process, or with an error when ctx ends.
func (d Dir) AwaitEnd(ctx context.Context) error {
	for d.Alive() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
	return nil
}

// Remove deletes the folder.
func (d Dir) Remove() error { return RemoveAll(string(d)) }

// RemoveAll also removes the read-only folders that a run may leave, as Go's module cache does.
func RemoveAll(dir string) error {
	if err := os.RemoveAll(dir); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
