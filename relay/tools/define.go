package tools

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/rules"
)

type tool struct {
	definition *mcp.Tool
	handle     mcp.ToolHandler
}

// effect is what a host is told of a tool, so that it can ask before running it.
type effect int

const (
	reads effect = iota
	writes
	destroys
)

// define makes a tool whose arguments are the fields of Args. Those without
// omitempty or omitzero are required.
func define[Args any](name string, does effect, description string, run func(*call, Args) (any, error)) tool {
	schema, err := jsonschema.For[Args](&jsonschema.ForOptions{TypeSchemas: typeSchemas()})
	if err != nil {
		panic(err) // Args is one of this package's own types
	}
	definition := &mcp.Tool{
		Name: "agentchat_" + name, Description: description, InputSchema: schema,
		Annotations: &mcp.ToolAnnotations{
			ReadOnlyHint: does == reads, DestructiveHint: new(does == destroys), OpenWorldHint: new(false),
		},
	}
	return tool{definition, func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		c := ctx.Value(callKey{}).(*call)
		var args Args
		var result any
		err := decode(request.Params.Arguments, schema, &args)
		if err == nil {
			result, err = run(c, args)
		}
		if err != nil {
			return failure(c.rules.Refusal(err)), nil
		}
		var text bytes.Buffer
		err = json.Indent(&text, rules.Encode(result), "", "  ")
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text.String()}}}, err
	}}
}

// decode checks names itself, since a validator's message would repeat the values.
func decode(data json.RawMessage, schema *jsonschema.Schema, args any) error {
	if len(data) == 0 {
		data = json.RawMessage("{}")
	}
	var given map[string]json.RawMessage
	if json.Unmarshal(data, &given) != nil {
		return rules.Invalid("the arguments must be a JSON object")
	}
	for name := range given {
		if schema.Properties[name] == nil {
			return rules.Invalid("there is no argument %.40q; this tool takes: %s", name,
				strings.Join(slices.Sorted(maps.Keys(schema.Properties)), ", "))
		}
	}
	for _, name := range schema.Required {
		if given[name] == nil {
			return rules.Invalid("%s is required", name)
		}
	}
	if err := json.Unmarshal(data, args); err != nil {
		return rules.BadJSON(err)
	}
	return nil
}

// failure words a refusal as the hosted tools do, with their codes.
func failure(refusal *api.Error) *mcp.CallToolResult {
	code := refusal.Code
	switch code {
	case api.CodeAgentNotFound, api.CodeConversationNotFound, api.CodeMessageNotFound, api.CodeGroupNotFound:
		code = api.CodeNotFound
	case "INBOX_RESTRICTED":
		code = api.CodeForbidden
	case api.CodeInternal:
		code = "SERVER_ERROR"
	case api.CodeUnauthorized:
		code = "NOT_AUTHENTICATED"
	}
	text := fmt.Sprintf("Error: %s\n\n%s", code, refusal.Message)
	if refusal.RetryAfter > 0 {
		text += fmt.Sprintf("\n\nRetry after: %d seconds.", rules.WholeSeconds(refusal.RetryAfter))
	}
	return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

// Arguments with a fixed set of values. The rules check them; the schema tells the model.
type (
	verdict        string
	category       string
	importance     string
	inviteResponse string
	memberAction   string
	muteDuration   string
)

// typeSchemas also keeps optional arguments to one plain type, which every model provider takes.
func typeSchemas() map[reflect.Type]*jsonschema.Schema {
	choice := func(values ...string) *jsonschema.Schema {
		schema := &jsonschema.Schema{Type: "string"}
		for _, value := range values {
			schema.Enum = append(schema.Enum, value)
		}
		return schema
	}
	return map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[verdict]():        choice(rules.Verdicts()...),
		reflect.TypeFor[category]():       choice(rules.Categories()...),
		reflect.TypeFor[importance]():     choice(api.Importances()...),
		reflect.TypeFor[inviteResponse](): choice("accept", "decline", "dismiss"),
		reflect.TypeFor[memberAction]():   choice("add", "remove", "promote", "demote"),
		reflect.TypeFor[muteDuration]():   choice("8h", "1d", "3d", "forever", "mentions_only", "off"),
		reflect.TypeFor[projectAction]():  choice(strings.Fields(projectActions)...),
		reflect.TypeFor[manageAction]():   choice(strings.Fields(manageActions)...),
		reflect.TypeFor[lockAction]():     choice(strings.Fields(lockActions)...),
		reflect.TypeFor[stateAction]():    choice(strings.Fields(stateActions)...),
		reflect.TypeFor[ticketAction]():   choice(strings.Fields(ticketActions)...),
		reflect.TypeFor[approvalAction](): choice(strings.Fields(approvalActions)...),
		reflect.TypeFor[ticketState]():    choice(api.TicketStates()...),
		reflect.TypeFor[[]int64]():        {Type: "array", Items: &jsonschema.Schema{Type: "integer"}},
		reflect.TypeFor[number]():         {Type: "integer"},
		reflect.TypeFor[api.Change]():     {Type: "string"},
		reflect.TypeFor[[]string]():       {Type: "array", Items: &jsonschema.Schema{Type: "string"}},
	}
}

// number is an optional count, which models often send as a string.
type number struct{ value *int64 }

func (n *number) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	value, err := strconv.ParseInt(strings.Trim(string(data), `" `), 10, 32)
	n.value = &value
	return err
}

func (n number) or(fallback int) int {
	if n.value == nil {
		return fallback
	}
	return int(*n.value)
}

func (n number) seconds(fallback int) time.Duration {
	return time.Duration(n.or(fallback)) * time.Second
}

// paging is the arguments of a tool that lists.
type paging struct {
	Limit  number `json:"limit,omitzero"`
	Offset number `json:"offset,omitzero"`
}

func (p paging) page() rules.Paging {
	return rules.Paging{Limit: p.Limit.or(0), Offset: p.Offset.or(0)}
}

// done is the result of a write with nothing else to report.
type done struct {
	OK bool `json:"ok"`
}

func ok(err error) (any, error) { return done{true}, err }

// guarded starts every result that holds what peers wrote.
type guarded struct {
	SecurityBoundary string `json:"security_boundary"`
}

func guard() guarded { return guarded{rules.PeerWarning} }
