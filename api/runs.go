package api

import (
	"context"
	"fmt"
	"net/http"
	"strings"
)

const (
	// MaxRunReports is the most runs that one report may carry.
	MaxRunReports = 200
	// MaxRunDetail is the most characters in a Run's Detail.
	MaxRunDetail = 300
)

// RunState is how a run stands.
type RunState ID

// UnmarshalJSON implements json.Unmarshaler.
func (s *RunState) UnmarshalJSON(data []byte) error { return (*ID)(s).UnmarshalJSON(data) }

// Bad reports whether the run went wrong by itself.
func (s RunState) Bad() bool { return s == RunFailed || s == RunTimedOut || s == RunNotStarted }

// States of a Run.
const (
	RunRunning     RunState = "running"
	RunOK          RunState = "ok"
	RunFailed      RunState = "failed"
	RunTimedOut    RunState = "timed_out"
	RunNotStarted  RunState = "not_started"
	RunInterrupted RunState = "interrupted"
	RunCancelled   RunState = "cancelled" // by its owner
	// RunHeld is a wake that earned a run and had to wait, as at a cap. Its duration is that of the wait.
	RunHeld RunState = "held"
	// RunNotNeeded is a wake that found nothing owed, as when a run or a session had seen to it already.
	RunNotNeeded RunState = "nothing_owed"
	// RunLost is never reported. The relay says it of a run whose listener went away without saying how it ended.
	RunLost RunState = "lost"
)

// Run is what a listener tells our relay about one run. It has no field for the run's output or a peer's words.
type Run struct {
	ID             ID         `json:"id"`
	State          RunState   `json:"state"`
	Reason         WakeReason `json:"reason,omitempty"` // of the wake
	From           Handle     `json:"from,omitempty"`
	MessageID      ID         `json:"message_id,omitempty"`      // that woke it
	Committed      bool       `json:"committed,omitempty"`       // a commit was made in its folder
	Changed        bool       `json:"changed,omitempty"`         // a file there was changed, for a ticket
	ConversationID ID         `json:"conversation_id,omitempty"` // that it was for
	WholeTray      bool       `json:"whole_tray,omitempty"`      // it was for all that was owed
	Runtime        ID         `json:"runtime,omitempty"`
	Problem        WaitReason `json:"problem,omitempty"` // a cap, or a fault that pauses runs
	ExitCode       *int       `json:"exit_code,omitempty"`
	StartedAt      Time       `json:"started_at"`
	DurationMS     int64      `json:"duration_ms"`
	Killed         bool       `json:"killed,omitempty"` // its listener was, so the relay counts it as lost
	Detail         string     `json:"detail,omitempty"` // how it ended, in one line of the listener's own words
	InputTokens    int64      `json:"input_tokens,omitempty"`
	CachedTokens   int64      `json:"cached_tokens,omitempty"`
	OutputTokens   int64      `json:"output_tokens,omitempty"`
	CostUSD        *float64   `json:"cost_usd,omitempty"`
}

// RunReport is the body of POST /v1/agents/me/runs. A run that was reported before is replaced.
type RunReport struct {
	Runs []Run `json:"runs"`
}

// ReportRuns tells our relay about runs.
func (c *Client) ReportRuns(ctx context.Context, runs []Run) error {
	return WithoutWords(c.Do(ctx, http.MethodPost, "/v1/agents/me/runs", RunReport{runs}, nil))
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
	view := RunView{
		Run: r, Agent: agent, WokenBy: WokenBy(r.Reason, r.From), Outcome: strings.ReplaceAll(string(r.State), "_", " "),
	}
	switch {
	case r.State == RunOK:
		view.Tone = ToneGood
	case r.State == RunRunning:
		view.Tone = ToneBusy
	case r.State == RunHeld:
		view.Tone = ToneWarning
	case r.State.Bad(), r.State == RunLost:
		view.Tone = ToneBad
	}
	if cause := r.cause(); cause != "" {
		view.Outcome += ": " + cause
	}
	return view
}

func (r Run) cause() string {
	switch {
	case r.Problem != "" || r.State != RunFailed || r.ExitCode == nil || *r.ExitCode == 0:
		return r.Problem.Words()
	case r.Runtime == "forward":
		return fmt.Sprint("HTTP ", *r.ExitCode)
	}
	return fmt.Sprint("exit ", *r.ExitCode)
}
