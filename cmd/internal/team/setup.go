package team

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/local"
	"github.com/agentchat-go/agentchat/cmd/internal/teamfile"
	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/checkout"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/project"
	"github.com/agentchat-go/agentchat/relay"
	"github.com/agentchat-go/agentchat/relay/rules"
)

// Step is one difference between a team file and what is there.
type Step struct {
	Text string
	do   func(context.Context) error
}

// Setup makes this machine and its relay match a team file. It can be cut short and done again.
type Setup struct {
	Team  teamfile.Team
	State State
	// OnTrigger is given each trigger that has been saved. A new one has its secret, this once.
	OnTrigger func(api.SavedTrigger)

	// These are what the relay has. Project is zero if it does not have that.
	agents   []rules.AgentSummary
	project  api.Project
	triggers []api.Trigger
}

// HostsRelay reports whether a team's relay is this machine's, whose data is in a folder.
func HostsRelay(t teamfile.Team, data string) bool {
	url, _ := relay.RecordedURL(data)
	return t.Relay == "" || t.Relay == url
}

// Plan returns the steps, and changes nothing. It refuses a team for which one of them could not work.
// If the team's relay is this machine's and has ever run, it must be running.
func (s *Setup) Plan(ctx context.Context) ([]Step, error) {
	plans := []func() ([]Step, error){s.planCheckout}
	if HostsRelay(s.Team, s.State.RelayData) {
		if err := s.observe(ctx); err != nil {
			return nil, err
		}
		plans = []func() ([]Step, error){s.planAgents, s.planProject, s.planCheckout, s.planTriggers}
	}
	var steps []Step
	for _, plan := range plans {
		more, err := plan()
		if err != nil {
			return nil, err
		}
		steps = append(steps, more...)
	}
	return steps, nil
}

// Apply takes the steps, and then saves the team file as the one to run.
func (s *Setup) Apply(ctx context.Context, dir Dir, steps []Step, done func(Step)) error {
	state := &s.State
	switch saved, err := dir.Load(); {
	case err != nil:
		return err
	case Differs(saved.Approved, state.Approved):
		// What was shown is no longer the change, and the other's triggers would be forgotten.
		return errors.New("another `team up` has changed the team meanwhile, so this one changed nothing; run it again")
	}
	// What the team is about to make is its own, also after a crash.
	state.File = s.Team.Path
	state.Handles = union(state.Handles, s.Team.Handles())
	state.Triggers = union(state.Triggers, s.triggerNames())
	if err := dir.Save(*state); err != nil {
		return err
	}
	for _, step := range steps {
		if err := step.do(ctx); err != nil {
			return fmt.Errorf("cannot %s: %w", step.Text, err)
		}
		done(step)
	}
	state.Approved, state.Triggers, state.Settings = s.Team.Source, s.triggerNames(), s.Team.Settings
	return dir.Save(*state)
}

