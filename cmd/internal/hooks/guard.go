package hooks

import (
	"context"

	"github.com/agentchat-go/agentchat/cmd/internal/editgate"
	"github.com/agentchat-go/agentchat/internal/paths"
)

// Guard answers for the edit gate. It sees every event, and holder is whose locks they are.
func Guard(ctx context.Context, home paths.Home, holder string, e Event) Answer {
	edit := editgate.Edit{Home: home, Session: holder, Dir: e.Dir, Tool: e.Tool, Input: e.Input}
	switch e.Kind {
	case BeforeEdit:
		verdict := editgate.Before(ctx, edit)
		return Answer{Block: verdict.Deny, Warning: verdict.Warning}
	case AfterEdit:
		editgate.After(ctx, edit, !e.Failed)
	case Stop, Halt:
		editgate.AfterTurn(ctx, edit)
	}
	return Answer{}
}
