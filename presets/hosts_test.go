package presets

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/presets/claudecode"
	"github.com/agentchat-go/agentchat/presets/codex"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

var claudeHost, codexHost codingagent.Host = claudecode.Agent{}, codex.Agent{}

func hookInput(name, rest string) string {
	return `{"session_id":"01a2-3c06","cwd":"/p","transcript_path":null,"hook_event_name":"` + name + `"` + rest + `}`
}

var kinds = []struct {
	host  codingagent.Host
	input string
	kind  codingagent.Kind
}{
	{claudeHost, "\uFEFF" + hookInput("SessionStart", `,"source":"compact"`) + "\r\n", codingagent.Start},
	{codexHost, hookInput("SubagentStart", `,"agent_id":"a"`), codingagent.Start},
	{claudeHost, hookInput("PreToolUse", `,"tool_name":"Write","tool_input":{"file_path":"/p/a"}`), codingagent.BeforeEdit},
	{claudeHost, hookInput("PostToolUseFailure", `,"tool_name":"NotebookEdit","tool_input":{"notebook_path":"/p/a"}`), codingagent.AfterEdit},
	{claudeHost, hookInput("PreToolUse", `,"tool_name":"TodoWrite"`), codingagent.Ignored},
	{codexHost, hookInput("PreToolUse", `,"tool_name":"apply_patch","tool_input":{"command":"*** Add File: /p/a"}`), codingagent.BeforeEdit},
	{codexHost, hookInput("PostToolUse", `,"tool_name":"apply_patch","tool_input":{"command":"*** Delete File: /p/a"},"tool_response":""`), codingagent.AfterEdit},
	{codexHost, hookInput("PostToolUse", `,"tool_name":"Bash","prompt":7`), codingagent.AfterTool},
	{codexHost, hookInput("Interrupt", ""), codingagent.Halt},
	{claudeHost, hookInput("StopFailure", ""), codingagent.Halt},
	{claudeHost, hookInput("Notification", `,"notification_type":"permission_prompt"`), codingagent.Ignored},
	{claudeHost, hookInput("SessionEnd", ""), codingagent.End},
	{claudeHost, hookInput("SessionEnd", `,"agent_id":"a"`), codingagent.Ignored},
	{codexHost, hookInput("Stop", `,"agent_id":"a"`), codingagent.Ignored},
	{codexHost, hookInput("SubagentStop", ""), codingagent.Ignored},
}

func TestEventsOfBothHosts(t *testing.T) {
	for _, c := range kinds {
		e, err := c.host.ReadEvent(strings.NewReader(c.input))
		if edit := c.kind == codingagent.BeforeEdit || c.kind == codingagent.AfterEdit; err != nil || e.Kind != c.kind || edit != slices.Equal(e.Files, []string{"/p/a"}) {
			t.Errorf("%s gave %+v, %v; want %q", c.input, e, err, c.kind)
		}
	}
	for _, input := range []string{"", "[]", "{", `{"hook_event_name":"Stop"}`, `{"hook_event_name":"Stop","session_id":"--remote"}`} {
		if _, err := codexHost.ReadEvent(strings.NewReader(input)); err == nil {
			t.Errorf("%q was taken for an event", input)
		}
	}
}

func TestADeniedEditHasTheFormThatHostsRead(t *testing.T) {
	var out bytes.Buffer
	_ = claudeHost.WriteReply(&out, codingagent.Event{Kind: codingagent.BeforeEdit, Name: "PreToolUse"}, codingagent.Reply{Block: "held", Warning: "note"})
	const want = `{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":"held"},"systemMessage":"note"}`
	if got := strings.TrimSpace(out.String()); got != want {
		t.Errorf("got %s", got)
	}
}

func FuzzReadEvent(f *testing.F) {
	for _, c := range kinds {
		f.Add([]byte(c.input), c.host == codexHost)
	}
	f.Fuzz(func(t *testing.T, data []byte, isCodex bool) {
		host := claudeHost
		if isCodex {
			host = codexHost
		}
		e, err := host.ReadEvent(bytes.NewReader(data))
		if err != nil {
			return
		}
		if !api.ValidID(e.Session) || slices.Contains(e.Files, "") || e.Subagent && (e.Kind == codingagent.End || e.Kind == codingagent.Stop) {
			t.Fatalf("accepted %+v", e)
		}
		var out bytes.Buffer
		if err := host.WriteReply(&out, e, codingagent.Reply{Context: "text"}); err != nil || !json.Valid(out.Bytes()) {
			t.Fatalf("answered %q, %v", out.String(), err)
		}
	})
}
