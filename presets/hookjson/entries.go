package hookjson

import (
	"slices"
	"strings"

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

// IsOurs reports whether a hook runs `hooks run` for a host, whichever copy of the program wrote it.
func IsOurs(hook codingagent.Hook, host codingagent.Name) bool {
	words := Words(hook)
	if len(words) > 3 && words[1] == "--home" {
		words = words[2:]
	}
	return len(words) > 3 && slices.Equal(words[1:4], []string{"hooks", "run", string(host)})
}
