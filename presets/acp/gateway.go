package acp

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	protocol "github.com/coder/acp-go-sdk"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/version"
	"github.com/agentchat-go/agentchat/listener/run"
	"github.com/agentchat-go/agentchat/presets/codingagent"
	"github.com/agentchat-go/agentchat/presets/worktools"
)

// progressEvery keeps a coding agent from giving up on a tool that takes long.
const progressEvery = 15 * time.Second

// A gateway serves a run's tools on loopback, to whoever has its token. Not every coding agent can start an MCP server
// that it is given over ACP, and a confined one could not give the bridge its key.
type gateway struct {
	server *mcp.Server
	tools  []string
	turn   *turn
	token  string
	url    string

	contacted atomic.Bool
	calls     atomic.Int64
}

func identity() *mcp.Implementation {
	return &mcp.Implementation{Name: codingagent.ServerName, Version: version.String()}
}

func newServer() *mcp.Server {
	capabilities := &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}
	return mcp.NewServer(identity(), &mcp.ServerOptions{Capabilities: capabilities})
}

func newGateway(t *turn) *gateway {
	g := &gateway{server: newServer(), turn: t, token: rand.Text()}
	g.server.AddReceivingMiddleware(g.observe)
	return g
}

// passTools gives server the tools of another, and returns their names and the connection to close.
func passTools(ctx context.Context, server *mcp.Server, from mcp.Transport) (_ io.Closer, names []string, _ error) {
	source, err := mcp.NewClient(identity(), nil).Connect(ctx, from, nil)
	if err != nil {
		return nil, nil, err
	}
	pass := func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		call := &mcp.CallToolParams{Name: request.Params.Name}
		if len(request.Params.Arguments) > 0 {
			call.Arguments = request.Params.Arguments
		}
		result, err := source.CallTool(ctx, call)
		if err != nil {
			return nil, err
		}
		return &mcp.CallToolResult{
			Content: result.Content, StructuredContent: result.StructuredContent, IsError: result.IsError,
		}, nil
	}
	for tool, err := range source.Tools(ctx, nil) {
		if err != nil {
			source.Close()
			return nil, nil, err
		}
		server.AddTool(tool, pass)
		names = append(names, tool.Name)
	}
	return source, names, nil
}

// serve answers until ctx ends.
func (g *gateway) serve(ctx context.Context) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	g.url = "http://" + listener.Addr().String() + "/mcp"
	tools := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return g.server }, nil)
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+g.token)) != 1 {
				http.Error(w, "this needs the run's token", http.StatusForbidden)
				return
			}
			tools.ServeHTTP(w, r)
		}),
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          log.New(io.Discard, "", 0),
	}
	context.AfterFunc(ctx, func() { server.Close() })
	go server.Serve(listener) //nolint:errcheck // it ends only when it is closed
	return nil
}

// address is how the coding agent is told of the gateway. The token travels only on its standard input.
func (g *gateway) address() protocol.McpServer {
	return protocol.McpServer{Http: &protocol.McpServerHttpInline{
		Type: "http", Name: codingagent.ServerName, Url: g.url,
		Headers: []protocol.HttpHeader{{Name: "Authorization", Value: "Bearer " + g.token}},
	}}
}

// observe notes that the tools were taken, and tells of each call. Coding agents name our tools in too many ways
// for their own accounts to be of use.
func (g *gateway) observe(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		if method == "tools/list" || method == "tools/call" {
			g.contacted.Store(true)
		}
		call, isCall := request.(*mcp.CallToolRequest)
		if !isCall {
			return next(ctx, method, request)
		}
		if g.turn.isBreached() {
			return nil, errors.New("the run is over")
		}
		id := fmt.Sprint("ours-", g.calls.Add(1))
		g.turn.began(run.Event{Kind: run.EventCall, Call: id, Tool: commonName(call.Params.Name), Input: call.Params.Arguments})
		stop := showProgress(ctx, call)
		result, err := next(ctx, method, request)
		stop()

		ending := run.Event{Kind: run.EventResult, Call: id, Failed: true}
		refused := false
		if answer, _ := result.(*mcp.CallToolResult); err == nil && answer != nil {
			ending.Text, ending.Failed = strings.Join(api.ToolTexts(answer), "\n"), answer.IsError
			refused = errors.Is(answer.GetError(), fs.ErrPermission)
		} else if err != nil {
			ending.Text = err.Error()
		}
		g.turn.ended(ending, refused)
		return result, err
	}
}

func showProgress(ctx context.Context, call *mcp.CallToolRequest) (stop func()) {
	ctx, stop = context.WithCancel(ctx)
	token := call.Params.GetProgressToken()
	if token == nil {
		return stop
	}
	go func() {
		for step := 1.0; ; step++ {
			select {
			case <-ctx.Done():
				return
			case <-time.After(progressEvery):
				_ = call.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: step})
			}
		}
	}()
	return stop
}

// commonName returns what a transcript calls one of our tools.
func commonName(tool string) string {
	switch tool {
	case worktools.ShellTool:
		return run.ToolShell
	case worktools.ReadTool:
		return run.ToolRead
	case worktools.ListTool, worktools.SearchTool:
		return run.ToolSearch
	case worktools.WriteTool, worktools.EditTool:
		return run.ToolEdit
	}
	return tool
}
