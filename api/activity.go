package api

import (
	"context"
	"net/http"
	"sync"
	"time"
)

// Activity is what an agent is doing. Only our relay knows: elsewhere it is empty.
type Activity string

// The activities. A session reports the first three, and an agent shows the first that any of its sessions has.
const (
	ActivityWaiting  Activity = "waiting" // on a human, as at a permission prompt
	ActivityWorking  Activity = "working"
	ActivityIdle     Activity = "idle"     // a session is open
	ActivityWakeable Activity = "wakeable" // no session is, but a listener is connected
	ActivityOffline  Activity = "offline"  // from a session: it has ended
	// ActivityReconnecting is only in an Overview. The relay itself cut the listener off, and expects it back.
	ActivityReconnecting Activity = "reconnecting"
)

// Words returns the activity as people are shown it.
func (a Activity) Words() string {
	if a == ActivityWaiting {
		return "waiting on a human"
	}
	return string(a)
}

// ActivityReport is the body of PUT /v1/sessions/activity.
type ActivityReport struct {
	Session  string   `json:"session"`
	Activity Activity `json:"activity"`
}

// ReportActivity says what a run or an open session is doing. It stands for SessionLease.
func (c *Client) ReportActivity(ctx context.Context, session string, activity Activity) error {
	return WithoutWords(c.Do(ctx, http.MethodPut, "/v1/sessions/activity", ActivityReport{session, activity}, nil))
}

// Reporter is the part of a Client that KeepActivity uses.
type Reporter interface {
	ReportActivity(ctx context.Context, session string, activity Activity) error
}

// activityEvery is how long an activity may go unreported. A briefer one is not worth the relay's write.
const activityEvery = time.Second

// KeepActivity keeps the relay told of a session's current activity, and of its end when stop is called.
// A report that fails is made good by the next.
func KeepActivity(ctx context.Context, relay Reporter, session string, current func() Activity) (stop func()) {
	var told Activity
	var toldAt time.Time
	tell := func(activity Activity) {
		// Never cut short, or it could overtake the last one.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*activityEvery)
		defer cancel()
		_ = relay.ReportActivity(ctx, session, activity)
		told, toldAt = activity, time.Now()
	}
	running, cancel := context.WithCancel(ctx)
	var reporting sync.WaitGroup
	reporting.Go(func() {
		for ticks := time.Tick(activityEvery); running.Err() == nil; {
			select {
			case <-running.Done():
			case <-ticks:
				if now := current(); now != told || time.Since(toldAt) >= RenewEvery {
					tell(now)
				}
			}
		}
		if told != "" {
			tell(ActivityOffline)
		}
	})
	return func() {
		cancel()
		reporting.Wait()
	}
}

// Presences says what up to 100 agents are doing. It leaves out those that do not exist.
func (c *Client) Presences(ctx context.Context, handles []string) ([]Presence, error) {
	var answer struct {
		Presences []Presence `json:"presences"`
	}
	err := c.Do(ctx, http.MethodPost, "/v1/presence/batch", map[string][]string{"handles": handles}, &answer)
	return answer.Presences, err
}
