package team

import (
	"context"
	"fmt"
	"slices"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/teamfile"
)

func (s *Setup) triggerNames() (names []string) {
	for _, trigger := range s.Team.Triggers {
		names = append(names, trigger.Name)
	}
	return names
}

// planTriggers touches only those that the team has made.
func (s *Setup) planTriggers() (steps []Step, err error) {
	for _, wanted := range s.Team.Triggers {
		verb := "change"
		switch i := slices.IndexFunc(s.triggers, func(t api.Trigger) bool { return t.Name == wanted.Name }); {
		case !s.willExist(wanted.Spec.To) || !s.willExist(wanted.Spec.Reviewer):
			continue
		case i < 0:
			verb = "add"
		case s.triggers[i].Spec.Same(wanted.Spec):
			continue
		case !slices.Contains(s.State.Triggers, wanted.Name):
			return nil, &teamfile.Error{Path: s.Team.Path, Line: wanted.Line, Problem: fmt.Sprintf(
				"the relay has another trigger %s; rename this one, or run `agentchat trigger remove %[1]s`", wanted.Name)}
		}
		steps = append(steps, s.ownersStep(verb+" the trigger "+wanted.Name, func(ctx context.Context, owner *api.Client) error {
			saved, err := owner.SetTrigger(ctx, api.TriggerRequest{Name: wanted.Name, Spec: wanted.Spec})
			if err == nil {
				s.OnTrigger(saved)
			}
			return err
		}))
	}
	for _, present := range s.triggers {
		if name := present.Name; slices.Contains(s.State.Triggers, name) && !slices.Contains(s.triggerNames(), name) {
			steps = append(steps, s.ownersStep("remove the trigger "+name, func(ctx context.Context, owner *api.Client) error {
				return owner.RemoveTrigger(ctx, name)
			}))
		}
	}
	return steps, nil
}
