package hooks

import (
	"context"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/editgate"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/rundir"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// Guard answers for the edit gate. It sees every event, and holder is whose locks they are.
func Guard(ctx context.Context, home paths.Home, holder string, e codingagent.Event) codingagent.Reply {
	edit := editgate.Edit{Home: home, Session: holder, Dir: e.Dir, Files: e.Files}
	switch e.Kind {
	case codingagent.BeforeEdit:
		verdict := editgate.Before(ctx, edit)
		return codingagent.Reply{Block: verdict.Deny, Warning: verdict.Warning}
	case codingagent.AfterEdit:
		editgate.After(ctx, edit, !e.Failed)
	case codingagent.Stop, codingagent.Halt:
		editgate.AfterTurn(ctx, edit)
	}
	return codingagent.Reply{}
}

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
