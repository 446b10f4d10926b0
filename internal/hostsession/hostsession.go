// Package hostsession keeps the register of a home's open coding agent sessions, so that a session's
// hooks, its MCP bridge and the commands in its shell all act as one holder of locks.
package hostsession

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/proc"
	"github.com/agentchat-go/agentchat/internal/safefile"
)

const formatVersion = 1

// Entry is one open session. Its companion, the process that stands for it, writes it.
type Entry struct {
	Version   int       `json:"version"`
	Host      string    `json:"host"`
	ID        string    `json:"id"`     // the host's own
	Holder    string    `json:"holder"` // its name on the relay
	Dir       string    `json:"dir"`
	StartedAt time.Time `json:"started_at"`
	Process   proc.Info `json:"process"` // the host's
	Companion proc.Info `json:"companion"`
}

// Dir returns the folder of a home's register.
func Dir(home paths.Home) string { return home.File("sessions") }

// Socket returns the path at which a session's companion answers.
func Socket(home paths.Home, id string) string { return file(home, id, ".sock") }

func file(home paths.Home, id, extension string) string {
	return filepath.Join(Dir(home), fmt.Sprintf("%.8x%s", sha256.Sum256([]byte(id)), extension))
}

// Save enters a session.
func Save(home paths.Home, entry Entry) error {
	entry.Version = formatVersion
	return safefile.WriteJSON(file(home, entry.ID, ".json"), entry)
}

// Remove takes a session out.
func Remove(home paths.Home, id string) {
	for _, extension := range []string{".sock", ".json"} {
		_ = os.Remove(file(home, id, extension))
	}
}

// List returns the open sessions, newest first, and those whose companion died without a word.
func List(home paths.Home) (open, dead []Entry) {
	files, _ := os.ReadDir(Dir(home))
	for _, listed := range files {
		var entry Entry
		path := filepath.Join(Dir(home), listed.Name())
		if !strings.HasSuffix(path, ".json") || safefile.ReadJSON(path, &entry) != nil || entry.Version != formatVersion {
			continue
		}
		if entry.Companion.Alive() {
			open = append(open, entry)
		} else {
			dead = append(dead, entry)
		}
	}
	slices.SortFunc(open, func(a, b Entry) int { return b.StartedAt.Compare(a.StartedAt) })
	return open, dead
}

// OfShell returns the holder for a command in a session's shell, or "" outside any that has hooks.
// A host gives its shell the id in a variable whose name ends in _SESSION_ID.
func OfShell(home paths.Home) string {
	var ids []string
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); strings.HasSuffix(name, "_SESSION_ID") {
			ids = append(ids, value)
		}
	}
	if ids == nil {
		return ""
	}
	return holderOf(home, func(entry Entry) bool { return slices.Contains(ids, entry.ID) })
}

// OfBridge returns the holder for a tool call, or "" if its host has no hooks. A host that serves many sessions
// from one process names one in the call's metadata. Any other has one session at a time, whose id may change
// while the bridge lives on, so the bridge goes by who started it.
func OfBridge(home paths.Home, meta map[string]any) string {
	if id, named := meta["sessionId"].(string); named {
		return holderOf(home, func(entry Entry) bool { return entry.ID == id })
	}
	host, found := HostProcess()
	return holderOf(home, func(entry Entry) bool { return found && entry.Process.PID == host.PID })
}

func holderOf(home paths.Home, match func(Entry) bool) string {
	open, _ := List(home)
	if i := slices.IndexFunc(open, match); i >= 0 {
		return open[i].Holder
	}
	return ""
}

// HostProcess returns the program that started this one, looking past the shells in between.
func HostProcess() (proc.Info, bool) {
	shells := []string{"sh", "ash", "bash", "dash", "zsh", "ksh", "fish", "csh", "tcsh", "nu", "cmd", "powershell", "pwsh"}
	p, found := proc.Find(os.Getppid())
	for found && slices.Contains(shells, strings.TrimSuffix(strings.ToLower(p.Name), ".exe")) {
		p, found = proc.Find(p.Parent)
	}
	return p, found
}
