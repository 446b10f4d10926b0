package hooks

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/api"
)

// maxInput holds the largest file that a model could write, or a tool return, in one call.
const maxInput = 64 << 20

// Kind is what happened in a session, whatever its host calls it.
type Kind string

// The kinds of Event.
const (
	Ignored    Kind = ""
	Start      Kind = "start" // of the session, of a subagent, or of a context after compaction
	Prompt     Kind = "prompt"
	BeforeEdit Kind = "before_edit"
	AfterEdit  Kind = "after_edit"
	AfterTool  Kind = "after_tool" // any other tool
	Asking     Kind = "asking"     // a person is asked for permission
	Stop       Kind = "stop"       // the turn would end
	Halt       Kind = "halt"       // it has ended, and no hook can prolong it
	End        Kind = "end"
)

// Event is one call of a hook. What a model or a peer may have written is only in Input, which stays in the hook's process.
type Event struct {
	Host     Host   `json:"host"`
	Kind     Kind   `json:"kind"`
	Session  string `json:"session"` // the host's id, which fits api.ValidID
	Dir      string `json:"dir"`
	Subagent bool   `json:"subagent,omitempty"`
	// Bypass says whether permissions are switched off. It is nil if the host did not say.
	Bypass    *bool `json:"bypass,omitempty"`
	Compacted bool  `json:"compacted,omitempty"` // of a Start: the session goes on as it was
	Woken     bool  `json:"woken,omitempty"`     // of a Prompt: it is WakeLine
	Prolonged bool  `json:"prolonged,omitempty"` // of a Stop: a hook has kept this turn going
	OurTool   bool  `json:"our_tool,omitempty"`  // of an AfterTool: it may have changed the tray

	Tool   string          `json:"-"`
	Input  json.RawMessage `json:"-"` // of an edit
	Failed bool            `json:"-"` // of an AfterEdit or AfterTool, if the host tells

	name, transcript string
}

// Holder returns the session's name on the relay, which with the agent makes a lock's holder.
func (e Event) Holder() string { return api.ProcessSession + string(e.Host) + ":" + e.Session }

// EditTools lists the tools whose calls are edits, as a hook's matcher names them.
func EditTools(host Host) []string {
	if host == Codex {
		return []string{"apply_patch"}
	}
	return []string{"Edit", "Write", "NotebookEdit"}
}

// input is what both hosts write to a hook.
type input struct {
	Name       string          `json:"hook_event_name"`
	Session    string          `json:"session_id"`
	Dir        string          `json:"cwd"`
	Transcript string          `json:"transcript_path"`
	Agent      string          `json:"agent_id"`
	Mode       string          `json:"permission_mode"`
	Source     string          `json:"source"`
	Prompt     string          `json:"prompt"`
	Tool       string          `json:"tool_name"`
	Input      json.RawMessage `json:"tool_input"`
	Prolonged  bool            `json:"stop_hook_active"`
}

// ReadEvent reads a hook's standard input. An event that means nothing to us is Ignored, and no error.
func ReadEvent(host Host, stdin io.Reader) (Event, error) {
	data, err := io.ReadAll(io.LimitReader(stdin, maxInput+1))
	if err != nil {
		return Event{}, err
	}
	if len(data) > maxInput {
		return Event{}, fmt.Errorf("the hook's input is over the limit of %d MiB", maxInput>>20)
	}
	var in input
	// A field whose type has changed is skipped, and the rest is still read.
	_ = json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &in)
	if in.Name == "" || !api.ValidID(in.Session) {
		return Event{}, errors.New("the input is not a hook's JSON, with hook_event_name and session_id; this command is for the host to run")
	}
	e := Event{
		Host: host, Kind: in.kind(host), Session: in.Session, Dir: in.Dir, Subagent: in.Agent != "",
		Compacted: in.Source == "compact", Woken: isWake(in.Prompt), Prolonged: in.Prolonged,
		OurTool: strings.HasPrefix(in.Tool, "mcp__agentchat__"), Tool: in.Tool, Failed: in.Name == "PostToolUseFailure",
		name: in.Name, transcript: in.Transcript,
	}
	if e.Kind == BeforeEdit || e.Kind == AfterEdit {
		e.Input = in.Input
	}
	if in.Mode != "" {
		e.Bypass = new(in.Mode == "bypassPermissions")
	}
	if e.Subagent && (e.Kind == Stop || e.Kind == Halt || e.Kind == End) {
		e.Kind = Ignored // its end is not its parent's
	}
	return e, nil
}

// isWake tells our wake, which Claude Code wraps in a notification, from a person's prompt that quotes it.
func isWake(prompt string) bool {
	return prompt == WakeLine || strings.HasPrefix(prompt, "<task-notification>") && strings.Contains(prompt, WakeLine)
}

func (in input) kind(host Host) Kind {
	edit := slices.Contains(EditTools(host), in.Tool)
	switch in.Name {
	case "SessionStart", "SubagentStart":
		return Start
	case "UserPromptSubmit":
		return Prompt
	case "PreToolUse":
		if edit {
			return BeforeEdit
		}
	case "PostToolUse", "PostToolUseFailure":
		if edit {
			return AfterEdit
		}
		return AfterTool
	case "PermissionRequest":
		return Asking
	case "Stop":
		return Stop
	case "StopFailure", "Interrupt":
		return Halt
	case "SessionEnd":
		return End
	}
	return Ignored
}
