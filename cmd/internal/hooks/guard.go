package hooks

import (
	"context"

	"github.com/agentchat-go/agentchat/cmd/internal/editgate"
	"github.com/agentchat-go/agentchat/internal/paths"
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
