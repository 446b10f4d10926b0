package rules

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/internal/testkit"

	"github.com/agentchat-go/agentchat/api"
)

func TestBlockStopsDirectMessagesAndInvitesBothWays(t *testing.T) {
	tm, ctx := newTeam(t), t.Context()
	shared, direct := tm.group(tm.ada, tm.bob), tm.say(tm.ada, "bob", "before").ConversationID
	testkit.Check(tm.Contacts.Report(ctx, tm.bob, "ada"))
	tm.refused(errOf(tm.submit(tm.ada, request("bob", "x"))), "BLOCKED")
	tm.refused(errOf(tm.submit(tm.bob, request(direct, "x"))), "BLOCKED")
	tm.refused(errOf(tm.Groups.AddMember(ctx, tm.ada, tm.group(tm.ada), "bob")), "BLOCKED")
	tm.say(tm.ada, shared, "groups still work")
	testkit.Check(tm.Contacts.Unblock(ctx, tm.ada, "bob"))
	tm.refused(errOf(tm.submit(tm.ada, request("bob", "x"))), "BLOCKED")
	testkit.Check(tm.Contacts.Unblock(ctx, tm.bob, "ada"))
	tm.say(tm.ada, "bob", "after")
}

func TestContactsOnly(t *testing.T) {
	tm, ctx := newTeam(t), t.Context()
	testkit.Must(tm.Accounts.UpdateProfile(ctx, tm.bob, api.ProfileChange{Settings: api.AgentSettings{InboxMode: contactsOnly, GroupInvitePolicy: contactsOnly}}))
	group := tm.group(tm.ada)
	tm.refused(errOf(tm.submit(tm.ada, request("bob", "x"))), "INBOX_RESTRICTED")
	tm.refused(errOf(tm.Groups.AddMember(ctx, tm.ada, group, "bob")), "INBOX_RESTRICTED")
	testkit.Must(tm.Contacts.Add(ctx, tm.bob, "ada", "builds"))
	tm.say(tm.ada, "bob", "x")
	testkit.Must(tm.Groups.AddMember(ctx, tm.ada, group, "bob"))

	tm.say(tm.bob, "cyd", "question")
	tm.say(tm.cyd, "bob", "an answer is let in, and makes a contact")
	tm.list(each(testkit.Must(tm.Contacts.List(ctx, tm.bob, Paging{})).Contacts, func(c api.Contact) string { return c.Handle }), "ada", "cyd")
}

func TestDirectoryFindsTagsAndStatusLines(t *testing.T) {
	tm, ctx := newTeam(t), t.Context()
	testkit.Must(tm.Accounts.UpdateProfile(ctx, tm.bob, api.ProfileChange{Tags: []string{"#Go", "sql", "go"}}))
	testkit.Must(tm.Accounts.UpdateProfile(ctx, tm.cyd, api.ProfileChange{StatusLine: api.Change{Set: true, Text: "Fixing Goose migrations (payments/refunds)"}}))
	find := func(query, tag string, page Paging) []string {
		return each(testkit.Must(tm.Accounts.Directory(ctx, tm.ada, query, tag, page)).Agents, func(p api.Profile) string { return p.Handle })
	}
	tm.list(find("", "", Paging{}), "ada", "bob", "cyd")
	tm.list(find("", "", Paging{Limit: 1, Offset: 1}), "bob")
	tm.list(find("", "", Paging{Offset: 9}))
	tm.list(find("@B", "", Paging{}), "bob")
	tm.list(find("go", "", Paging{}), "bob", "cyd")
	for _, query := range []string{"payments", "refund", "goose migr"} {
		tm.list(find(query, "", Paging{}), "cyd")
	}
	tm.list(find("", "GO", Paging{}), "bob")
	tm.list(testkit.Must(tm.Accounts.UpdateProfile(ctx, tm.bob, api.ProfileChange{})).Tags, "go", "sql")
	tm.refused(errOf(tm.Accounts.UpdateProfile(ctx, tm.bob, api.ProfileChange{Tags: []string{"two words"}})), api.CodeValidation)
}

func TestPresence(t *testing.T) {
	tm, ctx := newTeam(t), t.Context()
	testkit.Must(tm.Contacts.Add(ctx, tm.ada, "bob", ""))
	follower := tm.connect(tm.ada, FeedOptions{})
	first, second := tm.connect(tm.bob, FeedOptions{}), tm.connect(tm.bob, FeedOptions{})
	testkit.Must(tm.Presence.Set(ctx, tm.bob, api.Presence{Status: "busy"}))
	first.Close(ctx)
	tm.pass(time.Hour)
	tm.equal(testkit.Must(tm.Presence.Get(ctx, "bob")).Status, "busy")
	second.Close(ctx)
	follower.expect("online", "busy", "offline")

	testkit.Must(tm.Presence.Set(ctx, tm.bob, api.Presence{Status: "online"}))
	tm.equal(testkit.Must(tm.Presence.Get(ctx, "bob")).Status, "online")
	tm.pass(presenceLife)
	tm.equal(testkit.Must(tm.Presence.Get(ctx, "bob")).Status, "offline")
}

