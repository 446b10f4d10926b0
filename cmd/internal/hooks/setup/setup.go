// Package setup puts our hooks and MCP server into a host's settings, and takes them out again.
// Everything else in those files stays as it was, to the byte.
package setup

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/agentchat-go/agentchat/cmd/internal/hooks"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/presets/codingagent"
	"github.com/agentchat-go/agentchat/presets/hostfile"
)

// Target is one host's settings in one scope. Its files are those that a session in the current folder loads.
type Target struct {
	Host        codingagent.Name  `json:"host"`
	Scope       codingagent.Scope `json:"scope"`
	HooksFile   string            `json:"hooks_file"`
	ServersFile string            `json:"servers_file"`

	program Program
	form    form
	place   codingagent.Place
}

// A form is one way in which programs take what is ours: settingsForm, pluginForm or editorForm.
type form interface {
	// add is given the start of our command line, and the hook's flags.
	add(t Target, b *batch, result *Result, command, flags []string) error
	remove(t Target, b *batch, result *Result) error
	// status does not look at the other scope.
	status(t Target) Status
}

// Find returns the target for the current folder.
func Find(program Program, scope codingagent.Scope) (Target, error) {
	if !slices.Contains(Scopes(program), scope) {
		return Target{}, fmt.Errorf("%s has one list of servers for all projects; leave out --scope", program.Facts().Title)
	}
	place, err := findPlace()
	if err != nil && scope == codingagent.Project {
		return Target{}, err
	}
	t := Target{Host: program.Facts().Name, Scope: scope, program: program, place: place}
	switch program := program.(type) {
	case codingagent.SettingsHost:
		pairs, err := program.Settings(scope, place)
		if err != nil {
			return Target{}, err
		}
		t.HooksFile, t.ServersFile, t.form = pairs[0].HooksFile, pairs[0].ServersFile, settingsForm{program, pairs}
	case codingagent.PluginHost:
		file := program.PluginFile(scope, place)
		t.HooksFile, t.ServersFile, t.form = file, file, pluginForm{program}
	case Editor:
		form, err := program.form(scope, place)
		if err != nil {
			return Target{}, err
		}
		t.HooksFile, t.ServersFile, t.form = cmp.Or(form.rules, form.servers), form.servers, form
	}
	return t, nil
}

// IsEditor reports whether the program gets only the tools and the rules.
func (t Target) IsEditor() bool {
	_, is := t.program.(Editor)
	return is
}

// Result says what Add or Remove did.
type Result struct {
	Written []string // files that have ours anew
	Cleared []string // files that no longer have them
	// TheirServer says that the host had an MCP server of our name already, which was left alone.
	TheirServer bool
	// Advice is what is left for the user to do.
	Advice string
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
	return change(func(b *batch, result *Result) error { return t.form.add(t, b, result, command, flags) })
}

// Remove undoes Add.
func (t Target) Remove() (Result, error) {
	return change(func(b *batch, result *Result) error { return t.form.remove(t, b, result) })
}

// change leaves all files as they were if the action fails.
func change(action func(*batch, *Result) error) (Result, error) {
	var b batch
	var result Result
	if err := action(&b, &result); err != nil {
		return Result{}, errors.Join(err, b.undo())
	}
	result.Cleared = slices.DeleteFunc(result.Cleared, func(path string) bool { return slices.Contains(result.Written, path) })
	return result, nil
}

// write saves a file that has ours in it, and has git ignore it.
func (t Target) write(b *batch, result *Result, f *hostfile.File) error {
	if f.Changed() && t.committed(f.Path) {
		return fmt.Errorf("git tracks %s, and the entries name paths on this machine, so nothing was changed; "+
			"say --scope user", f.Path)
	}
	if err := t.exclude(b, f.Path, true); err != nil {
		return err
	}
	if f.Changed() {
		result.Written = slices.Insert(result.Written, 0, f.Path)
	}
	return b.save(f)
}

// clear saves a file that ours have been taken out of.
func (t Target) clear(b *batch, result *Result, f *hostfile.File) error {
	if f.Changed() {
		result.Cleared = append(result.Cleared, f.Path)
	}
	if err := b.save(f); err != nil {
		return err
	}
	return t.exclude(b, f.Path, false)
}

// hook returns the command line of our hook.
func (t Target) hook(command, flags []string) []string {
	return slices.Concat(command, []string{"hooks", "run", string(t.Host)}, flags)
}

// server returns that of our MCP server.
func server(command []string) []string { return append(slices.Clip(command), "mcp") }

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
