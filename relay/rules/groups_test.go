package rules

import (
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/internal/testkit"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

func TestInviteWakesUntilAnsweredOrDismissed(t *testing.T) {
	tm, ctx := newTeam(t), t.Context()
	feed := tm.connect(tm.bob, FeedOptions{Rewake: true})
	created := testkit.Must(tm.Groups.Create(ctx, tm.ada, api.CreateGroupRequest{Name: "ops", MemberHandles: []string{"@Bob", "bob", "ada", "nobody"}}))
	tm.equal(len(created.AddResults), 1)
	tm.list(created.NotInvited, "nobody")
	invite := created.AddResults[0].InviteID
	tm.equal(testkit.Must(tm.Groups.AddMember(ctx, tm.ada, created.Group.ID, "bob")).InviteID, invite)
	tm.pass(time.Minute)
	feed.expect("group.invite.received", "unanswered 1")

	testkit.Check(tm.Groups.DismissInvite(ctx, tm.bob, invite))
	tm.pass(10 * time.Hour)
	feed.expect()
	tm.equal([]int{len(tm.tray(tm.bob).Invites), len(testkit.Must(tm.Groups.Invites(ctx, tm.bob)))}, []int{0, 1})

	early := tm.say(tm.ada, created.Group.ID, "before bob")
	tm.equal(testkit.Must(tm.Groups.AcceptInvite(ctx, tm.bob, invite)).MemberCount, int64(2))
	tm.refused(errOf(tm.Groups.AcceptInvite(ctx, tm.bob, invite)), api.CodeInviteNotFound)
	tm.list(tm.history(tm.bob, created.Group.ID), "member_joined bob")
	tm.equal(len(testkit.Must(tm.Mail.Messages(ctx, tm.bob, created.Group.ID, []string{early.ID}))), 0)
	tm.list(tm.cardsOf(tm.ada), "notice (1)")
}

func TestDeclinedAndWithdrawnInvites(t *testing.T) {
	tm, ctx := newTeam(t), t.Context()
	group := tm.group(tm.ada)
	testkit.Check(tm.Groups.DeclineInvite(ctx, tm.bob, testkit.Must(tm.Groups.AddMember(ctx, tm.ada, group, "bob")).InviteID))
	withdrawn := testkit.Must(tm.Groups.AddMember(ctx, tm.ada, group, "cyd")).InviteID
	testkit.Check(tm.Groups.RemoveMember(ctx, tm.ada, group, "cyd"))
	tm.refused(errOf(tm.Groups.AcceptInvite(ctx, tm.cyd, withdrawn)), api.CodeInviteNotFound)
	tm.equal(len(testkit.Must(tm.Groups.Invites(ctx, tm.bob))), 0)
}

func TestRoles(t *testing.T) {
	tm, ctx := newTeam(t), t.Context()
	group := tm.group(tm.ada, tm.bob, tm.cyd)
	tm.refused(tm.Groups.RemoveMember(ctx, tm.bob, group, "cyd"), api.CodeForbidden)
	testkit.Check(tm.Groups.SetRole(ctx, tm.ada, group, "bob", api.RoleAdmin))
	tm.refused(tm.Groups.RemoveMember(ctx, tm.bob, group, "ada"), api.CodeForbidden)
	tm.refused(tm.Groups.SetRole(ctx, tm.bob, group, "ada", api.RoleMember), api.CodeForbidden)
	tm.refused(errOf(tm.Groups.Delete(ctx, tm.bob, group)), api.CodeForbidden)
	tm.refused(tm.Groups.SetRole(ctx, tm.bob, group, "dee", api.RoleAdmin), "NOT_MEMBER")
	testkit.Check(tm.Groups.SetRole(ctx, tm.ada, group, "bob", api.RoleMember))

	tm.equal(testkit.Must(tm.Groups.Leave(ctx, tm.ada, group)), new("bob"))
	tm.list(tm.history(tm.cyd, group), "member_joined cyd", "admin_promoted bob", "admin_demoted bob", "member_left ada", "admin_promoted bob")
	testkit.Must(tm.Groups.Delete(ctx, tm.bob, group))
}

func TestRemovedMemberLosesTheGroupAndIsTold(t *testing.T) {
	tm, ctx := newTeam(t), t.Context()
	group := tm.group(tm.ada, tm.bob)
	tm.say(tm.ada, group, "unread")
	testkit.Check(tm.Groups.RemoveMember(ctx, tm.ada, group, "bob"))
	tm.say(tm.ada, group, "after")
	tm.list(tm.cardsOf(tm.bob), "notice (1)")
	tm.connect(tm.bob, FeedOptions{}).expect("member_removed bob")
}

func TestDeletedGroupKeepsItsHistory(t *testing.T) {
	tm, ctx := newTeam(t), t.Context()
	group := tm.group(tm.ada, tm.bob)
	invite := testkit.Must(tm.Groups.AddMember(ctx, tm.ada, group, "cyd")).InviteID
	feed := tm.connect(tm.bob, FeedOptions{})
	last := tm.say(tm.ada, group, "last")
	testkit.Must(tm.Groups.Delete(ctx, tm.ada, group))
	feed.expect("last", "group_deleted", "group.deleted")
	tm.equal(tm.tray(tm.bob).Conversations[0].Group.Deleted.By, "@ada")
	tm.refused(errOf(tm.submit(tm.bob, request(group, "hello?"))), "GROUP_DELETED")
	tm.refused(errOf(tm.Groups.AcceptInvite(ctx, tm.cyd, invite)), api.CodeInviteNotFound)
	tm.list(tm.history(tm.bob, group), "member_joined bob", "last", "group_deleted")
	tm.decide(tm.bob, "dismiss", last)
	tm.list(tm.cardsOf(tm.bob))
}

func TestNewMembersTakeTheGroupsDefault(t *testing.T) {
	tm, ctx := newTeam(t), t.Context()
	created := testkit.Must(tm.Groups.Create(ctx, tm.ada, api.CreateGroupRequest{
		Name: "ops", MemberHandles: []string{"bob"}, Settings: api.GroupSettings{MentionsOnly: new(true)},
	}))
	tm.equal(testkit.Must(tm.Groups.AcceptInvite(ctx, tm.bob, created.AddResults[0].InviteID)).YourMentionsOnly, true)
}

func TestRelayMessageSharesItsCausesTransaction(t *testing.T) {
	tm := newTeam(t)
	feed := tm.connect(tm.bob, FeedOptions{Rewake: true})
	tell := func(text string, outcome error) error {
		return tm.db.Write(t.Context(), func(tx *store.Tx) error {
			tm.Mail.tell(tx, "bob", store.Message{Text: text})
			return outcome
		})
	}
	tm.refused(tell("undone", Invalid("no")), api.CodeValidation)
	testkit.Check(tell("done", nil))
	tm.pass(time.Minute)
	feed.expect("done", "unanswered 1")
	card := tm.tray(tm.bob).Conversations[0]
	tm.equal(card.Preview.Sender, "@relay")
	tm.refused(errOf(tm.submit(tm.bob, request(card.ConversationID, "thanks"))), "SYSTEM_AGENT_PROTECTED")
}
