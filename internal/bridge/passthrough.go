package bridge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentchat-go/agentchat/api"
)

// arguments are sent on as they were decoded, so the relay cannot read a repeated name differently.
type arguments map[string]json.RawMessage

func (a arguments) text(name string) (text string) {
	_ = json.Unmarshal(a[name], &text)
	return strings.TrimSpace(text)
}

func (a arguments) set(name string, value any) { a[name], _ = json.Marshal(value) }

// number is 0 for anything but a whole number, which a model may have quoted.
func (a arguments) number(name string) int64 {
	n, err := strconv.ParseFloat(strings.Trim(string(a[name]), `"# `), 64)
	if err != nil || n != math.Trunc(n) || n < 0 || n > math.MaxInt32 {
		return 0
	}
	return int64(n)
}

// list is nil for anything but a list of strings, which the relay then refuses.
func (a arguments) list(name string) (list []string) {
	if json.Unmarshal(a[name], &list) != nil {
		return nil
	}
	return list
}

// pass calls one of the relay's tools, unless the call goes beyond the scope.
func (b *bridge) pass(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	tool, args := request.Params.Name, arguments{}
	if raw := request.Params.Arguments; len(raw) > 0 && string(raw) != "null" && json.Unmarshal(raw, &args) != nil {
		return nil, invalid("The arguments must be a JSON object.")
	}
	if tool == inboxTool && b.Scope.narrow() {
		return b.narrowInbox(ctx)
	}
	if err := b.Scope.checkPowers(tool, args); err != nil {
		return nil, err
	}
	if tool == approvalTool && b.CommitIn != "" && args.text("action") == "use" {
		return nil, forbidden("agentchat_commit spends the approval. Commit the change with that.")
	}
	if coordinates(tool) || tool == manageTool {
		if err := b.situate(ctx, tool, args, request.Params.Meta); err != nil {
			return nil, err
		}
	}
	var result *mcp.CallToolResult
	var err error
	if tool == ticketTool && endsTicket(args) && args.text("project") != "" {
		result, err = b.endTicket(ctx, args)
	} else {
		result, err = b.call(ctx, tool, args)
	}
	if err == nil && b.Scope.confined() {
		compact(result)
	}
	return result, err
}

// call never repeats a call, since a second send is a second message.
func (b *bridge) call(ctx context.Context, name string, args arguments) (*mcp.CallToolResult, error) {
	agent, tools, err := b.openTools(ctx)
	if err != nil {
		return nil, err
	}
	result, err := tools.Call(ctx, name, args)
	if err == nil {
		agent.HideCancelled(name, result)
	} else if ctx.Err() == nil {
		b.startOver()
	}
	return result, agent.Explain(err)
}

// compact drops the indentation of a result's JSON, which the model would pay for in every later request.
func compact(result *mcp.CallToolResult) {
	for _, content := range result.Content {
		var short bytes.Buffer
		if text, ok := content.(*mcp.TextContent); ok && json.Compact(&short, []byte(text.Text)) == nil {
			text.Text = short.String()
		}
	}
}

// narrowInbox returns a tray rebuilt from the parts that are known to be in scope. It never waits.
func (b *bridge) narrowInbox(ctx context.Context) (*mcp.CallToolResult, error) {
	result, err := b.call(ctx, inboxTool, arguments{"timeout_seconds": []byte("0"), "limit": []byte(strconv.Itoa(api.TrayPage))})
	if err != nil || result.IsError {
		return result, err
	}
	var tray struct {
		You           string            `json:"you"`
		Warning       string            `json:"security_boundary,omitempty"`
		Conversations []json.RawMessage `json:"conversations"`
		Invites       []json.RawMessage `json:"invites"`
		NextCursor    string            `json:"next_cursor,omitempty"`
	}
	if texts := api.ToolTexts(result); len(texts) == 0 || json.Unmarshal([]byte(texts[0]), &tray) != nil {
		return nil, errors.New("the relay's answer to " + inboxTool + " is not in the expected form")
	}
	tray.Conversations = slices.DeleteFunc(tray.Conversations, func(raw json.RawMessage) bool {
		var card arguments
		return b.Scope.Invites || json.Unmarshal(raw, &card) != nil || card.text("conversation_id") != b.Scope.Conversation
	})
	if !b.Scope.Invites {
		tray.Invites = []json.RawMessage{}
		if len(tray.Conversations) == 0 && tray.NextCursor != "" {
			if tray.Conversations, err = b.cardOnLaterPage(ctx); err != nil {
				return nil, err
			}
		}
	}
	tray.NextCursor = ""
	return jsonResult(tray)
}

// cardOnLaterPage looks for the run's card beyond the first page, which is all that the relay's tool shows.
func (b *bridge) cardOnLaterPage(ctx context.Context) ([]json.RawMessage, error) {
	agent, err := b.openAgent()
	if err != nil {
		return nil, err
	}
	card, err := agent.Card(ctx, b.Scope.Conversation)
	if card == nil {
		return []json.RawMessage{}, agent.Explain(err)
	}
	encoded, err := json.Marshal(card)
	return []json.RawMessage{encoded}, err
}
