package setup

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/agentchat-go/agentchat/cmd/internal/hooks"
)

// Names in a record, beside those of values in the two files.
const (
	theirServer = "server"
	theirFolder = "folder"
)

// edit is a change to a target's two files. Neither is written unless both can be.
type edit struct {
	Target
	settings *document
	servers  serverFile

	theirs     map[string]bool
	recordPath string
	recorded   bool
}

// serverFile is where a host lists its MCP servers.
type serverFile interface {
	hasServer() bool
	// serverLooksOurs reports whether the server of our name is there as putServer writes it.
	serverLooksOurs() bool
	// putServer replaces ours, or with no command takes it out.
	putServer(command []string, theirs map[string]bool)
	// survey notes what a removal would take although it is not ours.
	survey(theirs map[string]bool)
	// render leaves the new text in the file, which is not yet saved.
	render(theirs map[string]bool) (*file, error)
}

func (t Target) open() (e *edit, err error) {
	e = &edit{Target: t, theirs: map[string]bool{}}
	if e.settings, err = readDocument(t.HooksFile); err != nil {
		return nil, err
	}
	if t.Host == hooks.Codex {
		e.servers, err = readCodexConfig(t.ServersFile)
	} else {
		e.servers, err = readDocument(t.ServersFile)
	}
	return e, cmp.Or(err, e.readRecord())
}

func (e *edit) events() []string { return e.settings.names("hooks") }

func (e *edit) installed() bool {
	return slices.ContainsFunc(e.events(), func(event string) bool { return len(e.commands(event)) > 0 })
}

// commands lists ours for an event.
func (e *edit) commands(event string) (found []string) {
	for _, g := range elements(e.settings.find("hooks", event)) {
		for _, h := range elements(g.Find("/hooks")) {
			if command, ours := e.ourCommand(h.Pack()); ours {
				found = append(found, command)
			}
		}
	}
	return found
}

func (e *edit) hasServer() bool { return e.servers.hasServer() }

// keepsServer reports whether the server of our name is somebody else's. The record alone cannot say:
// it is lost when the project moves, and the server may have been replaced since.
func (e *edit) keepsServer() bool {
	return e.hasServer() && (e.theirs[theirServer] || !e.servers.serverLooksOurs())
}

func (e *edit) survey() map[string]bool {
	theirs := map[string]bool{}
	if _, err := os.Stat(filepath.Dir(e.HooksFile)); err == nil {
		theirs[theirFolder] = true
	}
	if e.hasServer() {
		theirs[theirServer] = true
	}
	e.servers.survey(theirs)
	for event := range e.hooks(nil, nil) {
		e.settings.noteExisting(theirs, "hooks", event)
	}
	for list, values := range e.permissions() {
		path := strings.Split(list, "/")
		e.settings.noteExisting(theirs, path...)
		for _, value := range values {
			if slices.ContainsFunc(elements(e.settings.find(path...)), isString(value)) {
				theirs[list+"/"+value] = true
			}
		}
	}
	return theirs
}

func isString(want string) func(hujson.Value) bool {
	return func(v hujson.Value) bool {
		literal, _ := v.Value.(hujson.Literal)
		return literal.Kind() == '"' && literal.String() == want
	}
}

// putHooks makes wanted our only hooks, with the permissions that go with them. One that is
// right already keeps its place, because Codex remembers its owner's trust by that.
func (e *edit) putHooks(wanted map[string]group) {
	events := slices.AppendSeq(e.events(), maps.Keys(wanted))
	slices.Sort(events)
	for _, event := range slices.Compact(events) {
		want, needed := wanted[event]
		list := e.settings.find("hooks", event)
		had, placed := len(e.commands(event)) > 0, false
		dropElements(list, func(g hujson.Value) bool {
			var have group
			if needed && !placed && json.Unmarshal(g.Pack(), &have) == nil && have.Matcher == want.Matcher && slices.Equal(have.Hooks, want.Hooks) {
				placed = true
				return false
			}
			handlers := g.Find("/hooks")
			return dropElements(handlers, func(h hujson.Value) bool { _, ours := e.ourCommand(h.Pack()); return ours }) && len(elements(handlers)) == 0
		})
		if needed && !placed {
			e.settings.addElement(want, "hooks", event)
		} else if had {
			e.settings.prune(e.theirs, "hooks", event)
		}
	}
	// Their server may have come with the repository, and is not ours to approve.
	approve := wanted != nil && !e.keepsServer()
	if !e.recorded && e.keepsServer() {
		return // nothing says that its permissions came from us
	}
	permissions := e.permissions()
	for _, list := range slices.Sorted(maps.Keys(permissions)) {
		path := strings.Split(list, "/")
		for _, value := range permissions[list] {
			if approve && !slices.ContainsFunc(elements(e.settings.find(path...)), isString(value)) {
				e.settings.addElement(value, path...)
			} else if !approve && !e.theirs[list+"/"+value] {
				dropElements(e.settings.find(path...), isString(value))
			}
		}
		e.settings.prune(e.theirs, path...)
	}
}

func (e *edit) putServer(command []string) {
	if !e.keepsServer() {
		e.servers.putServer(command, e.theirs)
	}
}

func (e *edit) files() ([]*file, error) {
	settings, err := e.settings.render(e.theirs)
	servers, serversErr := e.servers.render(e.theirs)
	return []*file{settings, servers}, cmp.Or(err, serversErr)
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
	files = slices.DeleteFunc(files, func(f *file) bool { return !f.changed() })
	result := Result{TheirServer: e.keepsServer()}
	for i, f := range files {
		if err := f.save(); err != nil {
			for _, saved := range files[:i] {
				err = errors.Join(err, saved.restore())
			}
			e.removeOurFolder()
			return Result{}, err
		}
		result.Changed = append(result.Changed, f.path)
	}
	return result, nil
}

func (e *edit) removeOurFolder() {
	if !e.theirs[theirFolder] {
		_ = os.Remove(filepath.Dir(e.HooksFile)) // only if it is empty
	}
}