func union[T ~string](a, b []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

func (s *Setup) observe(ctx context.Context) (err error) {
	if !local.HasRelay(s.State.RelayData) {
		return nil
	}
	if s.agents, err = relay.NewOperator(s.State.RelayData).Agents(ctx); err != nil {
		return err
	}
	return s.asOwner(ctx, func(owner *api.Client) error {
		s.project, err = owner.Project(s.Team.Project).Get(ctx)
		if refusal, ok := errors.AsType[*api.Error](err); err != nil && (!ok || refusal.Code != api.CodeProjectNotFound) {
			return err
		}
		s.triggers, err = owner.Triggers(ctx)
		return err
	})
}

func (s *Setup) asOwner(ctx context.Context, act func(owner *api.Client) error) error {
	home, err := local.Owner(ctx, s.State.RelayData)
	if err != nil {
		return err
	}
	owner, err := agent.Load(home)
	if err != nil {
		return err
	}
	defer owner.Close()
	return owner.Explain(act(owner.Client))
}

// ownersStep is a step that the person takes on the relay.
func (s *Setup) ownersStep(text string, act func(ctx context.Context, owner *api.Client) error) Step {
	return Step{text, func(ctx context.Context) error {
		return s.asOwner(ctx, func(owner *api.Client) error { return act(ctx, owner) })
	}}
}

func (s *Setup) onRelay(handle api.Handle) (rules.AgentSummary, bool) {
	i := slices.IndexFunc(s.agents, func(a rules.AgentSummary) bool { return a.Handle == string(handle) })
	if i < 0 {
		return rules.AgentSummary{}, false
	}
	return s.agents[i], true
}

// planAgents creates none for a team that names its relay, since they may be meant for other machines.
func (s *Setup) planAgents() (steps []Step, err error) {
	if s.Team.Relay != "" {
		return nil, nil
	}
	data := s.State.RelayData
	for _, a := range s.Team.Agents {
		refuse := func(format string, args ...any) error {
			rename := fmt.Sprintf(", or rename this one, such as [agents.%s]", teamfile.InProject(a.Handle, s.Team.Project))
			return &teamfile.Error{Path: s.Team.Path, Line: a.Line, Problem: fmt.Sprintf(format, args...) + rename}
		}
		present, exists := s.onRelay(a.Handle)
		identity, _ := credentials.Peek(a.Home)
		issue := (*relay.Operator).AddAgent
		switch signedIn := local.SignedIn(a.Home); {
		case signedIn && exists && local.OnRelay(a.Home, data):
			continue
		case signedIn && exists:
			url, _ := relay.RecordedURL(data)
			return nil, refuse("%s has no key for %s: %s", a.Handle.At(), url, signedInElsewhere(a, url))
		case signedIn:
			return nil, refuse("this machine's %s is no agent of its relay, but has a key for %s; run `%s`",
				a.Handle.At(), cmp.Or(identity.APIBase, api.HostedBase), a.Home.Command("logout"))
		case exists && present.LastSeen.IsZero() && slices.Contains(s.State.Handles, a.Handle):
			issue = (*relay.Operator).RotateKey // an earlier try made it, and ended before it had saved the key
		case exists:
			return nil, refuse("the relay has a %s whose key is elsewhere; take it over with `%s`",
				a.Handle.At(), paths.Command("relay", "rotate-key", string(a.Handle), "--named"))
		}
		steps = append(steps, Step{"create " + a.Handle.At(), func(ctx context.Context) error {
			key, err := issue(relay.NewOperator(data), ctx, string(a.Handle))
			if err == nil {
				_, err = local.SignIn(a.Home, data, a.Handle, key)
			}
			return err
		}})
	}
	return steps, nil
}

func (s *Setup) planProject() (steps []Step, err error) {
	name := s.Team.Project
	here, _ := checkout.Find(s.Team.Folder())
	switch {
	case s.project.ID == "":
		steps = append(steps, s.ownersStep("create project "+name, func(ctx context.Context, owner *api.Client) error {
			_, err := owner.CreateProject(ctx, name)
			return err
		}))
	case s.State.File == "" && s.Team.Relay == "" && here.Project != name:
		return nil, fmt.Errorf("the relay has a project %s, and this checkout is not bound to it; "+
			"if it is this repository's, run `%s`, and if not, name another in %s",
			name, paths.Command("--as", api.OwnerHandle, "project", "use", name), s.Team.Path)
	}
	for _, handle := range s.Team.Handles() {
		isMember := slices.ContainsFunc(s.project.Members, func(m api.GroupMember) bool {
			return m.Handle == string(handle)
		})
		if !isMember && s.willExist(string(handle)) {
			text := "add " + handle.At() + " to " + name
			steps = append(steps, s.ownersStep(text, func(ctx context.Context, owner *api.Client) error {
				_, err := owner.Project(name).Invite(ctx, handle)
				return err
			}))
		}
	}
	return append(steps, s.planSettings()...), nil
}

// willExist is false for an agent that nobody has been given a key for yet.
func (s *Setup) willExist(handle string) bool {
	_, exists := s.onRelay(api.Handle(handle))
	return exists || s.Team.Relay == "" || handle == "" || handle == api.OwnerHandle
}

// planSettings leaves alone a setting that the file has never had.
func (s *Setup) planSettings() (steps []Step) {
	wanted, had, present := s.Team.Settings, s.State.Settings, s.project.ProjectSettings
	configure := func(text string, change api.ProjectChange) {
		steps = append(steps, s.ownersStep(text, func(ctx context.Context, owner *api.Client) error {
			_, err := owner.Project(s.Team.Project).Configure(ctx, change)
			return err
		}))
	}
	if (wanted.Protected != nil || had.Protected != nil) && !slices.Equal(wanted.Protected, present.Protected) {
		configure(fmt.Sprintf("set the protected paths to %q", wanted.Protected),
			api.ProjectChange{Protected: append([]string{}, wanted.Protected...)})
	}
	if wanted.Approvers != nil || had.Approvers != nil {
		approvers := slices.DeleteFunc(append([]string{}, wanted.Approvers...), func(h string) bool {
			return !s.willExist(h)
		})
		if !slices.Equal(approvers, present.Approvers) {
			configure(fmt.Sprintf("set the approvers to %q", approvers), api.ProjectChange{Approvers: approvers})
		}
	}
	if seconds := wanted.ApprovalTimeoutSeconds; seconds != 0 && seconds != present.ApprovalTimeoutSeconds {
		configure(fmt.Sprintf("set the approval timeout to %ds", seconds),
			api.ProjectChange{ApprovalTimeoutSeconds: seconds})
	}
	return steps
}

// planCheckout has nothing to do for a team outside any checkout, such as one of scripts.
func (s *Setup) planCheckout() ([]Step, error) {
	here, outside := checkout.Find(s.Team.Folder())
	switch {
	case outside != nil || here.Project == s.Team.Project:
		return nil, nil
	case here.Project != "":
		return nil, fmt.Errorf("this checkout belongs to project %s; name that in %s, or run `git config --unset %s`",
			here.Project, s.Team.Path, checkout.ProjectKey)
	}
	return []Step{{"bind " + here.Root + " to " + s.Team.Project, func(ctx context.Context) error {
		return project.Bind(ctx, here, s.Team.Project)
	}}}, nil
}
