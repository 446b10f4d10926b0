package rules

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

// IsGroupID reports whether id has the form that this relay gives groups.
func IsGroupID(id string) bool { return strings.HasPrefix(id, api.GroupPrefix) }

// groupMembership finds the caller's place in a group that still exists.
func groupMembership(tx *store.Tx, me Caller, groupID string) (store.Membership, error) {
	membership, ok := memberOrGuest(tx, me, groupID)
	if !ok || membership.Conversation.Type != api.Group || IsThreadID(groupID) {
		return membership, notFound(api.CodeGroupNotFound,
			"you are in no group with that id; take one from your conversation list")
	}
	return membership, checkNotDeleted(membership.Conversation)
}

// lockAsAdmin is groupMembership for a change that only admins may make.
func lockAsAdmin(tx *store.Tx, me Caller, groupID string) (store.Membership, error) {
	tx.LockConversation(groupID)
	membership, err := groupMembership(tx, me, groupID)
	if err == nil && membership.Role != api.RoleAdmin && !me.operator {
		err = forbidden("only an admin of the group can do that; ask one")
	}
	return membership, err
}

func checkNotDeleted(group store.Conversation) error {
	if group.DeletedAt == 0 {
		return nil
	}
	return withDetails(Refuse(http.StatusGone, "GROUP_DELETED",
		"@%s deleted this group; its history can still be read", group.CreatedBy), deletion(group))
}

// Whoever deletes a group is kept as its creator.
func deletion(group store.Conversation) api.GroupDeletion {
	return api.GroupDeletion{GroupID: group.ID, DeletedByHandle: group.CreatedBy, DeletedAt: at(group.DeletedAt)}
}

func groupDetail(tx *store.Tx, me Caller, groupID string) (api.GroupDetail, error) {
	membership, err := groupMembership(tx, me, groupID)
	if err != nil {
		return api.GroupDetail{}, err
	}
	group := membership.Conversation
	detail := api.GroupDetail{
		ID: group.ID, Name: group.Name, Description: nullable(group.Description), CreatedBy: group.CreatedBy,
		Settings:    api.GroupSettings{WhoCanInvite: api.RoleAdmin, MentionsOnly: &group.MentionsOnly},
		MemberCount: group.MemberCount, CreatedAt: at(group.CreatedAt), YourRole: membership.Role,
		YourMentionsOnly: membership.MentionsOnly,
		Members: each(tx.Members(groupID), func(m store.Member) api.GroupMember {
			return api.GroupMember{
				Handle: m.Handle, DisplayName: nullable(m.DisplayName), Role: m.Role, JoinedAt: at(m.JoinedAt),
			}
		}),
	}
	if group.LastSeq > 0 {
		detail.LastMessageAt = at(group.LastMessageAt)
	}
	return detail, nil
}

// Get describes one of the caller's groups.
func (s *Groups) Get(ctx context.Context, me Caller, groupID string) (api.GroupDetail, error) {
	return read(ctx, s.db, func(tx *store.Tx) (api.GroupDetail, error) { return groupDetail(tx, me, groupID) })
}

func checkGroup(group store.Conversation, settings api.GroupSettings) error {
	return cmp.Or(checkLength("name", group.Name, 1, 100), checkLength("description", group.Description, 0, 500),
		checkOption("who_can_invite", settings.WhoCanInvite, api.RoleAdmin))
}

// Create makes a group with the caller as its admin, and invites the others.
func (s *Groups) Create(ctx context.Context, me Caller, request api.CreateGroupRequest) (api.CreatedGroup, error) {
	return write(ctx, s.db, func(tx *store.Tx) (api.CreatedGroup, error) { return s.createGroup(tx, me, request) })
}

func (s *Groups) createGroup(tx *store.Tx, me Caller, request api.CreateGroupRequest) (created api.CreatedGroup, err error) {
	group := store.Conversation{
		ID: NewID(api.GroupPrefix), Type: api.Group, Name: strings.TrimSpace(request.Name),
		Description:  strings.TrimSpace(request.Description),
		MentionsOnly: *cmp.Or(request.Settings.MentionsOnly, new(false)), CreatedBy: me.Handle, CreatedAt: s.now(),
		MemberCount: 1,
	}
	if err := checkGroup(group, request.Settings); err != nil {
		return created, err
	}
	if len(request.MemberHandles) >= MaxGroupSize {
		return created, groupFull()
	}
	tx.AddConversation(group)
	tx.AddMember(group.ID, me.Handle, "", api.RoleAdmin, group.CreatedAt)
	var welcome []string
	welcome, created.NotInvited = sortInvitees(tx, me, request.MemberHandles)
	created.AddResults = each(s.sendInvites(tx, me, group, welcome), invited)
	created.Group, err = groupDetail(tx, me, group.ID)
	return created, err
}

