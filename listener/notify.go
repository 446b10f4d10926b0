package listener

import (
	"context"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/backoff"
	"github.com/agentchat-go/agentchat/internal/logging"
	"github.com/agentchat-go/agentchat/internal/notify"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/listener/control"
	"github.com/agentchat-go/agentchat/listener/history"
)

const (
	// offlinePatience outlasts a relay's restart, and a laptop's search for its network.
	offlinePatience = 5 * time.Minute
	// keyPatience outlasts the replacement of a key.
	keyPatience = 10 * time.Second
	linkLimit   = 3 * time.Second
)

// notifyOwner pushes this listener's troubles until ctx ends, if it has been given an address.
func (l *listener) notifyOwner(ctx context.Context) {
	// `doctor` finds it there, also for a listener that is no service.
	l.warnIf("keep the address to notify", notify.Save(string(l.Home), notify.Setting{Address: l.Settings.Notify}))
	if notify.IsOff(l.Settings.Notify) {
		return
	}
	target, _ := notify.Parse(l.Settings.Notify) // the settings are valid
	notifier := notify.Notifier{
		Store: openNotified(l.Home), Now: wallNow,
		Causes: func(context.Context) ([]notify.Cause, error) {
			return troublesOf(l.Status(), l.Home, l.relayNotifies()), nil
		},
		Send: func(ctx context.Context, notice notify.Notice) error {
			notice.Link = l.dashboardLink(ctx)
			return target.Send(ctx, l.Settings.Environ(), notice)
		},
	}
	var failed logging.Once
	for backoff.Sleep(ctx, notify.Every) {
		if err := notifier.Round(ctx); err != nil && failed.IsNew(err.Error()) {
			l.Logf("warning: cannot notify, and will try again: %v", err)
		}
	}
}

// relayNotifies reports whether this machine's relay pushes its list to the same address.
func (l *listener) relayNotifies() bool {
	if !l.Settings.Local {
		return false
	}
	setting, _ := notify.Load(l.Settings.RelayData)
	return setting.Address == l.Settings.Notify
}

// dashboardLink returns "" unless the relay answers and is ours, since no other has a page for its agents' runs.
func (l *listener) dashboardLink(ctx context.Context) string {
	current, err := l.loadAgent()
	if err != nil {
		return ""
	}
	defer current.Close()
	ctx, cancel := context.WithTimeout(ctx, linkLimit)
	defer cancel()
	if tray, err := l.outside.relayOf(current).TrayCounts(ctx); err != nil || !tray.Projects {
		return ""
	}
	return current.Base() + "/dashboard"
}

// troublesOf returns what in a status needs the owner. It takes no text from the status, which may quote a run or a relay.
func troublesOf(s control.Status, home paths.Home, relayNotifies bool) []notify.Cause {
	who := "the agent in " + string(home)
	if s.Handle != "" {
		who = s.Handle.At()
	}
	trouble := func(id string, patience time.Duration, what, command string) []notify.Cause {
		text := who + what + "; see `" + home.Command(command) + "`"
		return []notify.Cause{{ID: id, Notice: notify.Notice{Text: text}, Patience: patience}}
	}
	wait := s.Wait.Reason
	switch {
	case s.Phase == control.NotReady:
		return trouble("not_ready", 0, " cannot start runs", "doctor")
	case s.Phase == control.KeyRefused || s.Phase == control.NoIdentity:
		return trouble("no_key", keyPatience, " has no key that its relay accepts", "doctor")
	case s.Phase != control.Serving:
		return nil
	case s.Socket != control.Ready:
		return trouble("offline", offlinePatience, " cannot reach its relay", "doctor")
	case relayNotifies, wait == api.WaitPaused: // the rest is on the relay's list
		return nil
	case wait == api.WaitSignedOut:
		return trouble(string(wait), 0, "'s coding agent is signed out", "doctor")
	case wait.Holds():
		return trouble(string(wait), 0, "'s runs are held: "+wait.Words(), "status")
	case s.FailedInARow >= history.FailingAfter:
		return trouble("failing", 0, "'s runs keep failing", "runs")
	}
	return nil
}

// notified is the notify.Store of a home's one listener.
// It works from memory, since a full disk is among the troubles to tell.
type notified struct{ path, record string }

func openNotified(home paths.Home) *notified {
	path := home.File("notified.json")
	record, _ := safefile.Read(path) // without it, what still stands is told again
	return &notified{path, string(record)}
}

func (n *notified) Notified(context.Context) (string, error) { return n.record, nil }

func (n *notified) SwapNotified(_ context.Context, _, next string) (bool, error) {
	n.record = next
	_ = safefile.Write(n.path, []byte(next))
	return true, nil
}
