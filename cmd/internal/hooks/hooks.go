// Package hooks reaches a coding agent that is already open, through its host's hooks.
//
// Start at Run. A hook is a short process that passes its Event to the session's companion, a process that
// the first hook starts and that lives as long as the session. The companion holds the socket, the claim on
// the home's mail and the session's locks, so a hook after a tool call makes no request to the relay.
package hooks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/backoff"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/project"
	"github.com/agentchat-go/agentchat/internal/rundir"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// reachLimit outlasts the parting of a companion that an earlier life of the session had.
const reachLimit = 5 * time.Second

// Run answers one event. It never fails: trouble with mail must not stop a person's work, so it becomes a warning.
func Run(ctx context.Context, home paths.Home, host codingagent.Host, e codingagent.Event, choices Choices) codingagent.Reply {
	if runHome, run := listenerRun(); run != "" {
		// The listener has the mail and renews the locks, and its agent may not be the one that the hooks name.
		return GuardRun(ctx, runHome, run, e)
	}
	if e.Kind == codingagent.Ignored {
		return codingagent.Reply{}
	}
	if e.Toolless {
		return withoutTools(ctx, home, e)
	}
	answer, err := reach[codingagent.Reply](ctx, home, host, eventRoute, request{e, choices})
	if err != nil && e.Kind == codingagent.Start && !e.Subagent {
		return codingagent.Reply{Warning: fmt.Sprintf("agentchat: this session will not hear of mail: %v", err)}
	}
	if e.Kind == codingagent.Start {
		return greet(ctx, home, e).And(answer)
	}
	return Guard(ctx, home, cmp.Or(project.Inherited(home), e.Holder()), e).And(answer)
}

// withoutTools leaves the mail to others, since the session could not answer it. Its edits still pass the gate.
func withoutTools(ctx context.Context, home paths.Home, e codingagent.Event) codingagent.Reply {
	if e.Kind != codingagent.Start || e.Subagent {
		return Guard(ctx, home, cmp.Or(project.Inherited(home), e.Holder()), e)
	}
	return codingagent.Reply{Warning: fmt.Sprintf(
		"agentchat: this session will not hear of mail, since it lacks the tools; run `%s` here, and restart it",
		home.Command("hooks", "add", string(e.Host)))}
}

// Wait is the hook that a host leaves in the background. It reports whether to wake the session.
// Without a person there the host would wait for it, so it returns at once.
func Wait(ctx context.Context, home paths.Home, host codingagent.Host, e codingagent.Event, choices Choices) bool {
	if _, run := listenerRun(); run != "" || host.Audience(e) == codingagent.Script {
		return false
	}
	if e.Kind == codingagent.Ignored || e.Subagent || e.Toolless {
		return false
	}
	wake, _ := reach[bool](ctx, home, host, waitRoute, request{e, choices})
	return wake
}

// listenerRun returns the home and the id of the listener's run that this process is part of, if any.
func listenerRun() (paths.Home, string) {
	return paths.Home(os.Getenv("AGENTCHAT_HOME")), os.Getenv(rundir.IDVariable)
}

// reach calls the session's companion, and starts one if need be.
func reach[T any](ctx context.Context, home paths.Home, host codingagent.Host, route string, r request) (T, error) {
	deadline := time.Now().Add(reachLimit)
	for pause := time.Duration(0); ; pause = 100 * time.Millisecond {
		answer, err := call[T](ctx, home, r.Event.Session, route, r)
		needsCompanion := errors.Is(err, errNoCompanion) && r.Event.Kind != codingagent.End
		if !needsCompanion || time.Now().After(deadline) || !backoff.Sleep(ctx, pause) {
			return answer, err
		}
		if _, err := os.Stat(credentials.Path(home)); err != nil {
			return answer, fmt.Errorf("%s is not signed in; run `%s`", home, home.Command("login"))
		}
		if err := startCompanion(home, r.Event, host.Audience(r.Event), r.Choices); err != nil {
			return answer, err
		}
	}
}

func greet(ctx context.Context, home paths.Home, e codingagent.Event) codingagent.Reply {
	agent, err := agent.Load(home)
	if err != nil {
		return codingagent.Reply{}
	}
	defer agent.Close()
	ctx, cancel := context.WithTimeout(ctx, refreshLimit)
	defer cancel()
	return codingagent.Reply{Context: introduce(ctx, agent, e.Dir)}
}
