package mail

import (
	"context"
	"fmt"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/paths"
)

// FindConversation returns the id of the conversation that a person names: by that id, or by the peer's handle.
func FindConversation(ctx context.Context, home paths.Home, text string) (string, error) {
	// An id has an underscore, which no handle has.
	if strings.Contains(text, "_") {
		return ParseConversation(text)
	}
	peer, err := api.ParseHandle(text)
	if err != nil {
		return "", err
	}
	agent, err := agent.Open(home)
	if err != nil {
		return "", err
	}
	defer agent.Close()
	id, err := agent.DirectConversation(ctx, peer)
	if err != nil {
		return "", agent.Explain(err)
	}
	if id == "" {
		return "", fmt.Errorf("%s has no conversation with %s; start one with `%s`", agent.Handle.At(), peer.At(), home.Command("send", peer.At(), "TEXT"))
	}
	return string(id), nil
}
