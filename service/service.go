// Package service keeps a program running for one user from login on, without admin rights: as a
// systemd user unit, a launchd agent, or a Startup shortcut on Windows.
//
// The installer uses [CopyExecutable], [Install], [Inspect] and [Uninstall]. The installed program
// wraps its work in [Run] and ends with [ExitCode].
//
// kardianos/service installs and controls the unit and the agent. Their text is ours, because its own
// user unit never starts at login. Windows is all ours, because its service there needs an administrator.
package service

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

const (
	// restartDelay keeps a crashing program from spinning.
	restartDelay = 3 * time.Second
	// stopGrace outlasts a listener's polite stop of its run.
	stopGrace = 15 * time.Second
	// nodeEntry is the script that the Node CLI's service runs.
	nodeEntry = "agentchat-listener.mjs"
	// exitConfig is EX_CONFIG of sysexits.h.
	// It tells systemd and our launcher not to restart the program.
	exitConfig = 78
	// exitTempFail is EX_TEMPFAIL of sysexits.h.
	exitTempFail = 75
)

// A Definition describes one service. Inspect and Uninstall need only Label and Home, although
// State.Current then means nothing.
type Definition struct {
	Label       string // see [Label]
	Description string
	Home        string // the folder that is served; it must be one of Arguments
	Executable  string
	Arguments   []string
	LogPath     string // gets what the program prints, on systems that have no journal
}

// State is what the system knows about a service.
type State struct {
	Path      string `json:"path"`       // of the definition, whether or not it exists
	Installed bool   `json:"installed"`  // the definition exists
	Current   bool   `json:"current"`    // it is what Install would write
	NodeCLI   bool   `json:"node_cli"`   // the Node CLI wrote it
	OtherHome bool   `json:"other_home"` // it serves another home, so it is left alone
	Running   bool   `json:"running"`
	PID       int    `json:"pid,omitempty"`
	Detail    string `json:"detail,omitempty"` // why an installed service is not running, if known
	// NodeLauncher is a script by which the Node CLI starts at login on Windows or WSL. Installing leaves it alone.
	NodeLauncher string `json:"node_launcher,omitempty"`
}

// NodeLauncherHint tells the user how to be rid of NodeLauncher. It is empty if there is none.
func (s State) NodeLauncherHint() string {
	if s.NodeLauncher == "" {
		return ""
	}
	return "the Node CLI also starts at login; delete " + s.NodeLauncher + " and restart Windows"
}

// A manager is one system's way of running services.
type manager interface {
	// check fails, naming the remedy, if services cannot be started here.
	check(ctx context.Context) error
	inspect(ctx context.Context, d Definition) (State, error)
	install(ctx context.Context, d Definition) (notes []string, err error)
	// uninstall stops the program last, since that ends the caller too if the program started it.
	uninstall(ctx context.Context, d Definition) error
}

// ExitCode returns the code with which the installed program must exit. After a fault the system leaves it
// down, since a restart would not help. Otherwise it was told to stop, and is restarted unless the system told it.
func ExitCode(fault error) int { return exitCode(runtime.GOOS, fault) }

func exitCode(system string, fault error) int {
	// launchd tells only success from failure, and restarts only a failure.
	switch launchd := system == "darwin"; {
	case launchd && fault == nil:
		return exitTempFail
	case !launchd && fault != nil:
		return exitConfig
	}
	return 0
}

// Label names the service of an absolute home: base for the default home, and base plus a hash
// for any other. The Node CLI has the same rule, so installing replaces its service in place.
func Label(base, home, defaultHome string) string {
	home = foldPath(home)
	if home == foldPath(defaultHome) {
		return base
	}
	sum := sha256.Sum256([]byte(home))
	return fmt.Sprintf("%s-%x", base, sum[:4])
}

// Check reports, without changing anything, whether this machine can run a service for this user.
func Check(ctx context.Context) error {
	m, err := systemManager()
	if err != nil {
		return err
	}
	return m.check(ctx)
}

// Install writes or replaces the definition, enables it and (re)starts the program. It returns
// once the system has launched the program, which may still fail: ask the program, then Inspect.
// The notes are for the user, and each names its remedy.
func Install(ctx context.Context, d Definition) (notes []string, err error) {
	m, err := systemManager()
	if err != nil {
		return nil, err
	}
	return install(ctx, m, d)
}

// Uninstall removes the definition, if there is one, and then stops the program.
func Uninstall(ctx context.Context, d Definition) (removed bool, err error) {
	m, err := systemManager()
	if err != nil {
		return false, err
	}
	return uninstall(ctx, m, d)
}

// Inspect compares the installed service with d. An unreachable service manager is not an error:
// it shows in State.Detail.
func Inspect(ctx context.Context, d Definition) (State, error) {
	m, err := systemManager()
	if err != nil {
		return State{}, err
	}
	return m.inspect(ctx, d)
}

func install(ctx context.Context, m manager, d Definition) ([]string, error) {
	if err := d.validate(); err != nil {
		return nil, err
	}
	if err := m.check(ctx); err != nil {
		return nil, err
	}
	before, err := inspectOwn(ctx, m, d)
	if err != nil {
		return nil, err
	}
	notes, err := m.install(ctx, d)
	if err == nil && before.NodeCLI {
		notes = append(notes, "replaced the Node CLI's service for this home")
	}
	if hint := before.NodeLauncherHint(); hint != "" {
		notes = append(notes, hint)
	}
	return notes, err
}

func uninstall(ctx context.Context, m manager, d Definition) (bool, error) {
	before, err := inspectOwn(ctx, m, d)
	if err != nil || !before.Installed && !before.Running {
		return false, err
	}
	if err := m.uninstall(ctx, d); err != nil {
		return false, err
	}
	return true, nil
}

// inspectOwn refuses a service that has d's label but is not d's to change.
func inspectOwn(ctx context.Context, m manager, d Definition) (State, error) {
	state, err := m.inspect(ctx, d)
	if err == nil && state.OtherHome {
		err = fmt.Errorf("the service %s does not serve %s, so it was left alone; uninstall it from the home named in %s",
			d.Label, d.Home, state.Path)
	}
	return state, err
}

func (d Definition) validate() error {
	if !d.servedBy(d.Arguments) {
		return fmt.Errorf("the arguments of service %s do not name its home", d.Label)
	}
	for _, text := range append(d.command(), d.Label, d.Description, d.LogPath) {
		if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
			return fmt.Errorf("%q has a character that a service definition cannot hold; "+
				"use a folder with a printable name", text)
		}
	}
	return nil
}

func (d Definition) command() []string {
	return append([]string{d.Executable}, d.Arguments...)
}

// servedBy reports whether an installed command line is for d's home.
func (d Definition) servedBy(command []string) bool {
	home := foldPath(d.Home)
	return slices.ContainsFunc(command, func(word string) bool { return foldPath(word) == home })
}

// describe returns the state of an installed definition that runs command.
func (d Definition) describe(path string, command []string, current bool) State {
	return State{
		Path:      path,
		Installed: true,
		Current:   current,
		NodeCLI:   slices.ContainsFunc(command, func(word string) bool { return strings.HasSuffix(word, nodeEntry) }),
		OtherHome: !d.servedBy(command),
	}
}

func foldPath(path string) string {
	if runtime.GOOS == "windows" {
		path = strings.ToLower(path)
	}
	return filepath.Clean(path)
}
