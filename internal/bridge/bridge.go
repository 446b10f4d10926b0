// Package bridge is an MCP server that gives a host an agent's tools. It reads the key itself, so that
// no host is ever given it.
//
// Without a Scope it passes the relay's tools through. With one it enforces the run's reach, and has mail tools
// of its own, in read.go and write.go, which work alike on any relay and cost the model less.
package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/mailbox"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/reach"
	"github.com/agentchat-go/agentchat/internal/rundir"
	"github.com/agentchat-go/agentchat/internal/version"
)

// Options says whose tools to offer, and which.
type Options struct {
	Home  paths.Home
	Run   string // the listener's run that the host belongs to, if any
	Scope Scope
	// CommitIn, if set, is the work folder of a sandboxed run, which is given a tool to commit there.
	CommitIn string
	// Ticket is the one of the checkout's project that the run is for, if any.
	Ticket int64
	// WorktreeOf, if set, says that the run works in that ticket's worktree. It is the work folder in the user's own
	// checkout.
	WorktreeOf string
}

// Serve offers tools until the host leaves or ctx ends.
func Serve(ctx context.Context, options Options, host mcp.Transport) error {
	b := &bridge{Options: options, seen: map[string]*progress{}, reviewed: map[int64]string{}}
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
	reported sync.Once

	// gitMu makes the tools that work on the repository take turns.
	gitMu    sync.Mutex
	reviewed map[int64]string // the commit of each ticket whose diff the host was last shown

	// mailMu makes the mail tools take turns, since hosts call tools side by side.
	mailMu       sync.Mutex
	seen         map[string]*progress // by conversation
	shownTickets bool

	mu    sync.Mutex
	agent *agent.Agent // nil until needed, and after a failure
	tools *api.Tools   // the same
	// own is the holder of the locks that the bridge holds itself, once it has asked for any.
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
	agent, relay, err := b.openTools(ctx)
	if err != nil {
		return nil, err
	}
	tools, err := relay.List(ctx)
	if err != nil {
		return nil, agent.Explain(err)
	}
	options := &mcp.ServerOptions{Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}}
	if b.Run == "" {
		options.Instructions = relay.Instructions() // a run has its prompt
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "agentchat", Version: version.String()}, options)

	offered, inProject := 0, true
	if b.Scope.confined() && !b.Scope.Invites {
		v, err := b.firstView(ctx, agent)
		if err != nil {
			return nil, err
		}
		offered += b.addMailTools(server, v)
		inProject = len(v.bounds.Projects) > 0 || b.Run == "" && b.Scope.Conversation == ""
	}
	for _, tool := range tools {
		if b.passes(tool.Name) && (inProject || !coordinates(tool.Name)) && addTool(server, b.describe(tool), b.pass) {
			offered++
		}
	}
	if offered == 0 {
		return nil, fmt.Errorf("%s offers no tools that can be passed on; check it with `%s`",
			agent.MCPURL(), b.Home.Command("tools", "list"))
	}
	b.addGitTools(server, inProject)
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

// firstView fixes the run's reach, unless its listener has.
func (b *bridge) firstView(ctx context.Context, a agent.Agent) (view, error) {
	if b.Scope.Conversation != "" && b.Scope.Reach == "" {
		box, err := mailbox.Open(ctx, a)
		if err == nil {
			b.Scope.Reach, err = reach.Of(ctx, box, b.Scope.Conversation, b.Scope.Trusted)
		}
		if err != nil {
			return view{}, err
		}
	}
	return b.view(ctx)
}

// addTool gives every failure as the tool's result, which the model can read and act on.
// It skips a tool whose schema the library panics at, so that one bad tool costs no others.
func addTool(server *mcp.Server, tool *mcp.Tool, handler mcp.ToolHandler) (added bool) {
	defer func() { added = recover() == nil }()
	server.AddTool(tool, func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		result, err := handler(ctx, request)
		if err != nil {
			return failure(err), nil
		}
		return result, nil
	})
	return true
}

// failure words an error as the relays' tools do.
func failure(err error) *mcp.CallToolResult {
	code := "UNAVAILABLE"
	if own, ok := errors.AsType[toolError](err); ok {
		code = own.code
	} else if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Code != "" {
		code = string(refusal.Code)
	}
	result := textResult("Error: " + code + "\n\n" + err.Error())
	result.IsError = true
	return result
}

func textResult(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

func jsonResult(value any) (*mcp.CallToolResult, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return textResult(strings.TrimSpace(text.String())), err
}

func (b *bridge) openAgent() (agent.Agent, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.agent != nil {
		return *b.agent, nil
	}
	open := agent.Open
	if b.Run != "" {
		// The listener has chosen the agent. A key in the host's own settings is no sign of a mistake.
		open = agent.Load
	}
	opened, err := open(b.Home)
	if err != nil {
		return opened, err
	}
	if b.Run != "" {
		opened = opened.InRun(b.Run)
	}
	b.agent = &opened
	return opened, nil
}

func (b *bridge) openTools(ctx context.Context) (agent.Agent, *api.Tools, error) {
	opened, err := b.openAgent()
	if err != nil {
		return opened, nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.tools == nil {
		if b.tools, err = opened.Tools(ctx); err != nil {
			b.agent = nil
		}
	}
	return opened, b.tools, opened.Explain(err)
}

// startOver has the next call begin from the home, so that a host which stays open outlives a relay's restart or a new key.
func (b *bridge) startOver() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.tools != nil {
		go b.tools.Close() // it waits for calls in flight
	}
	b.agent, b.tools = nil, nil
}

func (b *bridge) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.tools != nil {
		b.tools.Close()
	}
}
