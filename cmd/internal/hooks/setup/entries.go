package setup

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/shlex"

	"github.com/agentchat-go/agentchat/cmd/internal/hooks"
	"github.com/agentchat-go/agentchat/internal/paths"
)

const (
	serverName = "agentchat"
	// hookTimeout, in seconds, outlasts the start of a companion and every wait for the relay.
	hookTimeout = 15
	// partingTimeout is the most that Codex allows at an interruption or the end of a session.
	partingTimeout = 3
	// waitTimeout is just short of the longest timer that Claude Code can set, 24 days.
	waitTimeout = 2_000_000
)

// mailTools are allowed without a question, or a woken session would only stop at one.
// Nothing here changes the account, a group or a project's settings.
func mailTools() []string {
	return []string{"agentchat_inbox", "agentchat_get_conversation", "agentchat_send_message", "agentchat_decide", "agentchat_lock"}
}

// group is an entry in the list of an event's hooks.
type group struct {
	Matcher string    `json:"matcher,omitempty"`
	Hooks   []handler `json:"hooks"`
}

type handler struct {
	Type        string `json:"type"`
	Command     string `json:"command"`
	Timeout     int    `json:"timeout"`
	AsyncRewake bool   `json:"asyncRewake,omitempty"`
}

// hooks returns ours, by event.
func (t Target) hooks(command, flags []string) map[string]group {
	words := slices.Concat(command, []string{"hooks", "run", string(t.Host)}, flags)
	for i, word := range words {
		words[i] = paths.Quote(filepath.ToSlash(word)) // on Windows too, Claude Code's shell is bash
	}
	run := handler{Type: "command", Command: strings.Join(words, " "), Timeout: hookTimeout}
	plain := group{Hooks: []handler{run}}
	parting := group{Hooks: []handler{{Type: run.Type, Command: run.Command, Timeout: partingTimeout}}}
	all := map[string]group{
		"SessionStart": plain, "SubagentStart": plain, "UserPromptSubmit": plain, "PermissionRequest": plain,
		"PreToolUse":  {Matcher: strings.Join(hooks.EditTools(t.Host), "|"), Hooks: plain.Hooks},
		"PostToolUse": plain, "Stop": plain, "SessionEnd": parting,
	}
	if t.Host == hooks.Codex {
		all["Interrupt"] = parting
		return all
	}
	waiting := group{Hooks: []handler{run, {Type: run.Type, Command: run.Command + " --wait", Timeout: waitTimeout, AsyncRewake: true}}}
	// A turn that is interrupted has no Stop, so its prompt leaves a waiter too.
	all["SessionStart"], all["UserPromptSubmit"], all["Stop"] = waiting, waiting, waiting
	all["PostToolUseFailure"], all["StopFailure"] = plain, plain
	return all
}

// permissions returns the strings that Claude Code's settings need, by the path of their list.
func (t Target) permissions() map[string][]string {
	if t.Host != hooks.ClaudeCode {
		return nil
	}
	lists := map[string][]string{}
	for _, tool := range mailTools() {
		lists["permissions/allow"] = append(lists["permissions/allow"], "mcp__"+serverName+"__"+tool)
	}
	if t.Scope == Project {
		lists["enabledMcpjsonServers"] = []string{serverName}
	}
	return lists
}

// ourCommand returns a handler's command if it is one of ours, whichever copy of the program wrote it.
func (t Target) ourCommand(raw []byte) (string, bool) {
	var h struct {
		Command string `json:"command"`
	}
	_ = json.Unmarshal(raw, &h)
	words, _ := shlex.Split(h.Command)
	if len(words) > 3 && words[1] == "--home" {
		words = words[2:]
	}
	return h.Command, len(words) > 3 && slices.Equal(words[1:4], []string{"hooks", "run", string(t.Host)})
}

func programOf(command string) string {
	words, _ := shlex.Split(command)
	return append(words, "")[0]
}
