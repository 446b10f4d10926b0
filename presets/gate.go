package presets

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/agentchat-go/agentchat/internal/checkout"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/rundir"
	"github.com/agentchat-go/agentchat/listener/run"
)

const (
	// gateTimeout, in seconds, outlasts all that the edit gate may wait for.
	gateTimeout = 30
	// gateStarts matches the start of a run, at which the gate shows that its hooks are run.
	gateStarts = "startup|resume"
)

// hookGroup is how both coding agents list hooks. Fields are in the order in which Codex hashes them.
type hookGroup struct {
	Event   string `json:"event_name,omitempty" toml:"-"`
	Hooks   []hook `json:"hooks" toml:"hooks"`
	Matcher string `json:"matcher" toml:"matcher"`
}

type hook struct {
	Async   bool   `json:"async" toml:"async"`
	Command string `json:"command" toml:"command"`
	Timeout int    `json:"timeout" toml:"timeout"`
	Type    string `json:"type" toml:"type"`
}

// addGates gives a work run the edit gate, and in a project's checkout the tool that commits.
// The user's own hooks do not load in it.
func (r *Runner) addGates(l *launch, spec run.Spec, seen *report) {
	if r.profile != Work {
		return
	}
	l.gate = strings.Join([]string{paths.Quote(r.self), "--home", paths.Quote(string(r.home)), "hooks", "run", r.facts.name, "--gate-run", paths.Quote(spec.ID)}, " ")
	if c, _ := checkout.Find(l.workdir); c.Project != "" {
		l.bridge = append(l.bridge, "--commit-in", l.workdir)
		// A run that could write there would commit past the guard.
		l.repository = outermost([]string{realPath(c.CommonDir), realPath(filepath.Join(c.Root, ".git"))})
		// A coding agent skips hooks in silence, as Codex does those whose hash it works out otherwise than we do.
		seen.gateStarted = func() bool { return spec.Dir.Has(rundir.GateStarted) }
	}
}

func (l *launch) gateFor(matcher string) []hookGroup {
	return []hookGroup{{Matcher: matcher, Hooks: []hook{{Type: "command", Command: l.gate, Timeout: gateTimeout}}}}
}

func (l *launch) claudeHooks() map[string][]hookGroup {
	if l.gate == "" {
		return nil
	}
	gate := l.gateFor("Edit|Write")
	return map[string][]hookGroup{"SessionStart": l.gateFor(gateStarts), "PreToolUse": gate, "PostToolUse": gate, "PostToolUseFailure": gate}
}

// codexHooks returns the flags that add the gate, and trust it as a person would: by its hash. Codex's
// switch to trust every hook would also run those that a run has written.
func (l *launch) codexHooks() []string {
	if l.gate == "" {
		return []string{"--disable=hooks"}
	}
	type trust struct {
		Hash string `toml:"trusted_hash"`
	}
	start, gate, trusted := l.gateFor(gateStarts), l.gateFor("apply_patch"), map[string]trust{}
	for event, identity := range map[string]hookGroup{"session_start": start[0], "pre_tool_use": gate[0], "post_tool_use": gate[0]} {
		identity.Event = event
		var text bytes.Buffer
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(identity) // it holds only strings and numbers
		trusted["/<session-flags>/config.toml:"+event+":0:0"] = trust{fmt.Sprintf("sha256:%x", sha256.Sum256(bytes.TrimSpace(text.Bytes())))}
	}
	return []string{
		"--enable=hooks", codexSetting("hooks.SessionStart", start), codexSetting("hooks.PreToolUse", gate),
		codexSetting("hooks.PostToolUse", gate), codexSetting("hooks.state", trusted),
	}
}
