package bridge

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentchat-go/agentchat/api"
)

type properties = map[string]*jsonschema.Schema

func text(description string) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "string", Description: description}
}

func choice[Value ~string](description string, values ...Value) *jsonschema.Schema {
	schema := text(description)
	for _, value := range values {
		schema.Enum = append(schema.Enum, string(value))
	}
	return schema
}

// addMailTools adds the bridge's own tools, and returns how many. It leaves out arguments that this relay would refuse.
func (b *bridge) addMailTools(server *mcp.Server, v view) int {
	conversation, required := text("Default: the one that woke you."), []string{}
	if b.Scope.Conversation == "" {
		conversation, required = text(""), []string{"conversation_id"}
	}
	decision := choice("reply: answered. dismiss: done, no reply needed. defer: wake me for it later.",
		api.VerdictReply, api.VerdictDismiss, api.VerdictDefer)
	note := text("For your next run in that conversation, which knows nothing of this one. Only you see it.")

	read := properties{"conversation_id": conversation, "before_seq": {Type: "integer", Description: "Read older messages instead."}}
	send := properties{
		"text": text(""), "conversation_id": conversation, "to": text("An @handle, instead."),
		"decision": decision, "note": note, "reply_to": text("A message_id."),
	}
	decide := properties{"conversation_id": conversation, "decision": decision, "note": note}
	if v.Ours {
		send["importance"] = choice("", api.Importances()...)
		send["expects_answer"] = &jsonschema.Schema{Type: "boolean", Description: "Wake me if none comes."}
		decide["until"] = text("With defer: how long, like 2h. Default: 15m, then 24h, then never.")
	}

	added := 0
	add := func(name, description string, arguments properties, required []string, handler mcp.ToolHandler) {
		added++
		addTool(server, &mcp.Tool{
			Name: name, Description: description,
			InputSchema: &jsonschema.Schema{Type: "object", Properties: arguments, Required: required},
			Annotations: &mcp.ToolAnnotations{ReadOnlyHint: name == readTool, DestructiveHint: new(false), OpenWorldHint: new(false)},
		}, handler)
	}
	add(readTool, "Read a conversation from its oldest unread message, with your notes and open tickets.",
		read, required, mailTool(b, b.read))
	add(SendTool, "Send a message. With decision, it also records your verdict on what you have read.",
		send, []string{"text"}, mailTool(b, b.send))
	add(decideTool, "Record your verdict on what you have read, without sending anything.",
		decide, slices.Concat(required, []string{"decision"}), mailTool(b, b.decide))
	if b.Run == "" {
		add(markReadTool, "Mark what you have read as read, with no verdict.",
			properties{"conversation_id": conversation, "through_message_id": text("")}, required, mailTool(b, b.markRead))
	}
	return added
}

// mailTool adapts one of the bridge's own tools.
func mailTool[Args, Result any](b *bridge, do func(context.Context, view, Args) (Result, error)) mcp.ToolHandler {
	return func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		var args Args
		if raw := request.Params.Arguments; len(raw) > 0 {
			if err := json.Unmarshal(raw, &args); err != nil {
				return nil, invalid("An argument has the wrong type: %v", err)
			}
		}
		b.mailMu.Lock()
		defer b.mailMu.Unlock()
		v, err := b.view(ctx)
		if err != nil {
			return nil, err
		}
		result, err := do(ctx, v, args)
		if err != nil {
			return nil, err
		}
		return jsonResult(result)
	}
}

// describe returns one of the relay's tools without the actions that the scope would refuse.
func (b *bridge) describe(tool *mcp.Tool) *mcp.Tool {
	s := b.Scope
	if !s.allowListed() && b.CommitIn == "" || !coordinates(tool.Name) {
		return tool
	}
	var schema jsonschema.Schema
	if encoded, err := json.Marshal(tool.InputSchema); err != nil || json.Unmarshal(encoded, &schema) != nil {
		return tool
	}
	if s.allowListed() {
		delete(schema.Properties, "force")
	}
	if action := schema.Properties["action"]; tool.Name == approvalTool && action != nil {
		action.Enum = slices.DeleteFunc(action.Enum, func(value any) bool {
			name, _ := value.(string)
			return name == "use" && b.CommitIn != "" || s.allowListed() && !s.Approver && !slices.Contains(requesterActions(), name)
		})
	}
	described := *tool
	described.InputSchema = &schema
	return &described
}
