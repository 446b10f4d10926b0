package bridge

import (
	"context"
	"encoding/json"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/gate"
	"github.com/agentchat-go/agentchat/internal/project"
)

// commitTool is the bridge's own, since the relay has no checkout.
func commitTool() *mcp.Tool {
	return &mcp.Tool{
		Name:        "agentchat_commit",
		Description: "Commit files as they are now; git in your shell cannot. It asks for approval if the change needs one.",
		InputSchema: &jsonschema.Schema{Type: "object", Required: []string{"paths", "message"}, Properties: map[string]*jsonschema.Schema{
			"paths":    {Type: "array", Items: &jsonschema.Schema{Type: "string"}, Description: "Files or folders."},
			"message":  {Type: "string"},
			"override": {Type: "string", Description: "Why to include another's uncommitted edits. It is logged."},
		}},
		Annotations: &mcp.ToolAnnotations{DestructiveHint: new(false), OpenWorldHint: new(false)},
	}
}

func (b *bridge) commit(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	var request gate.CommitRequest
	if json.Unmarshal(call.Params.Arguments, &request) != nil {
		return nil, invalid("Give paths as a list of strings, and a message.")
	}
	v, err := b.view(ctx)
	if err != nil {
		return nil, err
	}
	if bound := b.commitProject(); bound != "" {
		if err := v.checkProject(bound); err != nil {
			return nil, err
		}
	}
	b.committing.Lock()
	defer b.committing.Unlock()
	said, err := gate.Commit(ctx, v.Agent, api.RunSession+b.Run, b.CommitIn, request)
	if err != nil {
		return nil, toolError{"NOT_COMMITTED", err.Error()}
	}
	return textResult(said), nil
}

// commitProject returns the project of the checkout that the tool commits in, or "" if it is in none.
func (b *bridge) commitProject() string { return project.At(b.CommitIn, "", "").Project }
