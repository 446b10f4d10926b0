package codex

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/agentchat-go/agentchat/presets/codingagent"
	"github.com/agentchat-go/agentchat/presets/hookjson"
)

// hashedGroup is a group of hooks with the fields, and the order, that Codex hashes.
type hashedGroup struct {
	Event   string       `json:"event_name,omitempty" toml:"-"`
	Hooks   []hashedHook `json:"hooks" toml:"hooks"`
	Matcher string       `json:"matcher" toml:"matcher"`
}

type hashedHook struct {
	Async   bool   `json:"async" toml:"async"`
	Command string `json:"command" toml:"command"`
	Timeout int    `json:"timeout" toml:"timeout"`
	Type    string `json:"type" toml:"type"`
}

// gateFlags returns the flags that add the gate, and trust it as a person would: by its hash. Codex's
// switch to trust every hook would also run those that a run has written.
func gateFlags(command []string) []string {
	if command == nil {
		return []string{"--disable=hooks"}
	}
	type trust struct {
		Hash string `toml:"trusted_hash"`
	}
	hooks := []hashedHook{{Type: "command", Command: hookjson.ShellLine(command), Timeout: codingagent.GateTimeout}}
	start := []hashedGroup{{Matcher: hookjson.GateStarts, Hooks: hooks}}
	gate := []hashedGroup{{Matcher: editTool, Hooks: hooks}}
	trusted := map[string]trust{}
	for event, identity := range map[string]hashedGroup{"session_start": start[0], "pre_tool_use": gate[0], "post_tool_use": gate[0]} {
		identity.Event = event
		var text bytes.Buffer
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(identity) // it holds only strings and numbers
		trusted["/<session-flags>/config.toml:"+event+":0:0"] = trust{fmt.Sprintf("sha256:%x", sha256.Sum256(bytes.TrimSpace(text.Bytes())))}
	}
	return []string{
		"--enable=hooks", setting("hooks.SessionStart", start), setting("hooks.PreToolUse", gate),
		setting("hooks.PostToolUse", gate), setting("hooks.state", trusted),
	}
}
