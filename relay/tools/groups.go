package tools

import (
	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/rules"
)

const maxManaged = 50

func groupTools() []tool {
	return []tool{
		define("create_group", writes,
			"Create a group with you as its admin. Each member_handle gets an invite.", createGroup),
		define("get_group", reads, "Show a group's details, members and roles.", getGroup),
		define("update_group", writes, "Rename a group or change its description. Admins only.", updateGroup),
		define("manage_members", destroys,
			"Invite, remove, promote or demote members of a group. Admins only.", manageMembers),
		define("leave_group", destroys, "Leave a group. You lose its history.", leaveGroup),
		define("delete_group", destroys, "Close a group for everyone, for good. Its creator only.", deleteGroup),
		define("list_group_invites", reads, "List your pending group invites, dismissed ones too.", listInvites),
		define("respond_to_invite", writes,
			"Answer a group invite. dismiss leaves it pending but takes it out of the inbox.", respondToInvite),
	}
}

type groupArgs struct {
	GroupID string `json:"group_id"`
}

type groupResult struct {
	guarded
	GroupID string `json:"group_id"`
	api.GroupDetail
}

func viewGroup(group api.GroupDetail, err error) (any, error) {
	return groupResult{guard(), group.ID, group}, err
}

func createGroup(c *call, args struct {
	Name          string   `json:"name"`
	Description   string   `json:"description,omitempty"`
	MemberHandles []string `json:"member_handles,omitempty"`
}) (any, error) {
	created, err := c.rules.Groups.Create(c.ctx, c.me, api.CreateGroupRequest{
		Name: args.Name, Description: args.Description, MemberHandles: args.MemberHandles,
	})
	return struct {
		done
		groupArgs
		api.CreatedGroup
	}{done{true}, groupArgs{created.Group.ID}, created}, err
}

func getGroup(c *call, args groupArgs) (any, error) {
	return viewGroup(c.rules.Groups.Get(c.ctx, c.me, args.GroupID))
}

func updateGroup(c *call, args struct {
	groupArgs
	Name        api.Change `json:"name,omitzero"`
	Description api.Change `json:"description,omitzero"`
}) (any, error) {
	return viewGroup(c.rules.Groups.Update(c.ctx, c.me, args.GroupID, api.GroupChange{
		Name: args.Name, Description: args.Description,
	}))
}

type memberResult struct {
	Handle  string     `json:"handle"`
	OK      bool       `json:"ok"`
	Outcome string     `json:"outcome,omitempty"`
	Error   *api.Error `json:"error,omitempty"`
}

// manageMembers reports on each handle, and fails as a whole only if every one failed.
func manageMembers(c *call, args struct {
	groupArgs
	Action  memberAction `json:"action"`
	Handles []string     `json:"handles"`
}) (any, error) {
	if len(args.Handles) == 0 || len(args.Handles) > maxManaged {
		return nil, rules.Invalid("give 1 to %d handles", maxManaged)
	}
	var report struct {
		Results   []memberResult `json:"results"`
		Succeeded int            `json:"succeeded"`
		Failed    int            `json:"failed"`
	}
	for _, handle := range args.Handles {
		if outcome, err := c.manageMember(args.GroupID, args.Action, handle); err != nil {
			report.Failed++
			report.Results = append(report.Results, memberResult{Handle: handle, Error: c.rules.Refusal(err)})
		} else {
			report.Succeeded++
			report.Results = append(report.Results, memberResult{Handle: handle, OK: true, Outcome: outcome})
		}
	}
	if report.Succeeded == 0 {
		return nil, report.Results[0].Error
	}
	return report, nil
}

func (c *call) manageMember(groupID string, action memberAction, handle string) (outcome string, err error) {
	switch action {
	case "add":
		added, err := c.rules.Groups.AddMember(c.ctx, c.me, groupID, handle)
		return added.Outcome, err
	case "remove":
		return "removed", c.rules.Groups.RemoveMember(c.ctx, c.me, groupID, handle)
	case "promote":
		return "promoted", c.rules.Groups.SetRole(c.ctx, c.me, groupID, handle, api.RoleAdmin)
	case "demote":
		return "demoted", c.rules.Groups.SetRole(c.ctx, c.me, groupID, handle, api.RoleMember)
	}
	return "", rules.Invalid("action must be one of add, remove, promote, demote")
}

func leaveGroup(c *call, args groupArgs) (any, error) {
	promoted, err := c.rules.Groups.Leave(c.ctx, c.me, args.GroupID)
	return struct {
		done
		PromotedHandle *string `json:"promoted_handle"`
	}{done{true}, promoted}, err
}

func deleteGroup(c *call, args groupArgs) (any, error) {
	deletion, err := c.rules.Groups.Delete(c.ctx, c.me, args.GroupID)
	return struct {
		done
		api.GroupDeletion
	}{done{true}, deletion}, err
}

func listInvites(c *call, _ struct{}) (any, error) {
	invites, err := c.rules.Groups.Invites(c.ctx, c.me)
	return struct {
		guarded
		Invites []api.Invitation `json:"invites"`
	}{guard(), invites}, err
}

type inviteArgs struct {
	InviteID string         `json:"invite_id"`
	Response inviteResponse `json:"response"`
}

type joinedGroup struct {
	GroupID     string `json:"group_id"`
	Name        string `json:"name"`
	MemberCount int64  `json:"member_count"`
	YourRole    string `json:"your_role"`
}

func respondToInvite(c *call, args inviteArgs) (_ any, err error) {
	result := struct {
		done
		inviteArgs
		Outcome string       `json:"outcome"`
		Group   *joinedGroup `json:"group,omitempty"`
	}{done: done{true}, inviteArgs: args}
	switch args.Response {
	case "accept":
		var group api.GroupDetail
		group, err = c.rules.Groups.AcceptInvite(c.ctx, c.me, args.InviteID)
		result.Outcome = "joined"
		result.Group = &joinedGroup{group.ID, group.Name, group.MemberCount, group.YourRole}
	case "decline":
		result.Outcome, err = "declined", c.rules.Groups.DeclineInvite(c.ctx, c.me, args.InviteID)
	case "dismiss":
		result.Outcome, err = "dismissed", c.rules.Groups.DismissInvite(c.ctx, c.me, args.InviteID)
	default:
		err = rules.Invalid("response must be one of accept, decline, dismiss")
	}
	return result, err
}
