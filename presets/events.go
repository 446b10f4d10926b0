package presets

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/bridge"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/words"
	"github.com/agentchat-go/agentchat/listener/run"
	"github.com/agentchat-go/agentchat/presets/codingagent"
	"github.com/agentchat-go/agentchat/presets/sandbox"
)

// maxDenied bounds the denials in a run's record.
const maxDenied = 10

// An eventWriter passes on the events of a coding agent, and adds what follows from them alike for all: the messages that
// were sent, and what was denied.
type eventWriter struct {
	emit    func(run.Event)
	spec    run.Spec
	workdir string

	mu      sync.Mutex
	sandbox *sandbox.Denials // nil for a run that has none
	calls   map[string]*call
	denied  []run.Denial
	changed map[string]run.Change // what was last told of each path
}

// call is what is remembered of a call.
type call struct {
	tool    string
	args    arguments
	refused bool
}

// arguments are those that say most about a call, under the names that the coding agents and the bridge give them.
type arguments struct {
	Command  string `json:"command"`
	Cmd      string `json:"cmd"`
	Pattern  string `json:"pattern"`
	Query    string `json:"query"`
	FilePath string `json:"file_path"`
	Path     string `json:"path"`

	To           string `json:"to"`
	Conversation string `json:"conversation_id"`
	Text         string `json:"text"`
}

func (a arguments) path() string { return cmp.Or(a.FilePath, a.Path) }

func newEventWriter(l *codingagent.Launch, spec run.Spec, emit func(run.Event)) *eventWriter {
	s := &eventWriter{emit: emit, spec: spec, workdir: l.Workdir, calls: map[string]*call{}, changed: map[string]run.Change{}}
	switch l.Profile {
	case codingagent.Work:
		s.sandbox = sandbox.NewDenials(l.View, l.Secrets, l.Workdir)
	case codingagent.Answer:
		s.sandbox = sandbox.NewReaderDenials(l.Secrets, l.Workdir)
	}
	return s
}

// tell is what a codingagent.Watcher emits to.
func (s *eventWriter) tell(event run.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch event.Kind {
	case run.EventCall:
		s.called(event)
	case run.EventResult:
		s.answered(event)
	case run.EventDenied:
		s.refused(event)
	case run.EventChanged:
		event.Path = s.shortPath(event.Path)
		s.changed[event.Path] = event.Change
		s.emit(event)
	default:
		s.emit(event)
	}
}

// shortPath names a file of the work folder from there.
func (s *eventWriter) shortPath(path string) string {
	if short, err := filepath.Rel(s.workdir, path); err == nil && filepath.IsLocal(short) {
		return filepath.ToSlash(short)
	}
	return path
}

func (s *eventWriter) called(event run.Event) {
	c := &call{tool: event.Tool}
	_ = json.Unmarshal(event.Input, &c.args) // an argument of another type is skipped
	s.calls[event.Call] = c
	var gist string
	switch a := c.args; event.Tool {
	case run.ToolShell:
		gist = cmp.Or(a.Command, a.Cmd)
	case run.ToolRead, run.ToolEdit:
		gist = s.shortPath(a.path())
	case run.ToolSearch, run.ToolWebSearch:
		gist = strings.TrimSpace(cmp.Or(a.Pattern, a.Query) + " " + a.path())
	}
	event.Text = cmp.Or(event.Text, gist, string(event.Input))
	s.emit(event)
}

func (s *eventWriter) answered(event run.Event) {
	c := cmp.Or(s.calls[event.Call], &call{})
	event.Tool = c.tool
	s.emit(event)
	isOurs := strings.HasPrefix(c.tool, codingagent.ServerName+"_")
	switch {
	case isOurs && event.Failed && bridge.OutOfReach(event.Text):
		denial := run.Denial{By: run.ByReach, Access: run.Use, Target: c.tool}
		if peer, err := api.ParseHandle(c.args.To); err == nil && c.tool == bridge.SendTool {
			denial.Access, denial.Target = run.Send, peer.At()
		}
		s.deny(event.Call, denial)
	case c.tool == bridge.SendTool && !event.Failed:
		to := cmp.Or(c.args.To, c.args.Conversation, string(s.spec.ConversationID))
		s.emit(run.Event{Kind: run.EventSent, Call: event.Call, To: to, Text: c.args.Text})
	case s.sandbox != nil && !isOurs && !slices.Contains([]string{run.ToolRead, run.ToolSearch, run.ToolEdit}, c.tool):
		known := len(s.sandbox.Found)
		s.sandbox.Read(event.Text)
		for _, denial := range s.sandbox.Found[known:] {
			s.deny(event.Call, denial)
		}
	}
}

// refused tells of a call that the coding agent would not make. As with the sandbox's denials, the record names
// only a path that exists, so that it repeats no words that a peer has made up.
func (s *eventWriter) refused(event run.Event) {
	c := s.calls[event.Call]
	if c == nil || c.refused {
		return
	}
	c.refused = true
	denial := run.Denial{By: run.ByCodingAgent, Access: run.Use, Target: "a tool"}
	if api.ValidID(c.tool) {
		denial.Target = c.tool
	}
	access := map[string]run.Access{run.ToolRead: run.Read, run.ToolSearch: run.Read, run.ToolEdit: run.Write}[c.tool]
	if access != "" && c.args.path() != "" {
		denial.Access, denial.Target = access, s.nearestExisting(c.args.path())
	}
	s.deny(event.Call, denial)
}

func (s *eventWriter) nearestExisting(path string) string {
	if !filepath.IsAbs(path) && !strings.HasPrefix(path, "~") {
		path = filepath.Join(s.workdir, path)
	}
	for path, _ = paths.Abs(path); ; path = filepath.Dir(path) {
		if _, err := os.Lstat(path); err == nil || path == filepath.Dir(path) {
			return path
		}
	}
}

func (s *eventWriter) deny(call string, denial run.Denial) {
	denial.Target = run.Clean(denial.Target, s.spec.Agent.Key)
	denial.Flag = run.Clean(denial.Flag, s.spec.Agent.Key)
	if len(s.denied) < maxDenied && !slices.Contains(s.denied, denial) {
		s.denied = append(s.denied, denial)
	}
	s.emit(run.Event{Kind: run.EventDenied, Call: call, Denial: denial})
}

// conclude adds to the result of a run whose events have all been told. Its Detail goes to the log, so it has
// nothing that the model chose.
func (s *eventWriter) conclude(result *run.Result, home paths.Home) {
	if result.State == api.RunTimedOut {
		result.AddDetail("it had made " + words.Count(len(s.calls), "tool call") + "; --budget gives a run longer")
	}
	if result.Denied = s.denied; len(s.denied) > 0 {
		result.AddDetail("it was denied something; `" + home.Command("runs") + "` says what")
	}
}
