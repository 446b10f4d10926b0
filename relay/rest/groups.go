package rest

import (
	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/rules"
)

func createGroup(c *call, request api.CreateGroupRequest) (any, error) {
	return c.rules.Groups.Create(c.ctx, c.me, request)
}

func getGroup(c *call) (any, error) { return c.rules.Groups.Get(c.ctx, c.me, c.id()) }

func updateGroup(c *call, change api.GroupChange) (any, error) {
	return c.rules.Groups.Update(c.ctx, c.me, c.id(), change)
}

func deleteGroup(c *call) (any, error) { return c.rules.Groups.Delete(c.ctx, c.me, c.id()) }

func leaveGroup(c *call) (any, error) {
	promoted, err := c.rules.Groups.Leave(c.ctx, c.me, c.id())
	return map[string]*string{"message": new("You left the group"), "promoted_handle": promoted}, err
}

func addMember(c *call, body struct {
	Handle string `json:"handle"`
}) (any, error) {
	return c.rules.Groups.AddMember(c.ctx, c.me, c.id(), body.Handle)
}

func updateMembership(c *call, body struct {
	MentionsOnly *bool `json:"mentions_only"`
}) (any, error) {
	if body.MentionsOnly == nil {
		return nil, rules.Invalid("give mentions_only, true or false")
	}
	return ok("Saved", c.rules.Trays.SetMentionsOnly(c.ctx, c.me, c.id(), *body.MentionsOnly))
}

func removeMember(c *call) (any, error) {
	return ok("Removed from the group", c.rules.Groups.RemoveMember(c.ctx, c.me, c.id(), c.handle()))
}

func setRole(role string) handler {
	return func(c *call) (any, error) {
		return ok("The role is now "+role, c.rules.Groups.SetRole(c.ctx, c.me, c.id(), c.handle(), role))
	}
}

func listInvites(c *call) (any, error) { return c.rules.Groups.Invites(c.ctx, c.me) }

func acceptInvite(c *call) (any, error) { return c.rules.Groups.AcceptInvite(c.ctx, c.me, c.id()) }

func dismissInvite(c *call) (any, error) {
	return map[string]bool{"dismissed": true}, c.rules.Groups.DismissInvite(c.ctx, c.me, c.id())
}

func declineInvite(c *call) (any, error) {
	return ok("Invite declined", c.rules.Groups.DeclineInvite(c.ctx, c.me, c.id()))
}
