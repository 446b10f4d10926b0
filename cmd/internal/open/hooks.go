package open

import (
	"cmp"
	"context"
	"os"
	"time"

	"github.com/agentchat-go/agentchat/internal/hostsession"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/proc"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// HookFlag is the flag of `hooks run` that marks the hooks of a session which open has started.
const HookFlag = "opened"

// Follow notes the context that a session is in, which changes when its user clears it or resumes another.
// It waits for a prompt, since a host keeps no context before that. It also sees that the relay still runs.
func Follow(ctx context.Context, home paths.Home, e codingagent.Event) {
	if e.Kind != codingagent.Prompt || e.Subagent || e.Opening {
		return
	}
	if r, _ := load(home); r.Host == e.Host {
		r.Context, r.UsedAt = hostContext{ID: cmp.Or(e.Context, e.Session), Transcript: e.Transcript}, time.Now()
		_ = r.save(home) // the next prompt tries again
		replaceKeeper(ctx, r)
	}
}

// HasOwnHooks tells a hook from `hooks add` that its session was started by open, and that it must stay silent.
// It would say everything twice, or speak for another agent. A script that the session runs has only such hooks.
func HasOwnHooks(host codingagent.Host, e codingagent.Event) bool {
	home := os.Getenv(homeVariable)
	if home == "" {
		return false
	}
	r, _ := load(paths.Home(home))
	if r.Host != e.Host || host.Audience(e) == codingagent.Script {
		return false
	}
	p, found := hostsession.HostProcess()
	for launchers := 0; found && p.PID != r.Process.PID && launchers < mostLaunchers; launchers++ {
		p, found = proc.Find(p.Parent)
	}
	return found && p.PID == r.Process.PID && p.Started == r.Process.Started
}

// mostLaunchers is how many shims and wrappers may stand between the program that open starts and the coding agent.
const mostLaunchers = 8
