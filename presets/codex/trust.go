package codex

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// hashedGroup is a group of hooks with the fields, and the order, that Codex hashes.
type hashedGroup struct {
	Event   string       `json:"event_name,omitempty" toml:"-"`
	Hooks   []hashedHook `json:"hooks" toml:"hooks"`
	Matcher string       `json:"matcher,omitempty" toml:"matcher,omitempty"`
}

type hashedHook struct {
	Async   bool   `json:"async" toml:"async"`
	Command string `json:"command" toml:"command"`
	Timeout int    `json:"timeout" toml:"timeout"`
	Type    string `json:"type" toml:"type"`
}

// hookFlags returns the flags that add hooks, and trust them as a person would: by their hashes. Codex's
// switch to trust every hook would also run those that a model has written.
func hookFlags(groups map[string]codingagent.HookGroup) (flags []string) {
	type trust struct {
		Hash string `toml:"trusted_hash"`
	}
	trusted := map[string]trust{}
	for _, event := range slices.Sorted(maps.Keys(groups)) {
		group := hashedGroup{Event: stateName(event), Matcher: groups[event].Matcher}
		for _, hook := range groups[event].Hooks {
			group.Hooks = append(group.Hooks, hashedHook{Type: hook.Type, Command: hook.Command, Timeout: hook.Timeout})
		}
		flags = append(flags, setting("hooks."+event, []hashedGroup{group}))
		trusted["/<session-flags>/config.toml:"+group.Event+":0:0"] = trust{group.hash()}
	}
	return append(flags, setting("hooks.state", trusted))
}

func (g hashedGroup) hash() string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(g) // it holds only strings and numbers
	return fmt.Sprintf("sha256:%x", sha256.Sum256(bytes.TrimSpace(text.Bytes())))
}

// stateName spells an event as Codex does where it remembers trust: SessionStart is session_start.
func stateName(event string) string {
	return strings.ToLower(regexp.MustCompile(`\B[A-Z]`).ReplaceAllString(event, "_$0"))
}