// sortInvitees parts handles, as typed, into those that the caller may invite and the rest. Both are in order,
// and have neither the caller nor any handle twice.
func sortInvitees(tx *store.Tx, me Caller, typed []string) (welcome, refused []string) {
	var handles []string
	for _, text := range typed {
		if handle, err := parseHandle(text); err != nil {
			refused = append(refused, text)
		} else if handle != me.Handle {
			handles = append(handles, handle)
		}
	}
	invitable := map[string]bool{}
	for _, invitee := range tx.Invitees(me.Handle, handles) {
		invitable[invitee.Handle] = invitee.Handle != SystemHandle && checkInvitable(invitee) == nil
	}
	for _, handle := range handles {
		if invitable[handle] {
			welcome = append(welcome, handle)
		} else {
			refused = append(refused, handle)
		}
	}
	slices.Sort(welcome)
	slices.Sort(refused)
	return slices.Compact(welcome), slices.Compact(refused)
}

// Update changes a group's details.
func (s *Groups) Update(ctx context.Context, me Caller, groupID string, change api.GroupChange) (api.GroupDetail, error) {
	return write(ctx, s.db, func(tx *store.Tx) (api.GroupDetail, error) {
		membership, err := lockAsAdmin(tx, me, groupID)
		if err != nil {
			return api.GroupDetail{}, err
		}
		group := membership.Conversation
		renamed, described := apply(&group.Name, change.Name), apply(&group.Description, change.Description)
		group.MentionsOnly = *cmp.Or(change.Settings.MentionsOnly, &group.MentionsOnly)
		if err := checkGroup(group, change.Settings); err != nil {
			return api.GroupDetail{}, err
		}
		tx.SaveConversation(group)
		if renamed {
			s.postEvent(tx, groupID, me.Handle, api.GroupEvent{
				Event: "name_changed", ActorHandle: me.Handle, NewName: group.Name,
			})
		}
		if described {
			s.postEvent(tx, groupID, me.Handle, api.GroupEvent{Event: "description_changed", ActorHandle: me.Handle})
		}
		return groupDetail(tx, me, groupID)
	})
}

// Delete closes a group for good. Its members can still read its history.
func (s *Groups) Delete(ctx context.Context, me Caller, groupID string) (api.GroupDeletion, error) {
	return write(ctx, s.db, func(tx *store.Tx) (api.GroupDeletion, error) {
		membership, err := lockAsAdmin(tx, me, groupID)
		if err != nil {
			return api.GroupDeletion{}, err
		}
		group := membership.Conversation
		if group.CreatedBy != me.Handle && !me.operator {
			return api.GroupDeletion{}, forbidden("only @%s can delete this group; you can leave it", group.CreatedBy)
		}
		group.DeletedAt, group.CreatedBy = s.now(), me.Handle
		tx.SaveConversation(group)
		tx.DeleteInvitesTo(groupID)
		frame := EncodeFrame(api.FrameGroupDeleted, deletion(group))
		members := s.postEvent(tx, groupID, me.Handle, api.GroupEvent{Event: "group_deleted", ActorHandle: me.Handle})
		s.signalAll(tx, handlesOf(members), everySocket, frame, frame)
		return deletion(group), nil
	})
}

// postEvent tells a locked group's other members of an event, and returns them. It wakes nobody.
func (s *Groups) postEvent(tx *store.Tx, groupID, actor string, event api.GroupEvent) []store.Recipient {
	group, _ := tx.Conversation(groupID)
	m := eventMessage(event)
	m.Sender = actor
	return s.mail.post(tx, group, m, s.mail.recipients(tx, groupID, actor)).recipients
}

func eventMessage(event api.GroupEvent) store.Message {
	event.SchemaVersion = 1
	return store.Message{Type: api.MessageSystem, Importance: normalImportance, Data: string(Encode(event))}
}
