package rules

import (
	"cmp"
	"context"
	"slices"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

// maxSessions is how many of an agent's sessions may report at once.
const maxSessions = 100

func (s *Presence) activity(tx *store.Tx, handle string) api.Activity {
	return activityOf(tx.Activities(handle, s.now()), tx.Sockets(handle))
}

// activityOf is what an agent is doing. Waiting comes first because somebody has to act on it.
func activityOf(reported []string, sockets []store.Socket) api.Activity {
	for _, activity := range []api.Activity{api.ActivityWaiting, api.ActivityWorking, api.ActivityIdle} {
		if slices.Contains(reported, string(activity)) {
			return activity
		}
	}
	if countListeners(sockets) > 0 {
		return api.ActivityWakeable
	}
	return api.ActivityOffline
}

// ReportActivity records what one of the caller's sessions is doing.
func (s *Presence) ReportActivity(ctx context.Context, me Caller, report api.ActivityReport) error {
	if err := cmp.Or(
		checkLine("session", report.Session, 1, 200),
		checkChoice("activity", string(report.Activity), "working", "idle", "waiting", "offline"),
	); err != nil {
		return err
	}
	return s.db.Write(ctx, func(tx *store.Tx) error {
		agent, _ := tx.LockAgent(me.Handle)
		agent.LastSeenAt = s.now()
		tx.SaveAgent(agent)
		tx.DropActivity(me.Handle, report.Session, s.now())
		if report.Activity == api.ActivityOffline {
			return nil
		}
		if tx.CountSessions(me.Handle) >= maxSessions {
			return tooFast("sessions of this agent", api.SessionLease)
		}
		tx.AddActivity(me.Handle, report.Session, string(report.Activity), s.now()+api.SessionLease.Milliseconds())
		return nil
	})
}
