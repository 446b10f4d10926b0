package mail

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/mailbox"
	"github.com/agentchat-go/agentchat/internal/paths"
)

// FindConversation returns the id of the conversation that a person names: by that id, the peer's handle or its project.
func FindConversation(ctx context.Context, home paths.Home, text string) (string, error) {
	text = strings.TrimSpace(text)
	peer, notHandle := api.ParseHandle(text)
	// An id has an underscore, which no handle has.
	couldBeID := strings.Contains(text, "_")
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(text, prefix) }
	switch {
	case slices.ContainsFunc([]string{"conv_", "grp_", "thr_"}, hasPrefix), couldBeID && !api.IsProjectName(text):
		return ParseConversation(text)
	case notHandle != nil && !api.IsProjectName(text):
		return "", notHandle
	}
	agent, err := agent.Open(home)
	if err != nil {
		return "", err
	}
	defer agent.Close()
	if notHandle == nil {
		if id, err := agent.DirectConversation(ctx, peer); err != nil || id != "" {
			return string(id), agent.Explain(err)
		}
	}
	box, err := mailbox.Open(ctx, agent)
	if err != nil {
		return "", err
	}
	switch project, found := box.Project(strings.ToLower(strings.TrimPrefix(text, "@"))); {
	case found:
		return project.ID, nil
	case couldBeID:
		return ParseConversation(text)
	case notHandle != nil:
		return "", notHandle
	}
	return "", fmt.Errorf("%s has no conversation with %s; start one with `%s`",
		agent.Handle.At(), peer.At(), home.Command("send", peer.At(), "TEXT"))
}
