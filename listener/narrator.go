package listener

import (
	"slices"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/logging"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/listener/control"
	"github.com/agentchat-go/agentchat/listener/history"
	"github.com/agentchat-go/agentchat/listener/inbox"
)

// narrator tells the log and the relay what the loop does. Nothing depends on it.
type narrator struct {
	home    paths.Home
	logf    logging.Func
	reports *runReports

	// expectsChangeOf is what the last run was shown, if it ended well and its effect has not been seen.
	expectsChangeOf []inbox.Item
	lastWake        inbox.Wake
	// fruitless is the last read's wake, if that was about nothing owed. It is told unless a run starts all the same.
	fruitless     inbox.Wake
	wait, crowded logging.Once
	stoodBy       bool
}

func (n *narrator) read(wake inbox.Wake, owed inbox.Owed) {
	if n.stoodBy {
		n.stoodBy = false
		n.logf("taking over: this listener now serves the agent")
	}
	if len(n.expectsChangeOf) > 0 && containsAll(owed.Items(), n.expectsChangeOf) {
		n.logf("warning: the run ended well but left the tray as it was; " +
			"mail stays owed until the command records a verdict with `decide`")
	}
	n.expectsChangeOf = nil
	if wake.Reason != "" {
		n.lastWake = wake
	}
	if owed.Empty() || wake.Item != "" && !owed.Has(wake.Item) {
		n.fruitless = wake
	}
}

func containsAll(items, wanted []inbox.Item) bool {
	present := map[inbox.Item]bool{}
	for _, item := range items {
		present[item] = true
	}
	return !slices.ContainsFunc(wanted, func(item inbox.Item) bool { return !present[item] })
}

func (n *narrator) started(record history.Record, owed inbox.Owed) {
	n.fruitless = inbox.Wake{}
	n.reports.ran(record)
	n.logf("woken by %s: %s owed", record.Why(), owed)
	if record.ConversationID != "" {
		n.logf("run %s started for %s", record.ShortID(), record.ConversationID)
	} else {
		n.logf("run %s started", record.ShortID())
	}
}

func (n *narrator) ended(record history.Record) {
	n.reports.ran(record)
	n.logf("run %s ended: %s", record.ShortID(), record.Ending())
}

// waits tells of a wait that its owner would want to know of, once.
func (n *narrator) waits(wait control.Wait, owed inbox.Owed) {
	n.tellFruitless(owed)
	n.stoodBy = n.stoodBy || wait.Reason == api.WaitStandby
	switch reason := wait.Reason; {
	case reason == api.WaitTray, reason == api.WaitLease, reason == api.WaitSettle, reason == api.WaitSpacing:
		// These pass in a moment, and what came before may well come again.
		return
	case reason == api.WaitTrayError && wait.Until.IsZero():
		return
	case declines(reason), reason.Holds(), reason == api.WaitCancelled:
		if n.wait.IsNew(wait.Detail) {
			n.logf("%s", wait)
		}
	case reason == api.WaitRunning:
		n.wait.Reset()
	default:
		n.wait.Reset()
		n.tellCrowded(owed)
	}
	n.reports.waits(wait, n.lastWake)
}

func (n *narrator) tellFruitless(owed inbox.Owed) {
	wake := n.fruitless
	if wake.Reason == "" {
		return
	}
	n.fruitless = inbox.Wake{}
	n.reports.foundNothing(wake)
	if owed.Empty() {
		n.logf("woken by %s: nothing owed", wake)
	} else {
		n.logf("woken by %s: nothing owed for that", wake)
	}
}

// tellCrowded warns a listener at rest that the hosted service, which has no second page, may be hiding mail.
func (n *narrator) tellCrowded(owed inbox.Owed) {
	if !owed.Truncated {
		n.crowded.Reset()
	} else if n.crowded.IsNew("crowded") {
		n.logf("warning: the relay shows only the tray's first page, which may hide what is owed; clear it with `%s`",
			n.home.Command("inbox"))
	}
}
