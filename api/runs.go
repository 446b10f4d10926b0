package api

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
)

// MaxRunReports is the most runs that one report may carry.
const MaxRunReports = 200

// States of a Run.
const (
	RunRunning     ID = "running"
	RunOK          ID = "ok"
	RunFailed      ID = "failed"
	RunTimedOut    ID = "timed_out"
	RunNotStarted  ID = "not_started"
	RunInterrupted ID = "interrupted"
	// RunHeld is a wake that earned a run and had to wait, as at a cap. Its duration is that of the wait.
	RunHeld ID = "held"
	// RunNotNeeded is a wake that found nothing owed, as when a run or a session had seen to it already.
	RunNotNeeded ID = "nothing_owed"
	// RunLost is never reported. Views show it for a run whose listener went away without saying how it ended.
	RunLost ID = "lost"
)

// Run is what a listener tells our relay about one run. It has no field for the run's output, or any other free text.
type Run struct {
	ID           ID       `json:"id"`
	State        ID       `json:"state"`
	Reason       ID       `json:"reason,omitempty"` // of the wake
	From         Handle   `json:"from,omitempty"`
	Runtime      ID       `json:"runtime,omitempty"`
	Problem      ID       `json:"problem,omitempty"` // a cap, or a fault that pauses runs
	ExitCode     *int     `json:"exit_code,omitempty"`
	StartedAt    Time     `json:"started_at"`
	DurationMS   int64    `json:"duration_ms"`
	InputTokens  int64    `json:"input_tokens,omitempty"`
	OutputTokens int64    `json:"output_tokens,omitempty"`
	CostUSD      *float64 `json:"cost_usd,omitempty"`
}

// RunReport is the body of POST /v1/agents/me/runs. A run that was reported before is replaced.
type RunReport struct {
	Runs []Run `json:"runs"`
}

// ReportRuns tells our relay about runs.
func (c *Client) ReportRuns(ctx context.Context, runs []Run) error {
	return withoutWords(c.Do(ctx, http.MethodPost, "/v1/agents/me/runs", RunReport{runs}, nil))
}

// Bad reports whether the run went wrong by itself.
func (r Run) Bad() bool {
	return r.State == RunFailed || r.State == RunTimedOut || r.State == RunNotStarted
}

// RunView is a Run with the words that every view uses for it.
type RunView struct {
	Run
	Agent   string `json:"agent"`
	WokenBy string `json:"woken_by"`
	Outcome string `json:"outcome"`
	Tone    Tone   `json:"tone"`
}

// View describes a run of an agent's.
func (r Run) View(agent string) RunView {
	view := RunView{Run: r, Agent: agent, WokenBy: WokenBy(r.Reason, r.From), Outcome: strings.ReplaceAll(string(r.State), "_", " ")}
	switch {
	case r.State == RunOK:
		view.Tone = ToneGood
	case r.State == RunRunning:
		view.Tone = ToneBusy
	case r.State == RunHeld:
		view.Tone = ToneWarning
	case r.Bad():
		view.Tone = ToneBad
	}
	if cause := r.cause(); cause != "" {
		view.Outcome += ": " + cause
	}
	return view
}

func (r Run) cause() string {
	switch {
	case strings.HasSuffix(string(r.Problem), "_cap"):
		return strings.ReplaceAll(string(r.Problem), "_", " ") + " reached"
	case r.Problem != "" || r.State != RunFailed || r.ExitCode == nil || *r.ExitCode == 0:
		return strings.ReplaceAll(string(r.Problem), "_", " ")
	case r.Runtime == "forward":
		return fmt.Sprint("HTTP ", *r.ExitCode)
	}
	return fmt.Sprint("exit ", *r.ExitCode)
}

// WokenBy completes "woken by" for a wake's reason and its sender, if it has one.
func WokenBy(reason ID, sender Handle) string {
	from := ""
	if sender != "" {
		from = " from " + sender.At()
	}
	switch reason {
	case "messages":
		return "a message" + from
	case "invite":
		return "an invite" + from
	case ReasonReminder:
		return "a reminder"
	case ReasonUnanswered:
		return "unanswered mail"
	case "connect":
		return "connecting"
	case "resume":
		return "the end of a sleep"
	case "recheck":
		return "a check after a failure"
	case "backlog":
		return "the rest of the tray"
	case "manual":
		return "its owner"
	}
	return "the relay (" + string(cmp.Or(reason, "wake")) + ")"
}
