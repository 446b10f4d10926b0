package api

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentchat-go/agentchat/internal/version"
)

const (
	// mcpRevision is the one that the official clients ask for.
	mcpRevision = "2025-06-18"
	// callTimeout outlasts the 60 seconds for which a relay may hold a waiting tool.
	callTimeout = 90 * time.Second
	maxTools    = 1000
)

// Tools is a session with a relay's MCP server.
type Tools struct {
	client  *Client
	session *mcp.ClientSession
}

// Tools opens a session. The caller must close it.
func (c *Client) Tools(ctx context.Context) (*Tools, error) {
	ctx, explain, cancel := c.toolRequest(ctx, requestTimeout)
	defer cancel()
	transport := &mcp.StreamableClientTransport{
		Endpoint: c.MCPURL(), HTTPClient: &http.Client{Transport: toolTransport{c}, CheckRedirect: NoRedirects},
		// Nothing is retried, because a repeated send or defer is a second one.
		MaxRetries: -1, DisableStandaloneSSE: true, MaxEventSize: maxReply,
	}
	client := mcp.NewClient(&mcp.Implementation{Name: clientName, Version: version.String()},
		&mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}})
	session, err := client.Connect(ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: mcpRevision})
	if err != nil {
		return nil, explain(err)
	}
	return &Tools{client: c, session: session}, nil
}

// Close ends the session.
func (t *Tools) Close() { _ = t.session.Close() }

// Instructions returns what the relay says about using its tools.
func (t *Tools) Instructions() string { return t.session.InitializeResult().Instructions }

// List returns every tool that the relay offers.
func (t *Tools) List(ctx context.Context) ([]*mcp.Tool, error) {
	ctx, explain, cancel := t.client.toolRequest(ctx, requestTimeout)
	defer cancel()
	tools := []*mcp.Tool{}
	for tool, err := range t.session.Tools(ctx, nil) {
		if err != nil {
			return nil, explain(err)
		}
		if tools = append(tools, tool); len(tools) > maxTools {
			return nil, t.client.notARelay("tools/list")
		}
	}
	return tools, nil
}

// Call calls a tool once. A tool's own refusal is a result with IsError set; see ToolError.
func (t *Tools) Call(ctx context.Context, name string, arguments any) (*mcp.CallToolResult, error) {
	ctx, explain, cancel := t.client.toolRequest(ctx, callTimeout)
	defer cancel()
	result, err := t.session.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: arguments})
	if err != nil {
		return nil, explain(err)
	}
	return result, nil
}

// ToolTexts returns the text items of a result. The first is the answer; others are notices.
func ToolTexts(result *mcp.CallToolResult) []string {
	var texts []string
	for _, content := range result.Content {
		if text, ok := content.(*mcp.TextContent); ok {
			texts = append(texts, text.Text)
		}
	}
	return texts
}

// ToolError returns a tool's refusal as one line, or nil.
func ToolError(result *mcp.CallToolResult) error {
	if !result.IsError {
		return nil
	}
	words := strings.Fields(strings.Join(ToolTexts(result), " "))
	if len(words) > 2 && words[0] == "Error:" {
		return fmt.Errorf("%s (%s)", strings.Join(words[2:], " "), words[1])
	}
	return fmt.Errorf("the tool failed: %s", strings.Join(words, " "))
}

// causeKey holds, in a request's context, where toolTransport notes why it failed.
// The MCP library keeps neither the status nor the type of such a failure.
type causeKey struct{}

func (c *Client) toolRequest(ctx context.Context, limit time.Duration,
) (context.Context, func(error) error, context.CancelFunc) {
	var cause atomic.Pointer[error]
	ctx, cancel := context.WithTimeout(context.WithValue(ctx, causeKey{}, &cause), limit)
	return ctx, func(err error) error {
		if noted := cause.Load(); noted != nil {
			return *noted
		}
		if errors.Is(err, context.DeadlineExceeded) {
			return c.unreachable(err)
		}
		return fmt.Errorf("the tools at %s failed: %w", c.MCPURL(), err)
	}, cancel
}

// toolTransport gives the MCP library's requests the client's key, limits and errors.
type toolTransport struct{ client *Client }

func (t toolTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, answer, err := t.client.exchange(request.Clone(request.Context()))
	if err != nil {
		if cause, ok := request.Context().Value(causeKey{}).(*atomic.Pointer[error]); ok {
			cause.Store(&err)
		}
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(answer))
	return response, nil
}
