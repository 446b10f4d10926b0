// Package bridge is an MCP server that passes a home's tools through from its relay. It reads the
// key itself, so that no host is ever given it.
package bridge

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/project"
	"github.com/agentchat-go/agentchat/internal/rundir"
	"github.com/agentchat-go/agentchat/internal/version"
)

// Options says whose tools to pass, and which.
type Options struct {
	Home  paths.Home
	Run   string // the listener's run that the host belongs to, if any
	Scope Scope
	// CommitIn, if set, is the work folder of a sandboxed run, which is given a tool to commit there.
	CommitIn string
}

// Serve passes tools through until the host leaves or ctx ends.
func Serve(ctx context.Context, options Options, host mcp.Transport) error {
	b := &bridge{Options: options}
	defer b.close()
	defer b.releaseLocks()
	server, err := b.newServer(ctx)
	if err != nil {
		b.report(err)
		return err
	}
	if err := server.Run(ctx, host); ctx.Err() == nil {
		return err
	}
	return nil
}

type bridge struct {
	Options
	reported   sync.Once
	committing sync.Mutex

	mu    sync.Mutex
	agent agent.Agent
	tools *api.Tools // nil until needed, and after a failure
	// own is the session of the locks that the bridge holds itself, once it has asked for any.
	own          string
	stopRenewing func()
}

// report leaves the run's receipt. If that fails the run counts as failed, which is the safe side.
func (b *bridge) report(fault error) {
	if b.Run == "" {
		return
	}
	receipt, text := rundir.ToolsLoaded, ""
	if fault != nil {
		receipt, text = rundir.ToolsFailed, fault.Error()
	}
	b.reported.Do(func() { _ = rundir.Of(b.Home, b.Run).Leave(receipt, text) })
}

func (b *bridge) newServer(ctx context.Context) (*mcp.Server, error) {
	agent, session, err := b.session(ctx)
	if err != nil {
		return nil, err
	}
	tools, err := session.List(ctx)
	if err != nil {
		return nil, agent.Explain(err)
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "agentchat", Version: version.String()}, &mcp.ServerOptions{
		Instructions: session.Instructions(), Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	offered := 0
	spared := sync.OnceValue(func() bool { return b.sparesProjects(ctx) })
	for _, tool := range tools {
		if b.Scope.offers(tool.Name) && (!coordinates(tool.Name) || !spared()) && addTool(server, tool, b.handle) {
			offered++
		}
	}
	if offered == 0 {
		return nil, fmt.Errorf("%s offers no tools that can be passed on; check it with `%s`", agent.MCPURL(), b.Home.Command("tools", "list"))
	}
	if b.CommitIn != "" && !b.Scope.Invites {
		server.AddTool(commitTool(), b.commit)
	}
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			if method == "tools/list" || method == "tools/call" {
				b.report(nil)
			}
			return next(ctx, method, request)
		}
	})
	return server, nil
}

// addTool skips a tool whose schema the library panics at, so that one bad tool costs no others.
func addTool(server *mcp.Server, tool *mcp.Tool, handler mcp.ToolHandler) (added bool) {
	defer func() { added = recover() == nil }()
	server.AddTool(tool, handler)
	return true
}

// handle gives every failure as a tool's result, which the model can read and act on.
func (b *bridge) handle(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	var args arguments
	if raw := request.Params.Arguments; len(raw) > 0 && json.Unmarshal(raw, &args) != nil {
		return refusal("VALIDATION_ERROR", "The arguments must be a JSON object."), nil
	}
	if args == nil {
		args = arguments{}
	}
	if tool := request.Params.Name; coordinates(tool) || tool == manageTool {
		subject := project.At(".", args.text("project"), "").Project
		if tool == projectTool && args.text("action") == "list" {
			subject = "" // it would show them all, and the refusal names those that may be seen
		}
		if err := b.checkShared(ctx, subject); err != nil {
			return refusal("FORBIDDEN", err.Error()), nil
		}
		if err := b.situate(ctx, tool, args, request.Params.Meta); err != nil {
			return refusal("VALIDATION_ERROR", err.Error()), nil
		}
	}
	result, err := b.Scope.call(ctx, b.call, request.Params.Name, args)
	if err != nil {
		return refusal("UNAVAILABLE", err.Error()), nil
	}
	return result, nil
}

func refusal(code, message string) *mcp.CallToolResult {
	return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: "Error: " + code + "\n\n" + message}}}
}

// call never repeats a call, since a second send is a second message. The one after a failure
// starts over from the home, so a host that stays open outlives a relay's restart or a new key.
func (b *bridge) call(ctx context.Context, name string, args arguments) (*mcp.CallToolResult, error) {
	agent, session, err := b.session(ctx)
	if err != nil {
		return nil, err
	}
	result, err := session.Call(ctx, name, args)
	if err != nil && ctx.Err() == nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.tools == session {
			b.tools = nil
			go session.Close() // it waits for calls in flight
		}
	}
	return result, agent.Explain(err)
}

func (b *bridge) session(ctx context.Context) (agent.Agent, *api.Tools, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.tools != nil {
		return b.agent, b.tools, nil
	}
	open := agent.Open
	if b.Run != "" {
		// The listener has chosen the agent. A key in the host's own settings is no sign of a mistake.
		open = agent.Load
	}
	agent, err := open(b.Home)
	if err != nil {
		return agent, nil, err
	}
	b.agent = agent
	b.tools, err = agent.Tools(ctx)
	return agent, b.tools, agent.Explain(err)
}

func (b *bridge) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.tools != nil {
		b.tools.Close()
	}
}
