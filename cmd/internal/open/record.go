package open

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/internal/hostsession"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/proc"
	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

const formatVersion = 1

// record is what a home remembers of the sessions that were opened in it.
type record struct {
	Version int              `json:"version"`
	Host    codingagent.Name `json:"host"`
	Dir     string           `json:"dir"`
	Tags    []string         `json:"tags,omitempty"`
	UsedAt  time.Time        `json:"used_at"`
	Process proc.Info        `json:"process"` // of the latest session
	Context hostContext      `json:"context"`
	// Needs is the data folder of the relay that must run while a session is open, if that is on this machine.
	Needs string `json:"needs,omitempty"`
	// Relay is the data folder of the relay on which open made the agent. It is empty for an agent made any other way.
	Relay   string `json:"relay,omitempty"`
	Retired bool   `json:"retired,omitempty"`
}

// hostContext is a conversation that a coding agent keeps.
type hostContext struct {
	ID         string `json:"id,omitempty"`
	Transcript string `json:"transcript,omitempty"`
	// Borrowed says that it is another agent's, of which this one is a fork that has had no prompt yet.
	Borrowed bool `json:"borrowed,omitempty"`
}

// gone reports whether the coding agent has deleted the context. It may have compressed the file instead.
func (c hostContext) gone() bool {
	if c.Transcript == "" {
		return false
	}
	files, _ := os.ReadDir(filepath.Dir(c.Transcript))
	return !slices.ContainsFunc(files, func(file os.DirEntry) bool {
		return strings.HasPrefix(file.Name(), filepath.Base(c.Transcript))
	})
}

func scratch(home paths.Home) string { return home.File("open") }

func recordPath(home paths.Home) string { return filepath.Join(scratch(home), "session.json") }

// load gives the zero record for a home that was never opened.
func load(home paths.Home) (r record, err error) {
	if found, err := safefile.ReadOptional(recordPath(home), formatVersion, &r); !found {
		return record{}, err
	}
	return r, nil
}

func (r record) save(home paths.Home) error {
	r.Version = formatVersion
	return safefile.WriteJSON(recordPath(home), r)
}

// shownBy returns the process of a session that is open in the home. A coding agent can outlive its launcher.
func (r record) shownBy(home paths.Home) (proc.Info, bool) {
	if r.Process.Alive() {
		return r.Process, true
	}
	entries, _ := hostsession.List(home)
	for _, entry := range entries {
		if entry.Process.Alive() {
			return entry.Process, true
		}
	}
	return proc.Info{}, false
}

// A Session is an agent that open has started.
type Session struct {
	Name    string           `json:"name"`
	Host    codingagent.Name `json:"host"`
	Open    bool             `json:"open"`
	Dir     string           `json:"dir"`
	Tags    []string         `json:"tags"`
	UsedAt  time.Time        `json:"used_at"`
	Context string           `json:"context,omitempty"`
}

// Opened reports whether open has ever started a session in a home, and whether one is open now.
func Opened(home paths.Home) (ever, now bool) {
	r, _ := load(home)
	_, now = r.shownBy(home)
	return r.Host != "", now
}

// Sessions lists the named agents that have been opened and are not retired, the latest first.
func Sessions() []Session {
	sessions := []Session{}
	for _, home := range paths.NamedHomes() {
		if r, _ := load(home); r.Host != "" && !r.Retired {
			_, open := r.shownBy(home)
			tags := append([]string{}, r.Tags...)
			sessions = append(sessions, Session{home.Name(), r.Host, open, r.Dir, tags, r.UsedAt, r.Context.ID})
		}
	}
	slices.SortStableFunc(sessions, func(a, b Session) int { return b.UsedAt.Compare(a.UsedAt) })
	return sessions
}
