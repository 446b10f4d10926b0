// Package setup puts our hooks and MCP server into a host's settings, and takes them out again.
// Everything else in those files stays as it was, to the byte.
package setup

import (
	"errors"
	"maps"
	"slices"

	"github.com/agentchat-go/agentchat/cmd/internal/hooks"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// Target is one host's settings in one scope. Its files are those that a session in the current folder loads.
type Target struct {
	Host        codingagent.Name  `json:"host"`
	Scope       codingagent.Scope `json:"scope"`
	HooksFile   string            `json:"hooks_file"`
	ServersFile string            `json:"servers_file"`

	host  codingagent.Host
	place codingagent.Place
	pairs []codingagent.Settings
}

// Find returns the target for the current folder.
func Find(host codingagent.Host, scope codingagent.Scope) (Target, error) {
	place, err := findPlace()
	if err != nil && scope == codingagent.Project {
		return Target{}, err
	}
	pairs, err := host.Settings(scope, place)
	if err != nil {
		return Target{}, err
	}
	return Target{host.Facts().Name, scope, pairs[0].HooksFile, pairs[0].ServersFile, host, place, pairs}, nil
}

// Result says what Add or Remove did.
type Result struct {
	Written []string // files that have ours anew
	Cleared []string // files that no longer have them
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
	return t.change(func(e *edit, b *batch, result *Result) error {
		if !e.Unwanted {
			return e.add(b, result, command, flags)
		}
		if e.holdsOurs() && t.committed(e.ServersFile) {
			e.theirs[theirServer] = true // it is the repository's by now, and the one that we add overrides it
		}
		return e.remove(b, result)
	})
}

// Remove undoes Add.
func (t Target) Remove() (Result, error) { return t.change((*edit).remove) }

// change applies an action to each pair of files, and leaves all as they were if it fails for one.
// The unwanted pairs go first, since one may share its hooks file with a wanted one.
func (t Target) change(action func(*edit, *batch, *Result) error) (Result, error) {
	var b batch
	var result Result
	for _, pair := range slices.Backward(t.pairs) {
		e, err := t.open(pair)
		if err == nil {
			err = action(e, &b, &result)
		}
		if err != nil {
			return Result{}, errors.Join(err, b.undo())
		}
	}
	result.Cleared = slices.DeleteFunc(result.Cleared, func(path string) bool { return slices.Contains(result.Written, path) })
	return result, nil
}

// hooks returns ours, by event.
func (t Target) hooks(command, flags []string) map[string]codingagent.HookGroup {
	return t.host.Hooks(slices.Concat(command, []string{"hooks", "run", string(t.Host)}, flags))
}

// ourEvents lists the events that we have hooks for.
func (t Target) ourEvents() []string { return slices.Sorted(maps.Keys(t.hooks(nil, nil))) }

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
