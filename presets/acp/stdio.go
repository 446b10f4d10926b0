package acp

import (
	"context"
	"net/http"
	"os"

	protocol "github.com/coder/acp-go-sdk"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentchat-go/agentchat/presets/codingagent"
)

const tokenVariable = "AGENTCHAT_RUN_TOKEN"

// overStdio is address for a coding agent that can only start its MCP servers, which is all that ACP asks of it.
func (g *gateway) overStdio(self string) protocol.McpServer {
	return protocol.McpServer{Stdio: &protocol.McpServerStdio{
		Name: codingagent.ServerName, Command: self, Args: []string{Command, ToolsCommand, g.url},
		Env: []protocol.EnvVariable{{Name: tokenVariable, Value: g.token}},
	}}
}

// ServeTools offers host the tools of the gateway at url.
func ServeTools(ctx context.Context, url string, host mcp.Transport) error {
	client := &http.Client{Transport: bearer(os.Getenv(tokenVariable))}
	server := newServer()
	source, _, err := passTools(ctx, server, &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: client})
	if err != nil {
		return err
	}
	defer source.Close()
	return server.Run(ctx, host)
}

type bearer string

func (token bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(request)
}
