package codex

import (
	"github.com/agentchat-go/agentchat/presets/codingagent"
	"github.com/agentchat-go/agentchat/presets/hookjson"
)

// gateFlags returns the flags that add the edit gate to a run.
func gateFlags(command []string) []string {
	if command == nil {
		return []string{"--disable=hooks"}
	}
	hooks := []codingagent.Hook{{Type: "command", Command: hookjson.ShellLine(command), Timeout: codingagent.GateTimeout}}
	edits := codingagent.HookGroup{Matcher: editTool, Hooks: hooks}
	return append([]string{"--enable=hooks"}, hookFlags(map[string]codingagent.HookGroup{
		"SessionStart": {Matcher: hookjson.GateStarts, Hooks: hooks}, "PreToolUse": edits, "PostToolUse": edits,
	})...)
}
