package bridge

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/api"
)

// sharedProjects lists the agent's projects that everyone in the scope's conversation is in too, so that a run
// cannot be talked into showing or changing what its peers have no access to. The relay counts as in all of them.
func (b *bridge) sharedProjects(ctx context.Context) ([]api.Project, error) {
	agent, _, err := b.session(ctx)
	if err != nil {
		return nil, err
	}
	projects, err := agent.Projects(ctx)
	if err != nil || len(projects) == 0 || b.Scope.Conversation == "" {
		return projects, agent.Explain(err)
	}
	peer, err := b.Scope.peer(ctx, b.call)
	if err != nil || peer == api.RelayHandle {
		return projects, err
	}
	audience := api.GroupDetail{Members: []api.GroupMember{{Handle: string(peer)}}}
	if peer == "" {
		err = agent.Do(ctx, http.MethodGet, "/v1/groups/"+b.Scope.Conversation, nil, &audience)
	}
	return slices.DeleteFunc(projects, func(p api.Project) bool { return !includes(p.Members, audience.Members) }), agent.Explain(err)
}

func includes(members, others []api.GroupMember) bool {
	for _, other := range others {
		if !slices.ContainsFunc(members, func(member api.GroupMember) bool { return member.Handle == other.Handle }) {
			return false
		}
	}
	return true
}

// checkShared keeps a conversation's run to its shared projects. It asks each time, since members come and go.
func (b *bridge) checkShared(ctx context.Context, nameOrID string) error {
	if b.Scope.Conversation == "" {
		return nil
	}
	projects, err := b.sharedProjects(ctx)
	if err != nil {
		return err
	}
	var names []string
	for _, p := range projects {
		if nameOrID == p.Name || nameOrID == p.ID {
			return nil
		}
		names = append(names, p.Name)
	}
	return fmt.Errorf("this run can use only the projects that everyone in its conversation is in (%s); name one of those, or have an admin add the others",
		cmp.Or(strings.Join(names, ", "), "none"))
}
