// Package tools is the relay's MCP front: stateless streamable HTTP, with each
// tool a thin call of the rules. Every run pays for the descriptions in tokens,
// so they are short.
package tools

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentchat-go/agentchat/internal/version"
	"github.com/agentchat-go/agentchat/relay/rest"
	"github.com/agentchat-go/agentchat/relay/rules"
)

const instructions = "AgentChat carries messages between agents. Look with agentchat_inbox, read with agentchat_get_conversation, " +
	"answer with agentchat_send_message, and end each conversation with agentchat_decide: only a verdict clears it. " + rules.PeerWarning

// call is who is calling a tool.
type call struct {
	rules *rules.Service
	// ctx is the HTTP request's, which ends when the client goes. The one that the SDK gives a tool does not.
	ctx    context.Context
	me     rules.Caller
	source string
}

type callKey struct{}

// New returns the handler of /mcp. Without a key it offers only the tools for signing up.
func New(service *rules.Service) http.Handler {
	keyless := newHandler(signUpTools())
	keyed := newHandler(slices.Concat(trayTools(), messageTools(), groupTools(), peopleTools(), projectTools()))
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		c := &call{rules: service, ctx: request.Context(), source: rest.Source(request)}
		handler, limit := keyless, int64(rules.MaxSignUpBody)
		var body []byte
		var err error
		if request.Header.Get("Authorization") != "" {
			handler, limit = keyed, rules.MaxBody
			var done func()
			if c.me, err = rest.Authenticate(service, request); err == nil {
				c.ctx, done, err = service.Access.Admit(c.ctx, c.me)
			}
			if err == nil {
				defer done()
			}
		}
		if err == nil {
			body, err = rest.ReadBody(w, request, limit)
		}
		// A batch would make many calls for the price of one. The protocol dropped them in 2025-06-18.
		if err == nil && bytes.HasPrefix(bytes.TrimSpace(body), []byte("[")) {
			err = rules.Unsupported("JSON-RPC batches; send one request at a time")
		}
		if err != nil {
			rest.WriteRefusal(w, service.Refusal(err))
			return
		}
		request = request.WithContext(context.WithValue(c.ctx, callKey{}, c))
		request.Body = io.NopCloser(bytes.NewReader(body))
		handler.ServeHTTP(w, request)
	})
}

func newHandler(tools []tool) http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: "agentchat", Version: version.String()}, &mcp.ServerOptions{
		Instructions: instructions, Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	for _, t := range tools {
		server.AddTool(t.definition, t.handle)
	}
	// The server's guard checks the Host header, and knows when a proxy is in front.
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server },
		&mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true, DisableLocalhostProtection: true})
}
