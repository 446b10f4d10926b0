package setup

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/google/shlex"

	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// hooks returns ours, by event.
func (t Target) hooks(command, flags []string) map[string]codingagent.HookGroup {
	return t.host.Hooks(slices.Concat(command, []string{"hooks", "run", string(t.Host)}, flags))
}

// ourEvents lists the events that we have hooks for.
func (t Target) ourEvents() []string { return slices.Sorted(maps.Keys(t.hooks(nil, nil))) }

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
