package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/windows"

	"github.com/agentchat-go/agentchat/internal/safefile"
)

// startup is a shortcut in the Startup folder that starts our launcher. The shortcut holds only
// the label, because Explorer expands %NAME% in its arguments; the rest is in a file beside the
// launcher's lock. No script host is involved: VBScript is often blocked, and is being retired.
type startup struct {
	shortcuts string // the Startup folder
	records   string
	userHome  string
}

// A record is a Definition as the launcher reads it.
type record struct {
	Version int      `json:"version"`
	Command []string `json:"command"`
	LogPath string   `json:"log"`
}

const recordVersion = 1

func systemManager() (manager, error) { return newStartup() }

func newStartup() (startup, error) {
	shortcuts, err1 := windows.KnownFolderPath(windows.FOLDERID_Startup, windows.KF_FLAG_CREATE)
	data, err2 := windows.KnownFolderPath(windows.FOLDERID_LocalAppData, windows.KF_FLAG_CREATE)
	home, err3 := os.UserHomeDir()
	if err := cmp.Or(err1, err2, err3); err != nil {
		return startup{}, fmt.Errorf("find your Startup folder: %w", err)
	}
	return startup{shortcuts, filepath.Join(data, "AgentChat", "services"), home}, nil
}

func (s startup) shortcut(label string) string { return filepath.Join(s.shortcuts, label+".lnk") }
func (s startup) record(label string) string   { return filepath.Join(s.records, label+".json") }

func (s startup) readRecord(label string) (record, error) {
	var r record
	err := safefile.ReadJSON(s.record(label), &r)
	if err == nil && len(r.Command) == 0 {
		err = errors.New(s.record(label) + " names no command")
	}
	if err != nil {
		err = fmt.Errorf("%w; delete it and install again", err)
	}
	return r, cmp.Or(safefile.CheckVersion(s.record(label), r.Version, recordVersion), err)
}

func (startup) check(context.Context) error { return nil }

func (s startup) inspect(_ context.Context, d Definition) (State, error) {
	state := State{Path: s.record(d.Label)}
	switch r, err := s.readRecord(d.Label); {
	case err == nil:
		_, missing := os.Stat(s.shortcut(d.Label))
		current := missing == nil && slices.Equal(r.Command, d.command()) && r.LogPath == d.LogPath
		state = d.describe(state.Path, r.Command, current)
	case !errors.Is(err, fs.ErrNotExist):
		return State{}, err
	}
	script := filepath.Join(s.shortcuts, d.Label+".vbs")
	if _, err := os.Stat(script); err == nil {
		state.NodeLauncher = script
	}
	if status, alive := s.launcherStatus(d.Label); alive && status.Program != 0 {
		state.Running, state.PID = true, status.Program
	} else if state.Installed {
		state.Detail = cmp.Or(status.LastExit, "the launcher is not running")
	}
	return state, nil
}

func (s startup) install(_ context.Context, d Definition) ([]string, error) {
	if err := s.stopLauncher(d.Label); err != nil {
		return nil, err
	}
	if err := safefile.WriteJSON(s.record(d.Label), record{recordVersion, d.command(), d.LogPath}); err != nil {
		return nil, err
	}
	if err := writeShortcut(s.shortcut(d.Label), d.Executable, launchCommand+" "+d.Label); err != nil {
		return nil, fmt.Errorf("write %s: %w", s.shortcut(d.Label), err)
	}
	if err := s.startLauncher(d.Executable, d.Label); err != nil {
		return nil, err
	}
	// Until the launcher has reported, an uninstall could not find it.
	for deadline := time.Now().Add(stopGrace); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if status, _ := s.launcherStatus(d.Label); status.Launcher != 0 {
			return nil, nil
		}
	}
	return nil, fmt.Errorf("the launcher did not start; check that security software lets %s run", d.Executable)
}

func (s startup) uninstall(_ context.Context, d Definition) error {
	if err := cmp.Or(safefile.Remove(s.shortcut(d.Label)), safefile.Remove(s.record(d.Label))); err != nil {
		return err
	}
	return s.stopLauncher(d.Label)
}

// replaceExecutable moves the old file aside first: Windows lets a running program be renamed,
// but neither replaced nor deleted.
func replaceExecutable(path string, program []byte) error {
	dir, prefix := filepath.Dir(path), filepath.Base(path)+".old-"
	aside := filepath.Join(dir, fmt.Sprint(prefix, time.Now().UnixNano()))
	if err := os.Rename(path, aside); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := safefile.Write(path, program); err != nil {
		_ = os.Rename(aside, path)
		return err
	}
	// Those that still run stay until the next copy.
	old, _ := fs.Glob(os.DirFS(dir), prefix+"*")
	for _, name := range old {
		_ = os.Remove(filepath.Join(dir, name))
	}
	return nil
}
