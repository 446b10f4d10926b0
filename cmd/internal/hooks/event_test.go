package hooks

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/api"
)

func hookInput(name, rest string) string {
	return `{"session_id":"01a2-3c06","cwd":"/p","transcript_path":null,"hook_event_name":"` + name + `"` + rest + `}`
}

var kinds = []struct {
	host  Host
	input string
	kind  Kind
}{
	{ClaudeCode, "\uFEFF" + hookInput("SessionStart", `,"source":"compact"`) + "\r\n", Start},
	{Codex, hookInput("SubagentStart", `,"agent_id":"a"`), Start},
	{ClaudeCode, hookInput("PreToolUse", `,"tool_name":"Write","tool_input":{"file_path":"/p/a"}`), BeforeEdit},
	{ClaudeCode, hookInput("PostToolUseFailure", `,"tool_name":"NotebookEdit","tool_input":{}`), AfterEdit},
	{ClaudeCode, hookInput("PreToolUse", `,"tool_name":"TodoWrite"`), Ignored},
	{Codex, hookInput("PreToolUse", `,"tool_name":"apply_patch","tool_input":{"command":"*** Begin Patch"}`), BeforeEdit},
	{Codex, hookInput("PostToolUse", `,"tool_name":"apply_patch","tool_input":{},"tool_response":""`), AfterEdit},
	{Codex, hookInput("PostToolUse", `,"tool_name":"Bash","prompt":7`), AfterTool},
	{Codex, hookInput("Interrupt", ""), Halt},
	{ClaudeCode, hookInput("StopFailure", ""), Halt},
	{ClaudeCode, hookInput("Notification", `,"notification_type":"permission_prompt"`), Ignored},
	{ClaudeCode, hookInput("SessionEnd", ""), End},
	{ClaudeCode, hookInput("SessionEnd", `,"agent_id":"a"`), Ignored},
	{Codex, hookInput("Stop", `,"agent_id":"a"`), Ignored},
	{Codex, hookInput("SubagentStop", ""), Ignored},
}

func TestEventsOfBothHosts(t *testing.T) {
	for _, c := range kinds {
		e, err := ReadEvent(c.host, strings.NewReader(c.input))
		if edit := c.kind == BeforeEdit || c.kind == AfterEdit; err != nil || e.Kind != c.kind || edit != (e.Input != nil) {
			t.Errorf("%s gave %+v, %v; want %q", c.input, e, err, c.kind)
		}
	}
	for _, input := range []string{"", "[]", "{", `{"hook_event_name":"Stop"}`, `{"hook_event_name":"Stop","session_id":"--remote"}`} {
		if _, err := ReadEvent(Codex, strings.NewReader(input)); err == nil {
			t.Errorf("%q was taken for an event", input)
		}
	}
}

func TestADeniedEditHasTheFormThatHostsRead(t *testing.T) {
	var out bytes.Buffer
	_ = Answer{Block: "held", Warning: "note"}.Write(&out, Event{Kind: BeforeEdit, name: "PreToolUse"})
	const want = `{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":"held"},"systemMessage":"note"}`
	if got := strings.TrimSpace(out.String()); got != want {
		t.Errorf("got %s", got)
	}
}

func FuzzReadEvent(f *testing.F) {
	for _, c := range kinds {
		f.Add([]byte(c.input), c.host == Codex)
	}
	f.Fuzz(func(t *testing.T, data []byte, codex bool) {
		host := ClaudeCode
		if codex {
			host = Codex
		}
		e, err := ReadEvent(host, bytes.NewReader(data))
		if err != nil {
			return
		}
		if !api.ValidID(e.Session) || e.Input != nil && !json.Valid(e.Input) || e.Subagent && (e.Kind == End || e.Kind == Stop) {
			t.Fatalf("accepted %+v", e)
		}
		var out bytes.Buffer
		if err := (Answer{Context: "text"}).Write(&out, e); err != nil || !json.Valid(out.Bytes()) {
			t.Fatalf("answered %q, %v", out.String(), err)
		}
	})
}
