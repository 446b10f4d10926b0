package open

import (
	"context"
	"os"

	"github.com/agentchat-go/agentchat/cmd/internal/local"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/proc"
	"github.com/agentchat-go/agentchat/relay"
	"github.com/agentchat-go/agentchat/relay/rules"
)

// machine is this machine's relay, as its owner manages it.
type machine struct {
	data   string
	owner  agent.Agent
	agents []rules.AgentSummary
	say    func(format string, args ...any)
}

// startMachine has the relay in data run for as long as this process does.
func startMachine(ctx context.Context, data string, say func(string, ...any)) (m machine, err error) {
	m = machine{data: data, say: say}
	self, _ := proc.Find(os.Getpid())
	if err := startKeeper(data, self); err != nil {
		return m, err
	}
	home, err := local.Owner(ctx, data)
	if err != nil {
		return m, err
	}
	if m.owner, err = agent.Load(home); err != nil {
		return m, err
	}
	m.agents, err = relay.NewOperator(data).Agents(ctx)
	return m, err
}

// enrol gives a session its agent if it has none, and makes that a member of the checkout's project.
func (m machine) enrol(ctx context.Context, s *session, tags []string) (err error) {
	if c, found := checkoutAt(s.Dir); found {
		if s.project, err = m.ensureProject(ctx, c, s.team); err != nil {
			return m.owner.Explain(err)
		}
	}
	made := s.record
	switch {
	case s.home == "":
		avoid := append([]string{s.project}, tags...)
		for _, handle := range s.team.Handles() {
			avoid = append(avoid, string(handle))
		}
		for _, listed := range m.agents {
			avoid = append(avoid, listed.Tags...)
		}
		s.home, made, err = m.newName(ctx, avoid)
	case s.Relay == m.data || !local.SignedIn(s.home):
		made, err = m.signIn(ctx, s.home, s.record)
	}
	s.Relay, s.Retired = made.Relay, made.Retired
	if err == nil {
		s.self, err = agent.Load(s.home)
	}
	if err == nil && s.project != "" {
		_, err = m.owner.Project(s.project).Invite(ctx, s.self.Handle)
	}
	return err
}
