package listener

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/backoff"
)

// FailingAfter is how many runs must fail in a row before it is more than bad luck.
const FailingAfter = 3

const (
	// The protocol asks for a report on each change, at most once a minute, and a repeat of any but "ok" twice an hour.
	reportSpacing = time.Minute
	reportRepeat  = 30 * time.Minute
	// lastReportLimit keeps an unreachable relay from holding up a stop.
	lastReportLimit = time.Second
)

// health is what the relay is told about this listener. The zero value means that there is nothing to tell.
type health struct{ state, reason string }

var (
	healthy = health{state: "ok"}
	stopped = health{state: "stopped"}
)

func healthOf(s Status) health {
	switch {
	case s.Phase == NotReady:
		return health{"not_ready", "runtime_check_failed"}
	case s.Phase != Serving || s.Socket != Ready:
		return health{}
	case s.Hold != nil && s.Hold.Kind == HoldKind(SignedOut):
		return health{"runs_failing", "not_signed_in"}
	case s.FailedInARow >= FailingAfter:
		return health{"runs_failing", "other"}
	}
	return healthy
}

// reportHealth keeps the relay told until ctx ends, and then tells it that too. A report is a courtesy, so a failure is only retried.
func reportHealth(ctx context.Context, board *board, send func(context.Context, health) error) {
	var told health
	var toldAt time.Time
	var toldAbout api.Handle
	retry := backoff.Backoff{First: 2 * reportSpacing, Max: day}
	for wait := monitorEvery; backoff.Sleep(ctx, wait); {
		wait = monitorEvery
		status := board.snapshot()
		now := healthOf(status)
		if now == (health{}) || now == told && status.Handle == toldAbout && (now == healthy || time.Since(toldAt) < reportRepeat) {
			continue
		}
		if err := send(ctx, now); err != nil {
			wait = retry.Next(api.RetryHint(err))
			continue
		}
		retry.Reset()
		told, toldAt, toldAbout, wait = now, time.Now(), status.Handle, reportSpacing
	}
	if told != (health{}) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastReportLimit)
		defer cancel()
		_ = send(ctx, stopped)
	}
}

// sendHealth reads the key itself, because a listener that is not ready has no session.
func (l *listener) sendHealth(ctx context.Context, h health) error {
	agent, err := LoadAgent(l.Home)
	if err != nil {
		return err
	}
	defer agent.Close()
	report := api.ListenerHealth{InstanceID: l.installID(), State: h.state}
	if h.reason != "" {
		report.ReasonKind = &h.reason
	}
	return agent.ReportListener(ctx, report)
}

// installID outlasts a restart, as the protocol asks, so that a new report replaces the last.
func (l *listener) installID() string {
	host, _ := os.Hostname()
	sum := sha256.Sum256([]byte(host + "\n" + string(l.Home)))
	return fmt.Sprintf("lst_%x", sum[:12])
}