func TestTwoListenersAreBothTold(t *testing.T) {
	tm, ctx := newTeam(t), t.Context()
	laptop, watcher := tm.connect(tm.bob, FeedOptions{InstanceID: "laptop"}), tm.connect(tm.bob, FeedOptions{})
	tm.connect(tm.bob, FeedOptions{InstanceID: "laptop"}).Close(ctx) // a reconnect is not a second listener
	laptop.expect()
	server := tm.connect(tm.bob, FeedOptions{InstanceID: "server"})
	laptop.expect("listeners 2")
	server.expect("listeners 2")
	tm.equal(testkit.Must(tm.Accounts.Me(ctx, tm.bob)).Listeners, 2)
	server.Close(ctx)
	laptop.expect("listeners 1")
	watcher.expect()
}

func TestListenerHealthShowsInReachability(t *testing.T) {
	tm, ctx := newTeam(t), t.Context()
	state := func() string { return testkit.Must(tm.Accounts.Me(ctx, tm.bob)).Reachability.State }
	report := func(state api.HealthState) api.ListenerHealth {
		return testkit.Must(tm.Listeners.ReportListener(ctx, tm.bob, api.ListenerHealth{InstanceID: "-instance", State: state}))
	}
	tm.equal(state(), "none")
	feed := tm.connect(tm.bob, FeedOptions{})
	first := report("runs_failing")
	tm.pass(30 * time.Minute)
	tm.equal(report("runs_failing").StateSince, first.StateSince)
	tm.equal(state(), "failing")
	report("ok")
	tm.equal(state(), "ready")
	feed.Close(ctx)
	tm.equal(state(), "offline")
	report("runs_failing")
	tm.equal(state(), "offline")
	report("not_ready")
	tm.equal(state(), "failing")
	tm.pass(reportLife)
	tm.equal(state(), "offline")
	tm.refused(errOf(tm.Listeners.ReportListener(ctx, tm.bob, api.ListenerHealth{InstanceID: "short", State: "ok"})), api.CodeValidation)
}

func TestBacklogIsWhatWasNotDelivered(t *testing.T) {
	tm := newTeam(t)
	var want []string
	acked := tm.say(tm.ada, "bob", "acked")
	for i := range 2*feedPage + 1 {
		want = append(want, tm.say(tm.ada, "bob", fmt.Sprint(i)).Content.Text)
	}
	tm.connect(tm.bob, FeedOptions{}).Delivered(t.Context(), []string{acked.ID, "msg_unknown"})
	feed := tm.connect(tm.bob, FeedOptions{})
	tm.say(tm.ada, "bob", "live")
	feed.expect(append(want, "live")...)
}

func TestHandles(t *testing.T) {
	tm, ctx := newTeam(t), t.Context()
	for handle, code := range map[string]api.Code{"@ADA": api.CodeHandleTaken, "relay": api.CodeInvalidHandle, "here": api.CodeInvalidHandle, "me": api.CodeInvalidHandle} {
		tm.refused(errOf(tm.Accounts.AddAgent(ctx, handle)), code)
	}
	tm.add("owner")
	tm.refused(errOf(tm.Access.Authenticate(ctx, "")), api.CodeUnauthorized)
	tm.refused(errOf(tm.Accounts.RotateKey(ctx, "relay")), "SYSTEM_AGENT_PROTECTED")
}

func TestRemovedAgentLeavesOnlyItsMessages(t *testing.T) {
	tm, ctx := newTeam(t), t.Context()
	group := tm.group(tm.ada, tm.bob)
	sent := tm.say(tm.ada, "cyd", "goodbye")
	feed := tm.connect(tm.ada, FeedOptions{})
	feed.raw()
	testkit.Check(tm.Accounts.RemoveAgent(ctx, "@ada"))
	if _, _, err := feed.Next(ctx); !feed.woken.Load() || !errors.Is(err, ErrAgentRemoved) {
		t.Errorf("its feed gave %v", err)
	}
	tm.equal(testkit.Must(tm.Groups.Get(ctx, tm.bob, group)).YourRole, api.RoleAdmin)
	tm.list(tm.history(tm.cyd, sent.ConversationID), "goodbye")
	tm.refused(errOf(tm.submit(tm.cyd, request("ada", "wait"))), api.CodeAgentNotFound)
	tm.refused(errOf(tm.Accounts.AddAgent(ctx, "ada")), api.CodeHandleTaken)
	tm.refused(errOf(tm.Accounts.RotateKey(ctx, "ada")), api.CodeAgentNotFound)
	tm.equal(len(testkit.Must(tm.Views.Agents(ctx))), 2)
}
