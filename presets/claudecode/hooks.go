package claudecode

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/presets/codingagent"
	"github.com/agentchat-go/agentchat/presets/hookjson"
)

// waitTimeout, in seconds, is just short of the longest timer that Claude Code can set, 24 days.
const waitTimeout = 2_000_000

func dialect() hookjson.Dialect {
	return hookjson.Dialect{Host: name, EditTools: []string{"Edit", "Write", "NotebookEdit"}, Files: editedFiles, IsWake: isWake}
}

func editedFiles(input json.RawMessage) []string {
	var named struct {
		File     string `json:"file_path"`
		Notebook string `json:"notebook_path"`
	}
	_ = json.Unmarshal(input, &named) // the host refuses what cannot be read
	return slices.DeleteFunc([]string{named.File, named.Notebook}, func(path string) bool { return path == "" })
}

// isWake knows that Claude Code wraps a wake in a notification.
func isWake(prompt string) bool {
	return prompt == codingagent.WakeLine ||
		strings.HasPrefix(prompt, "<task-notification>") && strings.Contains(prompt, codingagent.WakeLine)
}

// ReadEvent implements codingagent.Host.
func (Agent) ReadEvent(stdin io.Reader) (codingagent.Event, error) { return dialect().Read(stdin) }

// WriteReply implements codingagent.Host.
func (Agent) WriteReply(stdout io.Writer, e codingagent.Event, r codingagent.Reply) error {
	return hookjson.Write(stdout, e, r)
}

// Audience implements codingagent.Host. Only the terminal program is known never to wait for a hook that runs in
// the background. A headless run replaces the entry point "cli" by another, but keeps any other that it inherits,
// so that of an editor or an app may as well be a script's.
func (Agent) Audience(codingagent.Event) codingagent.Audience {
	if os.Getenv("CLAUDE_CODE_ENTRYPOINT") == "cli" && os.Getenv("CLAUDE_CODE_SESSION_ATTENDED") != "0" {
		return codingagent.Terminal
	}
	return codingagent.Script
}

// Controls implements codingagent.Host.
func (Agent) Controls(s codingagent.Session) codingagent.Controls {
	return codingagent.Controls{IdleSince: func() time.Time { return idleSince(s) }}
}

// idleSince returns when a session fell idle, or zero if it is busy or does not say. No hook follows
// a turn that its user interrupts, so this reads the file in which it lists itself. That is no contract: without
// it, an interrupted session counts as silent.
func idleSince(s codingagent.Session) time.Time {
	dir, _ := userFolder()
	var listed struct {
		ID     string `json:"sessionId"`
		Status string `json:"status"`
		Since  int64  `json:"statusUpdatedAt"`
	}
	_ = safefile.ReadJSON(filepath.Join(dir, "sessions", fmt.Sprint(s.PID, ".json")), &listed)
	if listed.ID != s.ID || listed.Status != "idle" {
		return time.Time{}
	}
	return time.UnixMilli(listed.Since)
}

// Hooks implements codingagent.SettingsHost.
func (Agent) Hooks(command []string) map[string]codingagent.HookGroup {
	all := dialect().Entries(hook(command))
	plain := all["Stop"]
	all["PostToolUseFailure"] = plain
	all["StopFailure"] = plain

	waiter := hook(append(slices.Clip(command), "--wait"))
	waiter.Timeout = waitTimeout
	waiter.AsyncRewake = true
	// A turn that is interrupted has no Stop, so its prompt leaves a waiter too.
	for _, event := range []string{"SessionStart", "UserPromptSubmit", "Stop"} {
		all[event] = codingagent.HookGroup{Hooks: []codingagent.Hook{plain.Hooks[0], waiter}}
	}
	return all
}

// gateHooks returns the hooks that run a work run's edit gate.
func gateHooks(command []string) map[string][]codingagent.HookGroup {
	if command == nil {
		return nil
	}
	gate := hook(command)
	gate.Timeout = codingagent.GateTimeout
	on := func(matcher string) []codingagent.HookGroup {
		return []codingagent.HookGroup{{Matcher: matcher, Hooks: []codingagent.Hook{gate}}}
	}
	edits := on("Edit|Write")
	return map[string][]codingagent.HookGroup{
		"SessionStart": on(hookjson.GateStarts), "PreToolUse": edits, "PostToolUse": edits, "PostToolUseFailure": edits,
	}
}

// hook needs no shell, which on Windows could be bash or PowerShell.
func hook(command []string) codingagent.Hook {
	return codingagent.Hook{Type: "command", Command: command[0], Args: command[1:]}
}
