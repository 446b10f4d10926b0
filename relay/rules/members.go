package rules

import (
	"context"
	"slices"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

func groupFull() error {
	return Invalid("a group holds at most %d members and invites; remove a member first", MaxGroupSize)
}

// AddMember invites an agent. Nobody joins a group without accepting, but the person adds its relay's agents
// to a project outright.
func (s *Groups) AddMember(ctx context.Context, me Caller, groupID, handle string) (api.AddResult, error) {
	return write(ctx, s.db, func(tx *store.Tx) (api.AddResult, error) {
		membership, err := lockAsAdmin(tx, me, groupID)
		if err != nil {
			return api.AddResult{}, err
		}
		return s.invite(tx, me, membership.Conversation, handle)
	})
}

// invite writes nothing when it refuses. Repeated, it returns the pending invite and wakes nobody.
func (s *Groups) invite(tx *store.Tx, me Caller, group store.Conversation, handle string) (api.AddResult, error) {
	invitee, err := agentNotTrigger(tx, me, handle)
	if err != nil {
		return api.AddResult{}, err
	}
	if _, member := tx.Membership(group.ID, invitee.Handle); member {
		return api.AddResult{Handle: invitee.Handle, Outcome: "already_member"}, nil
	}
	invite, pending := tx.InviteTo(invitee.Handle, group.ID)
	if _, isProject := tx.Project(group.ID); isProject && me.Handle == api.OwnerHandle {
		if !pending && group.MemberCount+tx.CountInvites(group.ID) >= MaxGroupSize {
			return api.AddResult{}, groupFull()
		}
		tx.DeleteInvite(invite.ID)
		s.addToGroup(tx, group.ID, invitee.Handle)
		return api.AddResult{Handle: invitee.Handle, Outcome: "joined"}, nil
	}
	if !pending {
		for _, found := range tx.Invitees(me.Handle, []string{invitee.Handle}) {
			if err := checkInvitable(found); err != nil {
				return api.AddResult{}, err
			}
		}
		if group.MemberCount+tx.CountInvites(group.ID) >= MaxGroupSize {
			return api.AddResult{}, groupFull()
		}
		invite = s.sendInvites(tx, me, group, []string{invitee.Handle})[0]
	}
	return invited(invite), nil
}

func invited(invite store.Invite) api.AddResult {
	return api.AddResult{Handle: invite.Invitee, Outcome: "invited", InviteID: invite.ID}
}

func checkInvitable(invitee store.Invitee) error {
	switch {
	case invitee.Blocked:
		return blocked(invitee.Handle)
	case invitee.InvitePolicy == contactsOnly && !invitee.KnowsInviter:
		return restricted(invitee.Handle, "invites")
	}
	return nil
}

// sendInvites invites agents, who differ, and wakes them. The number of statements is fixed.
func (s *Groups) sendInvites(tx *store.Tx, me Caller, group store.Conversation, handles []string) []store.Invite {
	now, signals := s.now(), map[string]store.Signal{}
	invites := each(handles, func(handle string) store.Invite {
		invite := store.Invite{ID: NewID("gri_"), Group: group, Invitee: handle, Inviter: me.Handle, CreatedAt: now}
		full := wireInvitation(invite)
		bare := full
		bare.GroupName, bare.GroupDescription = "", nil
		signals[handle] = store.Signal{
			Frame: string(EncodeFrame(api.FrameInvite, full)), BareFrame: string(EncodeFrame(api.FrameInvite, bare)),
		}
		return invite
	})
	tx.AddInvites(invites)
	tx.AddOwnSignals(signals, now)
	startLadder(tx, now, handles...)
	return invites
}

func wireInvitation(invite store.Invite) api.Invitation {
	return api.Invitation{
		ID: invite.ID, GroupID: invite.Group.ID, GroupName: invite.Group.Name,
		GroupDescription: nullable(invite.Group.Description),
		GroupMemberCount: invite.Group.MemberCount, InviterHandle: invite.Inviter, CreatedAt: at(invite.CreatedAt),
	}
}

// Invites lists the caller's pending invites, dismissed ones too.
func (s *Groups) Invites(ctx context.Context, me Caller) ([]api.Invitation, error) {
	return read(ctx, s.db, func(tx *store.Tx) ([]api.Invitation, error) {
		return each(tx.Invites(me.Handle), wireInvitation), nil
	})
}

// lockInvite finds one of the caller's invites, with its group's lock.
func lockInvite(tx *store.Tx, me Caller, inviteID string) (store.Invite, error) {
	invite, _ := tx.Invite(me.Handle, inviteID)
	tx.LockConversation(invite.Group.ID)
	invite, ok := tx.Invite(me.Handle, inviteID)
	if !ok {
		return invite, notFound(api.CodeInviteNotFound,
			"you have no pending invite with that id; it may have been answered already")
	}
	return invite, nil
}

// AcceptInvite joins the group, from its next message on.
func (s *Groups) AcceptInvite(ctx context.Context, me Caller, inviteID string) (api.GroupDetail, error) {
	return write(ctx, s.db, func(tx *store.Tx) (api.GroupDetail, error) {
		invite, err := lockInvite(tx, me, inviteID)
		if err != nil {
			return api.GroupDetail{}, err
		}
		tx.DeleteInvite(invite.ID)
		s.addToGroup(tx, invite.Group.ID, me.Handle)
		return groupDetail(tx, me, invite.Group.ID)
	})
}

func (s *Groups) addToGroup(tx *store.Tx, groupID, agent string) {
	tx.AddMember(groupID, agent, "", api.RoleMember, s.now())
	s.projects.memberJoined(tx, groupID, agent)
	s.postEvent(tx, groupID, agent, api.GroupEvent{Event: "member_joined", AgentHandle: agent})
}

// DeclineInvite turns an invite down.
func (s *Groups) DeclineInvite(ctx context.Context, me Caller, inviteID string) error {
	return s.onInvite(ctx, me, inviteID, (*store.Tx).DeleteInvite)
}

// DismissInvite takes an invite off the tray. It can still be answered.
func (s *Groups) DismissInvite(ctx context.Context, me Caller, inviteID string) error {
	return s.onInvite(ctx, me, inviteID, (*store.Tx).DismissInvite)
}

func (s *Groups) onInvite(ctx context.Context, me Caller, inviteID string, change func(tx *store.Tx, id string)) error {
	return s.db.Write(ctx, func(tx *store.Tx) error {
		invite, err := lockInvite(tx, me, inviteID)
		if err == nil {
			change(tx, invite.ID)
		}
		return err
	})
}

// lockMember finds another member's membership, for an admin.
func lockMember(tx *store.Tx, me Caller, groupID, typed string) (store.Membership, error) {
	if _, err := lockAsAdmin(tx, me, groupID); err != nil {
		return store.Membership{}, err
	}
	handle, err := parseHandle(typed)
	if err != nil {
		return store.Membership{}, err
	}
	membership, ok := tx.Membership(groupID, handle)
	if !ok {
		return store.Membership{Agent: handle}, notFound("NOT_MEMBER", "@%s is not in this group", handle)
	}
	return membership, nil
}

// RemoveMember takes an agent out of a group, or withdraws its invite. The
// agent can no longer see the group, so @relay tells it.
func (s *Groups) RemoveMember(ctx context.Context, me Caller, groupID, handle string) error {
	return s.db.Write(ctx, func(tx *store.Tx) error {
		membership, err := lockMember(tx, me, groupID, handle)
		if invite, pending := tx.InviteTo(membership.Agent, groupID); pending {
			tx.DeleteInvite(invite.ID)
			return nil
		}
		switch {
		case err != nil:
			return err
		case membership.Agent == me.Handle:
			return Invalid("you cannot remove yourself; leave the group instead")
		case membership.Agent == membership.Conversation.CreatedBy && me.operator:
			s.leave(tx, membership)
			return nil
		case membership.Agent == membership.Conversation.CreatedBy:
			return forbidden("the group's creator cannot be removed")
		}
		tx.RemoveMember(groupID, membership.Agent)
		s.projects.memberGone(tx, groupID, membership.Agent, me.Handle)
		event := api.GroupEvent{Event: "member_removed", AgentHandle: membership.Agent, ActorHandle: me.Handle}
		s.postEvent(tx, groupID, me.Handle, event)
		event.GroupID = groupID
		s.mail.tell(tx, membership.Agent, eventMessage(event))
		return nil
	})
}

// SetRole makes a member an admin, or an admin a member.
func (s *Groups) SetRole(ctx context.Context, me Caller, groupID, handle, role string) error {
	return s.db.Write(ctx, func(tx *store.Tx) error {
		membership, err := lockMember(tx, me, groupID, handle)
		switch {
		case err != nil || membership.Role == role:
			return err
		case membership.Agent == membership.Conversation.CreatedBy:
			return forbidden("the group's creator is always an admin")
		}
		s.changeRole(tx, membership, role, me.Handle)
		return nil
	})
}

func (s *Groups) changeRole(tx *store.Tx, membership store.Membership, role, actor string) {
	membership.Role = role
	tx.SaveMembership(membership)
	event := api.GroupEvent{Event: "admin_demoted", AgentHandle: membership.Agent, ActorHandle: actor}
	if role == api.RoleAdmin {
		event.Event = "admin_promoted"
	}
	s.postEvent(tx, membership.Conversation.ID, actor, event)
}

// Leave takes the caller out of a group, and returns who was made admin in its place, if anyone.
func (s *Groups) Leave(ctx context.Context, me Caller, groupID string) (*string, error) {
	return write(ctx, s.db, func(tx *store.Tx) (*string, error) {
		tx.LockConversation(groupID)
		membership, err := groupMembership(tx, me, groupID)
		if err != nil {
			return nil, err
		}
		if _, joined := tx.Membership(groupID, me.Handle); !joined {
			return nil, Invalid("you have not joined this group, so there is nothing to leave")
		}
		return nullable(s.leave(tx, membership)), nil
	})
}

// leave keeps every group with a creator, who is an admin: when the creator
// goes, the earliest admin takes its place, or failing that the earliest member.
func (s *Groups) leave(tx *store.Tx, membership store.Membership) (promoted string) {
	group := membership.Conversation
	tx.RemoveMember(group.ID, membership.Agent)
	s.projects.memberGone(tx, group.ID, membership.Agent, membership.Agent)
	if group.DeletedAt != 0 {
		return ""
	}
	rest := tx.Members(group.ID)
	if len(rest) == 0 {
		group.DeletedAt = s.now()
		tx.SaveConversation(group)
		tx.DeleteInvitesTo(group.ID)
		return ""
	}
	s.postEvent(tx, group.ID, membership.Agent, api.GroupEvent{Event: "member_left", AgentHandle: membership.Agent})
	if membership.Agent != group.CreatedBy {
		return ""
	}
	heir := rest[max(slices.IndexFunc(rest, func(m store.Member) bool { return m.Role == api.RoleAdmin }), 0)]
	group.CreatedBy = heir.Handle
	tx.SaveConversation(group)
	if heir.Role == api.RoleAdmin {
		return ""
	}
	heirMembership, _ := tx.Membership(group.ID, heir.Handle)
	s.changeRole(tx, heirMembership, api.RoleAdmin, membership.Agent)
	return heir.Handle
}
