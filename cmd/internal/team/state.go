// Package team sets up and runs the team that a team file describes.
//
// `team up` shows what has changed (review.go), makes the relay match (setup.go), and saves the file as approved
// (state.go). One process then runs every listener from that copy (process.go), and never from the repository.
package team

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/teamfile"
	"github.com/agentchat-go/agentchat/internal/keyfolders"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/safefile"
)

const (
	stateVersion = 1
	allTeams     = "~/.agentchat-teams"
)

// Dir is the folder in which this machine keeps a team: its State, its log, and its process's socket.
type Dir string

// DirOf returns the folder of a project's team. The name is a valid one.
func DirOf(project string) (Dir, error) {
	all, err := paths.Abs(allTeams)
	return Dir(filepath.Join(all, project)), err
}

// All returns the folders of this machine's teams.
func All() (dirs []Dir) {
	all, _ := paths.Abs(allTeams)
	entries, _ := os.ReadDir(all)
	for _, entry := range entries {
		if entry.IsDir() {
			dirs = append(dirs, Dir(filepath.Join(all, entry.Name())))
		}
	}
	return dirs
}

// Project returns the name of the team's project.
func (d Dir) Project() string { return filepath.Base(string(d)) }

func (d Dir) file(name ...string) string { return filepath.Join(string(d), filepath.Join(name...)) }

// StateFile returns the path of the State.
func (d Dir) StateFile() string { return d.file("team.json") }

// Log returns the path of the log of all the team's listeners.
func (d Dir) Log() string { return d.file("team.log") }

func (d Dir) roleFile(handle api.Handle) string { return d.file("roles", string(handle)+".md") }

// State is what this machine remembers of a team.
type State struct {
	Version int `json:"version"`
	// File is the path of the team file.
	File string `json:"file"`
	// Approved is what runs. It is zero until the first `team up` has finished.
	Approved teamfile.Source `json:"approved,omitzero"`
	// RelayData is the folder of this machine's relay, which a service would not find in its environment.
	RelayData string `json:"relay_data"`
	// Handles are all that the team has ever had. They keep its mail, so no other team may take them.
	Handles []api.Handle `json:"handles"`
	// These are what the team has set on the relay, and takes back when the file no longer has it.
	Triggers []string          `json:"triggers,omitempty"`
	Settings api.ProjectChange `json:"settings,omitzero"`
	// Env is, for each agent, what a service needs of the installing shell's environment.
	Env map[api.Handle]map[string]string `json:"env,omitempty"`
}

// Load returns the zero State for a team that was never up.
func (d Dir) Load() (State, error) {
	var state State
	// It holds the team file and its roles, so it may be larger than any one file may be.
	text, err := os.ReadFile(d.StateFile())
	if errors.Is(err, fs.ErrNotExist) {
		return state, nil
	}
	if err == nil {
		err = json.Unmarshal(text, &state)
	}
	if err != nil {
		return state, fmt.Errorf("cannot read %s: %w; delete it, and `team up` asks again", d.StateFile(), err)
	}
	return state, safefile.CheckVersion(d.StateFile(), state.Version, stateVersion)
}

// Save replaces the State.
func (d Dir) Save(state State) error {
	state.Version = stateVersion
	keyfolders.Add(filepath.Dir(string(d)))
	return safefile.WriteJSON(d.StateFile(), state)
}

// LockAll makes each `team up` of this machine wait for the one before, so that no two teams take one handle.
func LockAll(ctx context.Context) (unlock func(), err error) {
	all, err := paths.Abs(allTeams)
	if err == nil {
		err = os.MkdirAll(all, 0o700)
	}
	if err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(all, "up.lock"))
	_, err = lock.TryLockContext(ctx, 50*time.Millisecond)
	return func() { _ = lock.Close() }, err
}

// Having returns the team of this machine that has a handle.
func Having(handle api.Handle) (Dir, bool) {
	for _, dir := range All() {
		if state, _ := dir.Load(); slices.Contains(state.Handles, handle) {
			return dir, true
		}
	}
	return "", false
}

// From returns the team that was last started from a file. Its project may no longer be the one that the file names.
func From(file string) (Dir, bool) {
	for _, dir := range All() {
		if state, _ := dir.Load(); state.File == file {
			return dir, true
		}
	}
	return "", false
}

// CheckFree refuses a team whose project or handles belong to another of this machine's.
func CheckFree(t teamfile.Team) error {
	dir, err := DirOf(t.Project)
	if err != nil {
		return err
	}
	state, err := dir.Load()
	if err != nil {
		return err
	}
	if _, err := os.Stat(state.File); err == nil && state.File != t.Path {
		return fmt.Errorf("project %s belongs to the team of %s; run this there, or give %s another project",
			t.Project, state.File, t.Path)
	}
	if earlier, found := From(t.Path); found && earlier != dir {
		return fmt.Errorf("this file's team has the project %s, which cannot be renamed; put that name back, "+
			"or run `%s` and delete %s", earlier.Project(), paths.Command("team", "down"), earlier)
	}
	for _, a := range t.Agents {
		if other, taken := Having(a.Handle); taken && other != dir {
			return &teamfile.Error{Path: t.Path, Line: a.Line, Problem: fmt.Sprintf(
				"%s belongs to the team of project %s; rename this one, such as [agents.%s]",
				a.Handle.At(), other.Project(), teamfile.InProject(a.Handle, t.Project))}
		}
	}
	return nil
}

// ApprovedTeam reads the copy that was approved.
func (s State) ApprovedTeam(reader teamfile.Reader) (teamfile.Team, error) {
	t, err := reader.Parse(s.Approved)
	if err != nil {
		return t, fmt.Errorf("the approved copy of %w", err)
	}
	return t, nil
}
