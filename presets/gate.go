package presets

import (
	"context"

	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/checkout"
	"github.com/agentchat-go/agentchat/internal/gate"
	"github.com/agentchat-go/agentchat/internal/rundir"
	"github.com/agentchat-go/agentchat/listener/run"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// addGates gives a work run the edit gate, and in a checkout the tool that commits.
// The user's own hooks do not load in it.
func (r *Runner) addGates(l *codingagent.Launch, spec run.Spec, seen *report) {
	if r.profile != codingagent.Work {
		return
	}
	l.Gate = []string{l.Self, "--home", string(r.home), "hooks", "run", string(r.facts.Name), "--gate-run", spec.ID}
	c, found := r.checkout()
	if found {
		l.Bridge = append(l.Bridge, "--commit-in", l.Workdir)
	}
	if c.Project != "" {
		// A coding agent may skip a hook in silence, as when it does not trust it.
		seen.gateStarted = func() bool { return spec.Dir.Has(rundir.GateStarted) }
	}
}

// checkMembership says why the gate would refuse every edit in the work folder, if it would.
func (r *Runner) checkMembership(ctx context.Context, l *codingagent.Launch) error {
	c, _ := checkout.Find(l.Workdir)
	if r.profile != codingagent.Work || c.Project == "" {
		return nil
	}
	// A home that is not signed in yet has a complaint of its own, unless --local is about to sign it in.
	a, err := agent.LoadIn(r.home, r.settings.Environ())
	if err != nil {
		return nil
	}
	defer a.Close()
	return gate.CheckMember(ctx, a, c)
}
