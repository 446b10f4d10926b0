// Package hookjson is the form of hooks that several coding agents share: an event as JSON on standard
// input, and a reply as JSON on standard output.
package hookjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// maxInput holds the largest file that a model could write, or a tool return, in one call.
const maxInput = 64 << 20

// Dialect is how one coding agent's events differ from another's.
type Dialect struct {
	Host codingagent.Name
	// EditTools are the tools that write files, and Files returns the ones that a call's input names.
	EditTools []string
	Files     func(input json.RawMessage) []string
	// IsWake tells our wake from a person's prompt that quotes it.
	IsWake func(prompt string) bool
}

// input is what a host writes to a hook.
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

// Decode fills in what it can from a hook's standard input. A field whose type has changed is skipped.
func Decode(stdin io.Reader, into any) error {
	data, err := io.ReadAll(io.LimitReader(stdin, maxInput+1))
	if err != nil {
		return err
	}
	if len(data) > maxInput {
		return fmt.Errorf("the hook's input is over the limit of %d MiB", maxInput>>20)
	}
	_ = json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), into)
	return nil
}

// Read reads a hook's standard input. An event that means nothing to us is Ignored, and no error.
func (d Dialect) Read(stdin io.Reader) (codingagent.Event, error) {
	var in input
	if err := Decode(stdin, &in); err != nil {
		return codingagent.Event{}, err
	}
	if in.Name == "" || !api.ValidID(in.Session) {
		return codingagent.Event{}, errors.New("the input is not a hook's JSON, with hook_event_name and session_id; " +
			"this command is for the host to run")
	}
	e := codingagent.Event{
		Host:       d.Host,
		Kind:       in.kind(slices.Contains(d.EditTools, in.Tool)),
		Session:    in.Session,
		Dir:        in.Dir,
		Subagent:   in.Agent != "",
		Compacted:  in.Source == "compact",
		Woken:      d.IsWake(in.Prompt),
		Opening:    in.Prompt == codingagent.OpenLine,
		Prolonged:  in.Prolonged,
		OurTool:    strings.HasPrefix(in.Tool, "mcp__"+codingagent.ServerName),
		Failed:     in.Name == "PostToolUseFailure",
		Name:       in.Name,
		Transcript: in.Transcript,
	}
	if e.Kind == codingagent.BeforeEdit || e.Kind == codingagent.AfterEdit {
		e.Files = d.Files(in.Input)
	}
	if in.Mode != "" {
		e.Bypass = new(in.Mode == "bypassPermissions")
	}
	if e.Subagent && (e.Kind == codingagent.Stop || e.Kind == codingagent.Halt || e.Kind == codingagent.End) {
		e.Kind = codingagent.Ignored // its end is not its parent's
	}
	return e, nil
}

func (in input) kind(edit bool) codingagent.Kind {
	switch in.Name {
	case "SessionStart", "SubagentStart":
		return codingagent.Start
	case "UserPromptSubmit":
		return codingagent.Prompt
	case "PreToolUse":
		if edit {
			return codingagent.BeforeEdit
		}
	case "PostToolUse", "PostToolUseFailure":
		if edit {
			return codingagent.AfterEdit
		}
		return codingagent.AfterTool
	case "PermissionRequest":
		return codingagent.Asking
	case "Stop":
		return codingagent.Stop
	case "StopFailure", "Interrupt":
		return codingagent.Halt
	case "SessionEnd":
		return codingagent.End
	}
	return codingagent.Ignored
}

// Write writes the reply to an event.
func Write(stdout io.Writer, e codingagent.Event, r codingagent.Reply) error {
	if r == (codingagent.Reply{}) {
		return nil
	}
	type specific struct {
		Event    string `json:"hookEventName"`
		Context  string `json:"additionalContext,omitempty"`
		Decision string `json:"permissionDecision,omitempty"`
		Reason   string `json:"permissionDecisionReason,omitempty"`
	}
	output := struct {
		Specific *specific `json:"hookSpecificOutput,omitempty"`
		Decision string    `json:"decision,omitempty"`
		Reason   string    `json:"reason,omitempty"`
		Warning  string    `json:"systemMessage,omitempty"`
	}{Warning: r.Warning}
	switch {
	case r.Block != "" && e.Kind == codingagent.BeforeEdit:
		output.Specific = &specific{Event: e.Name, Decision: "deny", Reason: r.Block}
	case r.Block != "":
		output.Decision, output.Reason = "block", r.Block
	case r.Context != "":
		output.Specific = &specific{Event: e.Name, Context: r.Context}
	}
	return json.NewEncoder(stdout).Encode(output)
}
