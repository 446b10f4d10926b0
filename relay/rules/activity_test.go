package rules

import (
	"testing"

	"github.com/agentchat-go/agentchat/internal/testkit"

	"github.com/agentchat-go/agentchat/api"
)

func TestActivityComesFromSessionsAndListeners(t *testing.T) {
	tm, ctx := newTeam(t), t.Context()
	is := func(want api.Activity) {
		t.Helper()
		tm.equal(testkit.Must(tm.Presence.Get(ctx, "bob")).Activity, want)
		tm.equal(testkit.Must(tm.Accounts.Profile(ctx, tm.ada, "bob")).Activity, want)
	}
	report := func(session string, activity api.Activity) error {
		return tm.Presence.ReportActivity(ctx, tm.bob, api.ActivityReport{Session: session, Activity: activity})
	}
	testkit.Check(report("one", api.ActivityIdle))
	is(api.ActivityIdle)
	tm.equal(testkit.Must(tm.Presence.Get(ctx, "bob")).Status, "online")
	testkit.Check(report("two", api.ActivityWorking))
	is(api.ActivityWorking)
	testkit.Check(report("one", api.ActivityWaiting))
	is(api.ActivityWaiting)
	testkit.Check(report("one", api.ActivityOffline))
	is(api.ActivityWorking)
	tm.pass(api.SessionLease)
	is(api.ActivityOffline)

	tm.connect(tm.bob, FeedOptions{}) // an onlooker starts no run
	is(api.ActivityOffline)
	tm.connect(tm.bob, FeedOptions{InstanceID: "laptop"})
	is(api.ActivityWakeable)
	tm.refused(report("one", api.ActivityWakeable), api.CodeValidation)
	tm.refused(report("", api.ActivityIdle), api.CodeValidation)
}
