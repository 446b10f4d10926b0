package hookjson

import (
	"path/filepath"
	"strings"

	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// GateStarts matches the start of a run, at which the edit gate shows that its hooks are run.
const GateStarts = "startup|resume"

// Entries returns, by event, the hooks that every dialect has. Each is run, with a timeout that suits the event.
func (d Dialect) Entries(run codingagent.Hook) map[string]codingagent.HookGroup {
	run.Timeout = codingagent.HookTimeout
	plain := codingagent.HookGroup{Hooks: []codingagent.Hook{run}}
	run.Timeout = codingagent.PartingTimeout
	return map[string]codingagent.HookGroup{
		"SessionStart":      plain,
		"SubagentStart":     plain,
		"UserPromptSubmit":  plain,
		"PermissionRequest": plain,
		"PreToolUse":        {Matcher: strings.Join(d.EditTools, "|"), Hooks: plain.Hooks},
		"PostToolUse":       plain,
		"Stop":              plain,
		"SessionEnd":        {Hooks: []codingagent.Hook{run}},
	}
}

// ShellLine returns a command as one line for a shell.
func ShellLine(command []string) string {
	words := make([]string, len(command))
	for i, word := range command {
		words[i] = paths.Quote(filepath.ToSlash(word))
	}
	return strings.Join(words, " ")
}
