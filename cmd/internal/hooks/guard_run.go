package hooks

import (
	"context"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/rundir"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// GuardRun is Guard for a listener's run, which nobody watches, so it tells the listener how the gate fared.
func GuardRun(ctx context.Context, home paths.Home, run string, e codingagent.Event) codingagent.Reply {
	answer := Guard(ctx, home, api.RunSession+run, e)
	if e.Kind == codingagent.Start {
		_ = rundir.Of(home, run).Leave(rundir.GateStarted, "") // without it the run is stopped, which is the safe side
	}
	if answer.Warning != "" {
		_ = rundir.Of(home, run).Leave(rundir.EditUnchecked, "") // the edit passes in any case
	}
	return answer
}
