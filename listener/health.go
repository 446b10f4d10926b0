package listener

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/backoff"
	"github.com/agentchat-go/agentchat/listener/control"
	"github.com/agentchat-go/agentchat/listener/history"
)

const (
	// The protocol asks for a report on each change, at most once a minute, and a repeat of any but "ok" twice an hour.
	reportSpacing = time.Minute
	reportRepeat  = 30 * time.Minute
	// lastReportLimit keeps an unreachable relay from holding up a stop.
	lastReportLimit = time.Second
)

// health is what the relay is told about this listener. The zero value means that there is nothing to tell.
type health struct {
	handle api.Handle
	state  api.HealthState
	reason string
}

func healthOf(s control.Status) health {
	switch {
	case s.Phase == control.NotReady:
		return health{s.Handle, api.HealthNotReady, "runtime_check_failed"}
	case s.Phase != control.Serving || s.Socket != control.Ready:
		return health{}
	case s.Wait.Reason == api.WaitSignedOut:
		return health{s.Handle, api.HealthRunsFailing, "not_signed_in"}
	case s.FailedInARow >= history.FailingAfter, s.Wait.Reason == api.WaitDiskError:
		return health{s.Handle, api.HealthRunsFailing, "other"}
	}
	return health{handle: s.Handle, state: api.HealthOK}
}

// reportHealth keeps the relay told until ctx ends, and then tells it that too.
// A report is a courtesy, so a failure is only retried.
func (l *listener) reportHealth(ctx context.Context) {
	var told health
	var toldAt time.Time
	retry := backoff.Backoff{First: 2 * reportSpacing, Max: 24 * time.Hour}
	for pause := time.Second; backoff.Sleep(ctx, pause); {
		current := healthOf(l.Status())
		repeatDue := current.state != api.HealthOK && time.Since(toldAt) >= reportRepeat
		if current == (health{}) || current == told && !repeatDue {
			select {
			case <-ctx.Done():
			case <-l.status.changed:
			case <-time.After(reportSpacing):
			}
			pause = time.Second
		} else if err := l.sendHealth(ctx, current); err != nil {
			pause = retry.Next(api.RetryHint(err))
		} else {
			retry.Reset()
			told, toldAt, pause = current, time.Now(), reportSpacing
		}
	}
	if told != (health{}) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastReportLimit)
		defer cancel()
		_ = l.sendHealth(ctx, health{state: api.HealthStopped})
	}
}

// sendHealth reads the key itself, because a listener that is not ready has no loop.
func (l *listener) sendHealth(ctx context.Context, h health) error {
	current, err := l.loadAgent()
	if err != nil {
		return err
	}
	defer current.Close()
	report := api.ListenerHealth{InstanceID: l.installID(), State: h.state}
	if h.reason != "" {
		report.ReasonKind = &h.reason
	}
	return l.outside.relayOf(current).ReportListener(ctx, report)
}

// installID outlasts a restart, as the protocol asks, so that a new report replaces the last.
func (l *listener) installID() string {
	host, _ := os.Hostname()
	sum := sha256.Sum256([]byte(host + "\n" + string(l.Home)))
	return fmt.Sprintf("lst_%x", sum[:12])
}
