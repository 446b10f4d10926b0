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
)

// reachLimit outlasts the parting of a companion that an earlier life of the session had.
const reachLimit = 5 * time.Second

// Run answers one event. It never fails: trouble with mail must not stop a person's work, so it becomes a warning.
func Run(ctx context.Context, home paths.Home, e Event, choices Choices) Answer {
	if runHome, run := listenerRun(); run != "" {
		// The listener has the mail and renews the locks, and its agent may not be the one that the hooks name.
		return GuardRun(ctx, runHome, run, e)
	}
	if e.Kind == Ignored {
		return Answer{}
	}
	answer, err := reach[Answer](ctx, home, eventRoute, request{e, choices})
	if err != nil && e.Kind == Start && !e.Subagent {
		return Answer{Warning: fmt.Sprintf("agentchat: this session will not hear of mail: %v", err)}
	}
	if e.Kind == Start {
		return greet(ctx, home, e).and(answer)
	}
	return Guard(ctx, home, cmp.Or(project.Inherited(home), e.Holder()), e).and(answer)
}

// Wait is the hook that Claude Code leaves in the background. It reports whether to wake the session.
// Without a person there the host would wait for it, so it returns at once.
func Wait(ctx context.Context, home paths.Home, e Event, choices Choices) bool {
	if _, run := listenerRun(); run != "" || e.Kind == Ignored || e.Subagent || !attended(e) {
		return false
	}
	wake, _ := reach[bool](ctx, home, waitRoute, request{e, choices})
	return wake
}

// listenerRun returns the home and the id of the listener's run that this process is part of, if any.
func listenerRun() (paths.Home, string) {
	return paths.Home(os.Getenv("AGENTCHAT_HOME")), os.Getenv("AGENTCHAT_RUN_ID")
}

// reach calls the session's companion, and starts one if need be.
func reach[Reply any](ctx context.Context, home paths.Home, route string, r request) (Reply, error) {
	deadline := time.Now().Add(reachLimit)
	for pause := time.Duration(0); ; pause = 100 * time.Millisecond {
		answer, err := call[Reply](ctx, home, r.Event.Session, route, r)
		if !errors.Is(err, errNoCompanion) || r.Event.Kind == End || time.Now().After(deadline) || !backoff.Sleep(ctx, pause) {
			return answer, err
		}
		if _, err := os.Stat(credentials.Path(home)); err != nil {
			return answer, fmt.Errorf("%s is not signed in; run `%s`", home, home.Command("login"))
		}
		if err := startCompanion(home, r.Event, r.Choices); err != nil {
			return answer, err
		}
	}
}

func greet(ctx context.Context, home paths.Home, e Event) Answer {
	agent, err := agent.Load(home)
	if err != nil {
		return Answer{}
	}
	defer agent.Close()
	ctx, cancel := context.WithTimeout(ctx, refreshLimit)
	defer cancel()
	return Answer{Context: introduce(ctx, agent, e.Dir)}
}
