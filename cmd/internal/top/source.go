// Package top shows a team in a terminal, from the feed that the dashboard reads.
//
// Start at Run. The model in model.go holds the state, keys.go changes it, and screen.go draws it.
package top

import (
	"context"
	"sync/atomic"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/agent"
)

// Source is a relay as one viewer reaches it: its operator, or an agent.
type Source interface {
	Overview(ctx context.Context, query api.OverviewQuery) (api.Overview, error)
	Story(ctx context.Context, agent, run string) (api.Story, error)
	// Act makes a change, and decodes the answer into result, unless nil. Its path is the one under /v1.
	Act(ctx context.Context, method, path string, body, result any) error
	Rule(ctx context.Context, verdict api.Verdict) error
}

// AsAgent returns what an agent's key can see and do.
func AsAgent(agent agent.Agent) Source {
	return &agentSource{agent: agent, home: &homeView{agent: agent}}
}

type agentSource struct {
	agent agent.Agent
	home  *homeView
	ours  atomic.Bool // the relay has a feed
}

func (s *agentSource) Overview(ctx context.Context, query api.OverviewQuery) (api.Overview, error) {
	if !s.ours.Load() {
		overview, ours, err := s.home.overview(ctx, query)
		if !ours {
			return overview, s.agent.Explain(err)
		}
		s.ours.Store(true)
	}
	overview, err := s.agent.Overview(ctx, query)
	return overview, s.agent.Explain(err)
}

// Story has nothing to tell, since a relay shows transcripts to no key.
func (s *agentSource) Story(context.Context, string, string) (api.Story, error) {
	return api.Story{}, nil
}

func (s *agentSource) Act(ctx context.Context, method, path string, body, result any) error {
	return s.agent.Do(ctx, method, "/v1"+path, body, result)
}

func (s *agentSource) Rule(ctx context.Context, verdict api.Verdict) error {
	verb := "reject"
	if verdict.Approve {
		verb = "approve"
	}
	_, err := s.agent.Project(verdict.Project).Rule(ctx, verdict.Number, verb, verdict.Ruling)
	return err
}
