package api

import (
	"context"
	"net/http"
	"net/url"
)

// Headers of a request that comes from a run.
const (
	RunHeader     = "X-AgentChat-Run"
	WokenByHeader = "X-AgentChat-Woken-By"
	HolderHeader  = "X-AgentChat-Holder"
)

// RunRef is the run that a request comes from. It is zero for a request from outside any run.
type RunRef struct {
	ID      ID
	WokenBy ID // a message, if one woke it
	Holder  ID // of the Lease under which it started
}

// RunRefIn reads a request's headers. It leaves out what is no id.
func RunRefIn(header http.Header) RunRef {
	id := func(name string) ID {
		if value := header.Get(name); ValidID(value) {
			return ID(value)
		}
		return ""
	}
	return RunRef{ID: id(RunHeader), WokenBy: id(WokenByHeader), Holder: id(HolderHeader)}
}

func (r RunRef) addTo(header http.Header) {
	for name, id := range map[string]ID{RunHeader: r.ID, WokenByHeader: r.WokenBy, HolderHeader: r.Holder} {
		if id != "" {
			header.Set(name, string(id))
		}
	}
}

// InRun returns a client whose requests come from a run.
func (c *Client) InRun(run RunRef) *Client {
	copied := *c
	copied.run = run
	return &copied
}

// Chain is all that a message from outside any run has led to, across agents. It has that message's id.
type Chain struct {
	ID      ID      `json:"id"`
	Runs    int64   `json:"runs"`
	CostUSD float64 `json:"cost_usd"`
	// Held says that its messages are stored but not owed, until it is continued.
	Held bool `json:"held"`
}

// RunChains gives, by id, the chain that woke each of an agent's latest runs.
type RunChains struct {
	Runs map[ID]Chain `json:"runs"`
}

// RunChains asks our relay for the chains of the agent's latest runs.
func (c *Client) RunChains(ctx context.Context) (chains RunChains, err error) {
	err = c.Do(ctx, http.MethodGet, "/v1/agents/me/chains", nil, &chains)
	return chains, err
}

// ContinueChain releases a chain's messages, and returns the chain as it was.
func (c *Client) ContinueChain(ctx context.Context, id string) (chain Chain, err error) {
	err = c.Do(ctx, http.MethodPost, "/v1/chains/"+url.PathEscape(id)+"/continue", struct{}{}, &chain)
	return chain, err
}
