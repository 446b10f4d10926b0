package setup

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/agentchat-go/agentchat/presets/codingagent"
	"github.com/agentchat-go/agentchat/presets/hostfile"
)

// Names in a record, beside those of values in the two files.
const (
	theirServer = "server"
	theirFolder = "folder"
)

// edit is a change to a target's two files. Neither is written unless both can be.
type edit struct {
	Target
	settings *hostfile.Document
	servers  codingagent.ServerList

	theirs     map[string]bool
	recordPath string
	recorded   bool
}

func (t Target) open() (e *edit, err error) {
	e = &edit{Target: t, theirs: map[string]bool{}}
	if e.settings, err = hostfile.ReadDocument(t.HooksFile); err != nil {
		return nil, err
	}
	e.servers, err = t.layout.ReadServers(t.ServersFile)
	return e, cmp.Or(err, e.readRecord())
}

func (e *edit) events() []string { return e.settings.Names("hooks") }

func (e *edit) installed() bool {
	return slices.ContainsFunc(e.events(), func(event string) bool { return len(e.commands(event)) > 0 })
}

// commands lists ours for an event.
func (e *edit) commands(event string) (found []string) {
	for _, g := range hostfile.Elements(e.settings.Find("hooks", event)) {
		for _, h := range hostfile.Elements(g.Find("/hooks")) {
			if command, ours := e.ourCommand(h.Pack()); ours {
				found = append(found, command)
			}
		}
	}
	return found
}

func (e *edit) hasServer() bool { return e.servers.Has() }

// keepsServer reports whether the server of our name is somebody else's. The record alone cannot say:
// it is lost when the project moves, and the server may have been replaced since.
func (e *edit) keepsServer() bool {
	return e.hasServer() && (e.theirs[theirServer] || !e.servers.LooksOurs())
}

func (e *edit) survey() map[string]bool {
	theirs := map[string]bool{}
	if _, err := os.Stat(filepath.Dir(e.HooksFile)); err == nil {
		theirs[theirFolder] = true
	}
	if e.hasServer() {
		theirs[theirServer] = true
	}
	e.servers.Survey(theirs)
	for _, event := range e.ourEvents() {
		e.settings.NoteExisting(theirs, "hooks", event)
	}
	for list, values := range e.layout.Permissions {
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
			return hostfile.DropElements(handlers, func(h hujson.Value) bool { _, ours := e.ourCommand(h.Pack()); return ours }) && len(hostfile.Elements(handlers)) == 0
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
	permissions := e.layout.Permissions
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

func (e *edit) putServer(command []string) {
	if !e.keepsServer() {
		e.servers.Put(command, e.theirs)
	}
}

func (e *edit) files() ([]*hostfile.File, error) {
	settings, err := e.settings.Render(e.theirs)
	servers, serversErr := e.servers.Render(e.theirs)
	return []*hostfile.File{settings, servers}, cmp.Or(err, serversErr)
}

func (e *edit) check() error {
	_, err := e.files()
	return err
}

func (e *edit) save() (Result, error) {
	files, err := e.files()
	if err != nil {
		return Result{}, err
	}
	files = slices.DeleteFunc(files, func(f *hostfile.File) bool { return !f.Changed() })
	result := Result{TheirServer: e.keepsServer()}
	for i, f := range files {
		if err := f.Save(); err != nil {
			for _, saved := range files[:i] {
				err = errors.Join(err, saved.Restore())
			}
			e.removeOurFolder()
			return Result{}, err
		}
		result.Changed = append(result.Changed, f.Path)
	}
	return result, nil
}

func (e *edit) removeOurFolder() {
	if !e.theirs[theirFolder] {
		_ = os.Remove(filepath.Dir(e.HooksFile)) // only if it is empty
	}
}
