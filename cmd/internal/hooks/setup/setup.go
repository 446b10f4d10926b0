// Package setup puts our hooks and MCP server into a host's settings, and takes them out again.
// Everything else in those files stays as it was, to the byte.
package setup

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/agentchat-go/agentchat/cmd/internal/hooks"
	"github.com/agentchat-go/agentchat/internal/checkout"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// Target is one host's settings in one scope.
type Target struct {
	Host        codingagent.Name  `json:"host"`
	Scope       codingagent.Scope `json:"scope"`
	HooksFile   string            `json:"hooks_file"`
	ServersFile string            `json:"servers_file"`

	host   codingagent.Host
	layout codingagent.Settings
}

var errUserFolder = errors.New("settings in your home folder reach every session; go to a project's folder, or say --scope user")

// Find returns a target. The project is the checkout around the current folder, or else that folder.
func Find(host codingagent.Host, scope codingagent.Scope) (Target, error) {
	place, err := findPlace(scope)
	if err != nil {
		return Target{}, err
	}
	layout, err := host.Settings(place)
	return Target{host.Facts().Name, scope, layout.HooksFile, layout.ServersFile, host, layout}, err
}

func findPlace(scope codingagent.Scope) (place codingagent.Place, err error) {
	if place.Scope = scope; scope == codingagent.User {
		return place, nil
	}
	user, _ := os.UserHomeDir()
	place.Root, err = os.Getwd()
	if c, findErr := checkout.Find("."); findErr == nil && c.Root != paths.Real(user) {
		place.Root = c.Root
	}
	if paths.Real(place.Root) == paths.Real(user) {
		return place, errUserFolder
	}
	return place, err
}

// Advice returns what else the host needs of whoever adds the hooks, if anything.
func (t Target) Advice() string { return t.layout.Advice }

// Result says what Add or Remove did.
type Result struct {
	Changed []string // files
	// TheirServer says that the host had an MCP server of our name already, which was left alone.
	TheirServer bool
}

// Add installs the hooks for a home, in place of any of ours that are there.
func (t Target) Add(home paths.Home, choices hooks.Choices) (Result, error) {
	flags, err := choices.Flags()
	if err != nil {
		return Result{}, err
	}
	command, err := commandFor(home)
	if err != nil {
		return Result{}, err
	}
	e, err := t.open()
	if err != nil {
		return Result{}, err
	}
	if ourServerRemains := e.recorded && e.hasServer() && !e.keepsServer(); !e.installed() && !ourServerRemains {
		e.theirs = e.survey()
	}
	e.putHooks(t.hooks(command, flags))
	e.putServer(append(command, "mcp"))
	if err := e.check(); err != nil {
		return Result{}, err
	}
	if err := safefile.WriteJSON(e.recordPath, record{recordVersion, slices.Sorted(maps.Keys(e.theirs))}); err != nil {
		return Result{}, err
	}
	return e.save()
}

// Remove undoes Add.
func (t Target) Remove() (Result, error) {
	e, err := t.open()
	if err != nil || !e.installed() && !e.recorded {
		return Result{}, err
	}
	e.putHooks(nil)
	e.putServer(nil)
	if err := e.check(); err != nil {
		return Result{}, err
	}
	result, err := e.save()
	if err != nil {
		return result, err
	}
	e.removeOurFolder()
	return result, safefile.Remove(e.recordPath)
}

// Status is what a target holds of ours.
type Status struct {
	Target
	Installed bool   `json:"installed"`
	Command   string `json:"command,omitempty"`
	Problem   string `json:"problem,omitempty"`
}

// Status reads the target, and checks it against the other scope, since a host runs the hooks of both.
func (t Target) Status() Status {
	status, otherScope := t.ownStatus(), codingagent.User
	if t.Scope == codingagent.User {
		otherScope = codingagent.Project
	}
	other, err := Find(t.host, otherScope)
	if err != nil || !status.Installed || status.Problem != "" {
		return status
	}
	if command := other.ownStatus().Command; command != "" && command != status.Command {
		status.Problem = fmt.Sprintf("%s has our hooks too, with another home, program or flags, and a session here runs both; add them alike, or run `%s`",
			other.HooksFile, paths.Command("hooks", "remove", string(t.Host), "--scope", string(otherScope)))
	}
	return status
}

func (t Target) ownStatus() Status {
	e, err := t.open()
	if err != nil {
		return Status{Target: t, Problem: err.Error()}
	}
	status := Status{Target: t, Installed: e.installed()}
	if !status.Installed {
		return status
	}
	again := "; run `" + paths.Command("hooks", "add", string(t.Host), "--scope", string(t.Scope)) + "` again"
	for _, event := range t.ourEvents() {
		commands := e.commands(event)
		if len(commands) == 0 {
			status.Problem = "the hook for " + event + " is missing" + again
		} else {
			status.Command = cmp.Or(status.Command, commands[0])
		}
	}
	if _, err := exec.LookPath(programOf(status.Command)); err != nil {
		status.Problem = "the program that they run is gone" + again
	} else if !e.hasServer() {
		status.Problem = "the MCP server is not registered" + again
	}
	return status
}

// commandFor returns the start of a command line that acts on home. It names the program by its whole path, since a host
// may have another PATH. It names a default home not at all, so that each session can choose with AGENTCHAT_HOME.
func commandFor(home paths.Home) ([]string, error) {
	self, err := paths.Program()
	if err != nil {
		return nil, err
	}
	if home.IsDefault() {
		return []string{self}, nil
	}
	return []string{self, "--home", string(home)}, nil
}

// record lists what was there before Add and looks like its work, such as an empty list or the same permission.
type record struct {
	Version int      `json:"version"`
	Theirs  []string `json:"theirs"`
}

const recordVersion = 1

// readRecord is outside any home, because Remove may be given another than Add was.
func (e *edit) readRecord() error {
	dir, err := paths.AgentLocks()
	if err != nil {
		return err
	}
	e.recordPath = filepath.Join(dir, "hooks", fmt.Sprintf("%.16x.json", sha256.Sum256([]byte(e.HooksFile))))
	var saved record
	if err := safefile.ReadJSON(e.recordPath, &saved); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("%w; delete it", err)
	}
	for _, name := range saved.Theirs {
		e.theirs[name] = true
	}
	e.recorded = true
	return safefile.CheckVersion(e.recordPath, saved.Version, recordVersion)
}
