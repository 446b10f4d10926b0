package doctor

import (
	"fmt"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/termtext"
	"github.com/agentchat-go/agentchat/internal/words"
	"github.com/agentchat-go/agentchat/listener/control"
	"github.com/agentchat-go/agentchat/listener/history"
)

// Summary is the report for a person to read.
func (r *Report) Summary() string {
	var text strings.Builder
	row := func(name, value string) {
		if value != "" {
			fmt.Fprintf(&text, "%-9s %s\n", name, termtext.Line(value))
		}
	}
	rows := func(name string, lines []string) {
		for _, line := range lines {
			fmt.Fprintf(&text, "%-9s %s\n", name, line)
			name = ""
		}
	}
	row("agent", r.identityLine())
	row("home", string(r.Home))
	row("listener", r.listenerCheck().Detail)
	if r.answering() {
		row("runs", r.runnerLine())
		row("socket", r.socketLine())
	}
	row("served by", r.servedLine())
	if !r.isPerson() {
		row("owed", r.owedLine())
	}
	if r.Listener != nil {
		for _, running := range r.Listener.InFlight {
			row("running", runningLine(running))
		}
	}
	row("waiting", r.waitLine())
	if r.LastRun != nil {
		row("last run", fmt.Sprintf("%s, %s, woken by %s", r.LastRun.Ending(), ago(r.LastRun.StartedAt), r.LastRun.Why()))
	}
	row("caps", r.capsLine())
	if r.Error != nil {
		row("problem", r.Error.Detail)
	}
	checks := []Check{r.homeCheck(), r.settingsCheck(), r.accountCheck(), r.runsCheck(), r.waitCheck(), r.filesCheck()}
	for _, check := range checks {
		if check.Verdict == Warn || check.Verdict == Fail {
			row("problem", check.Detail)
		}
	}
	rows("agents", r.agentLines())
	rows("needs you", r.needLines())
	return text.String()
}

func runningLine(running history.Record) string {
	line := fmt.Sprintf("%s, started %s, woken by %s", running.ShortID(), ago(running.StartedAt), running.Why())
	if running.ConversationID != "" {
		line += ", for " + string(running.ConversationID)
	}
	return line
}

// waitLine says why nothing runs although mail is owed, unless another line does.
func (r *Report) waitLine() string {
	if r.Pause != nil {
		return r.pauseCheck().Detail
	}
	if r.Listener == nil {
		return ""
	}
	switch wait := r.Listener.Wait; {
	case wait.Reason == api.WaitSession:
		return fmt.Sprintf("%s; see `%s`", wait, r.Home.Command("hooks", "status"))
	case r.mailIsOwed() && wait.Reason == "" && r.Listener.Phase == control.Starting:
		return "the listener is starting, and reads the tray once its checks have passed"
	case wait.Reason == api.WaitStopping:
		return wait.String()
	case r.mailIsOwed() && len(r.Listener.InFlight) == 0 && wait.Reason != api.WaitStandby && !wait.Reason.Holds():
		return wait.String()
	}
	return ""
}

// servedLine says who answers the mail, if that could be in doubt.
func (r *Report) servedLine() string {
	switch {
	case r.ServedBy == nil:
		return ""
	case r.Listener != nil && r.Listener.Instance == r.ServedBy.Holder:
		if r.Listeners > 1 {
			return fmt.Sprintf("this listener, with %s standing by", words.Count(r.Listeners-1, "other"))
		}
		return ""
	case r.ServedBy.Kind == api.HolderListener && r.Listeners == 0:
		return "" // it has gone without a word, and nobody has asked since
	}
	return r.ServedBy.Who()
}

func ago(t time.Time) string {
	return words.Duration(max(time.Since(t).Round(time.Second), time.Second)) + " ago"
}

func (r *Report) identityLine() string {
	switch {
	case r.Handle != "":
		return fmt.Sprintf("%s on %s, key in the %s", r.Handle.At(), r.APIBase, r.KeySource)
	case r.Configured:
		return "unknown"
	case r.Pending:
		return fmt.Sprintf("waiting for a code; run `%s`", r.Home.Command(r.PendingKind, "--code", "CODE"))
	}
	return fmt.Sprintf("not signed in; run `%s` or `%s`, or give listen --local", r.Home.Command("login"), r.Home.Command("register"))
}

func (r *Report) runnerLine() string {
	line := r.Listener.Runtime
	if r.Listener.Profile != "" {
		line += ", profile " + r.Listener.Profile
	}
	if r.Listener.Workdir != "" {
		line += ", in " + r.Listener.Workdir
	}
	return line
}

func (r *Report) socketLine() string {
	if r.Listener.LastContact.IsZero() {
		return string(r.Listener.Socket) + ", no contact yet"
	}
	return fmt.Sprintf("%s, last contact %s", r.Listener.Socket, ago(r.Listener.LastContact))
}

func (r *Report) owedLine() string {
	if r.Tray == nil {
		return ""
	}
	line := r.Tray.summary
	if r.Tray.Truncated {
		line += " on the first page"
	}
	if other := r.Tray.Waiting - r.Tray.Owed; other > 0 {
		line += fmt.Sprintf("; %d muted, unlisted or with only notices", other)
	}
	if r.Tray.Deferred > 0 {
		line += fmt.Sprintf("; %d deferred", r.Tray.Deferred)
	}
	return line
}

func (r *Report) capsLine() string {
	var parts []string
	for _, c := range r.Caps {
		parts = append(parts, fmt.Sprintf("%d of %d runs in the last %s", c.Used, c.Limit, c.Window))
	}
	if r.MaxCostUSD > 0 {
		cost := fmt.Sprintf("$%.2f of $%.2f spent in the last 24h", r.CostUSD, r.MaxCostUSD)
		if r.EstimatedUSD > 0 {
			cost += fmt.Sprintf(" ($%.2f of it estimated)", r.EstimatedUSD)
		}
		parts = append(parts, cost)
	}
	if r.ReservedUSD > 0 {
		parts = append(parts, fmt.Sprintf("$%.2f reserved for runs in flight", r.ReservedUSD))
	}
	if len(parts) == 0 && r.answering() {
		return "off"
	}
	return strings.Join(parts, ", ")
}
