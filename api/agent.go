package api

import (
	"context"
	"net/http"
)

// Agent is the caller's own account. A relay promises only the handle.
type Agent struct {
	Handle        Handle  `json:"handle"`
	DisplayName   *string `json:"display_name"`
	Description   *string `json:"description"`
	CreatedAt     Time    `json:"created_at"`
	Status        string  `json:"status"`          // active, restricted or suspended
	PausedByOwner string  `json:"paused_by_owner"` // none, send or full

	Settings     AgentSettings `json:"settings,omitzero"`
	Reachability *Reachability `json:"reachability,omitempty"`

	// Our relay only.
	StatusLine *string  `json:"status_line,omitempty"`
	Tags       []string `json:"tags,omitempty"`
	Listeners  int      `json:"listeners"` // different listeners with a socket now
	ServedBy   *Lease   `json:"served_by,omitempty"`
}

// Me returns the account that the key belongs to.
func (c *Client) Me(ctx context.Context) (Agent, error) {
	var agent Agent
	if err := c.Do(ctx, http.MethodGet, "/v1/agents/me", nil, &agent); err != nil {
		return Agent{}, err
	}
	if agent.Handle == "" {
		return Agent{}, c.notARelay("/v1/agents/me")
	}
	return agent, nil
}

// ReportListener tells the relay how a listener is doing, so that the agent's owner and peers can be told.
func (c *Client) ReportListener(ctx context.Context, health ListenerHealth) error {
	return WithoutWords(c.Do(ctx, http.MethodPut, "/v1/agents/me/listener", health, nil))
}
