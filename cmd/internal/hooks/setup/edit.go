package setup

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/agentchat-go/agentchat/presets/codingagent"
	"github.com/agentchat-go/agentchat/presets/hookjson"
	"github.com/agentchat-go/agentchat/presets/hostfile"
)

// Names in a record, beside those of values in the two files.
const (
	theirServer = "server"
	theirFolder = "folder"
)

// settingsForm is entries among a host's own settings.
type settingsForm struct {
	host  codingagent.SettingsHost
	pairs []codingagent.Settings
}

func (s settingsForm) add(t Target, b *batch, result *Result, command, flags []string) error {
	return s.each(t, func(e *edit) error {
		if !e.Unwanted {
			return e.add(b, result, command, flags)
		}
		if e.holdsOurs() && t.committed(e.ServersFile) {
			e.theirs[theirServer] = true // it is the repository's by now, and the one that we add overrides it
		}
		return e.remove(b, result)
	})
}

func (s settingsForm) remove(t Target, b *batch, result *Result) error {
	return s.each(t, func(e *edit) error { return e.remove(b, result) })
}

// each takes the unwanted pairs first, since one may share its hooks file with a wanted one.
func (s settingsForm) each(t Target, action func(*edit) error) error {
	for _, pair := range slices.Backward(s.pairs) {
		e, err := s.open(t, pair)
		if err == nil {
			err = action(e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ourEvents lists the events that we have hooks for.
func ourEvents(host codingagent.SettingsHost) []string {
	return slices.Sorted(maps.Keys(host.Hooks([]string{"agentchat"})))
}

// edit is a change to one pair of files.
type edit struct {
	codingagent.Settings
	host     codingagent.SettingsHost
	target   Target
	settings *hostfile.Document
	servers  codingagent.ServerList
	loadedRecord
}

// open leaves unread the files of an unwanted pair that cannot be parsed. The host does not load those either.
func (s settingsForm) open(t Target, pair codingagent.Settings) (*edit, error) {
	e := &edit{Settings: pair, host: s.host, target: t}
	settings, err := hostfile.ReadDocument(pair.HooksFile)
	servers, serversErr := pair.ReadServers(pair.ServersFile)
	if err = cmp.Or(err, serversErr); err == nil {
		e.settings, e.servers = settings, servers
	} else if !pair.Unwanted {
		return nil, err
	}
	return e, e.readRecord(pair.HooksFile)
}

// holdsOurs reports whether Add wrote to this pair, rather than to another with the same hooks file.
func (e *edit) holdsOurs() bool {
	switch {
	case e.settings == nil:
		return false
	case !e.Unwanted:
		return e.recorded || e.installed()
	case e.recorded:
		return e.record.ServersFile == ""
	}
	return e.installed() && (e.servers.LooksOurs() || e.HooksFile != e.target.HooksFile)
}

func (e *edit) add(b *batch, result *Result, command, flags []string) error {
	if ourServerRemains := e.recorded && e.servers.Has() && !e.keepsServer(); !e.installed() && !ourServerRemains {
		e.theirs = e.survey()
	}
	if !e.servers.Has() {
		delete(e.theirs, theirServer)
	}
	e.putHooks(e.host.Hooks(e.target.hook(command, flags)))
	files, err := e.render(server(command))
	if err != nil {
		return err
	}
	result.TheirServer = e.keepsServer()
	// The record and the server go first, so that a crash leaves no hooks that lack either.
	if err := e.saveRecord(b, true, e.ServersFile); err != nil {
		return err
	}
	for _, f := range slices.Backward(files) {
		if err := e.target.write(b, result, f); err != nil {
			return err
		}
	}
	return nil
}

func (e *edit) remove(b *batch, result *Result) error {
	if !e.holdsOurs() {
		return nil
	}
	e.putHooks(nil)
	files, err := e.render(nil)
	if err != nil {
		return err
	}
	for _, f := range files {
		if err := e.target.clear(b, result, f); err != nil {
			return err
		}
	}
	e.removeOurFolder()
	return e.saveRecord(b, false, "")
}

// render puts in the server with this command, or with none takes it out. It returns the hooks' file and the server's.
func (e *edit) render(server []string) ([]*hostfile.File, error) {
	theirs := e.keepsServer()
	if !theirs {
		e.servers.Put(server, e.theirs)
	}
	settings, err := e.settings.Render(e.theirs)
	if theirs {
		return []*hostfile.File{settings}, err
	}
	servers, serversErr := e.servers.Render(e.theirs)
	return []*hostfile.File{settings, servers}, cmp.Or(err, serversErr)
}

func (e *edit) events() []string { return e.settings.Names("hooks") }

func (e *edit) installed() bool {
	return slices.ContainsFunc(e.events(), func(event string) bool { return len(e.commands(event)) > 0 })
}

// commands lists ours for an event.
func (e *edit) commands(event string) (found [][]string) {
	for _, g := range hostfile.Elements(e.settings.Find("hooks", event)) {
		for _, h := range hostfile.Elements(g.Find("/hooks")) {
			if command := e.ourCommand(h); command != nil {
				found = append(found, command)
			}
		}
	}
	return found
}

// ourCommand returns nil for a hook that is not ours.
func (e *edit) ourCommand(entry hujson.Value) []string {
	var hook codingagent.Hook
	if _ = json.Unmarshal(entry.Pack(), &hook); !hookjson.IsOurs(hook, e.target.Host) {
		return nil
	}
	return hookjson.Words(hook)
}

// keepsServer reports whether the server of our name is somebody else's. The record alone cannot say:
// it is lost when the project moves, and the server may have been replaced since.
func (e *edit) keepsServer() bool {
	return e.servers.Has() && (e.theirs[theirServer] || !e.servers.LooksOurs())
}

func (e *edit) survey() map[string]bool {
	theirs := map[string]bool{}
	if _, err := os.Stat(filepath.Dir(e.HooksFile)); err == nil {
		theirs[theirFolder] = true
	}
	if e.servers.Has() && !e.servers.LooksOurs() {
		theirs[theirServer] = true
	}
	e.servers.Survey(theirs)
	for _, event := range ourEvents(e.host) {
		e.settings.NoteExisting(theirs, "hooks", event)
	}
	for list, values := range e.Permissions {
		path := strings.Split(list, "/")
		e.settings.NoteExisting(theirs, path...)
		for _, value := range values {
			if slices.ContainsFunc(hostfile.Elements(e.settings.Find(path...)), hostfile.IsString(value)) {
				theirs[list+"/"+value] = true
			}
		}
	}
	return theirs
}

// putHooks makes wanted our only hooks, with the permissions that go with them. One that is
// right already keeps its place, because a host may remember its owner's trust by that.
func (e *edit) putHooks(wanted map[string]codingagent.HookGroup) {
	events := slices.AppendSeq(e.events(), maps.Keys(wanted))
	slices.Sort(events)
	for _, event := range slices.Compact(events) {
		want, needed := wanted[event]
		list := e.settings.Find("hooks", event)
		had, placed := len(e.commands(event)) > 0, false
		hostfile.DropElements(list, func(g hujson.Value) bool {
			var have codingagent.HookGroup
			if needed && !placed && json.Unmarshal(g.Pack(), &have) == nil && reflect.DeepEqual(have, want) {
				placed = true
				return false
			}
			handlers := g.Find("/hooks")
			ours := func(h hujson.Value) bool { return e.ourCommand(h) != nil }
			return hostfile.DropElements(handlers, ours) && len(hostfile.Elements(handlers)) == 0
		})
		if needed && !placed {
			e.settings.AddElement(want, "hooks", event)
		} else if had {
			e.settings.Prune(e.theirs, "hooks", event)
		}
	}
	// Their server may have come with the repository, and is not ours to approve.
	approve := wanted != nil && !e.keepsServer()
	if !e.recorded && e.keepsServer() {
		return // nothing says that its permissions came from us
	}
	permissions := e.Permissions
	for _, list := range slices.Sorted(maps.Keys(permissions)) {
		path := strings.Split(list, "/")
		for _, value := range permissions[list] {
			if approve && !slices.ContainsFunc(hostfile.Elements(e.settings.Find(path...)), hostfile.IsString(value)) {
				e.settings.AddElement(value, path...)
			} else if !approve && !e.theirs[list+"/"+value] {
				hostfile.DropElements(e.settings.Find(path...), hostfile.IsString(value))
			}
		}
		e.settings.Prune(e.theirs, path...)
	}
}

func (e *edit) removeOurFolder() {
	if !e.theirs[theirFolder] {
		_ = os.Remove(filepath.Dir(e.HooksFile)) // only if it is empty
	}
}
