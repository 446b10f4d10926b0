package listener

import (
	"context"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/proc"
)

// Runner does what a wake asks for: it runs a command, starts a coding agent, or tells another program.
type Runner interface {
	Traits() Traits
	// Preflight checks, before the socket opens, that a run could work.
	Preflight(ctx context.Context) (Advice, error)
	// Run returns when the work has ended and left nothing behind. It keeps to run.Budget, and stops when ctx ends.
	Run(ctx context.Context, run Run) Outcome
}

// Traits is what the listener must know about a Runner.
type Traits struct {
	Runtime string // "command", "forward" or a preset's name
	Profile string // a preset's
	Workdir string
	// Texts names the relay's set of prompts for this runner. Empty means that it takes no prompt.
	Texts string
	// HandsOff means that a run only passes the wake on. Its success then says nothing about
	// the agent, so an unchanged tray is no surprise and an invite was not ignored.
	HandsOff bool
	// Spacing is the least time between the end of one run and the start of the next.
	Spacing time.Duration
}

// Advice is what a preflight that passed has to say, a line each.
type Advice struct {
	Notes    []string `json:"notes,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// Kind says what a run is for. It is a run's AGENTCHAT_WAKE_KIND.
type Kind string

// The kinds of run.
const (
	KindWake         Kind = "wake"         // the whole tray
	KindInvite       Kind = "invite"       // only invites wait
	KindConversation Kind = "conversation" // one conversation
)

// Run is one piece of work. Nothing in it was written by a peer.
type Run struct {
	ID             string
	Agent          Agent
	Kind           Kind
	ConversationID api.ID // of a KindConversation run
	InvitesOnly    bool   // conversations have runs of their own, and this one is to see none
	Wake           Wake
	Owed           Owed
	Prompt         string
	Budget         time.Duration
	// Allowance is what is left of the day's cost cap, in US dollars. Zero means that there is no cap.
	Allowance float64
	// StillOwed reads the tray again.
	StillOwed func(ctx context.Context) (Owed, error)
	// Logf adds a line, in our own words, to the listener's log.
	Logf Logf

	spare *proc.Spare
}

// State is how a run ended.
type State string

// The ways a run ends.
const (
	OK          State = "ok"
	Failed      State = "failed"
	TimedOut    State = "timed_out"
	NotStarted  State = "not_started"
	Interrupted State = "interrupted" // the listener was stopped
)

// Problem is a fault that the next run would meet too, whatever its conversation. It pauses runs.
type Problem string

// The problems that a runner can recognise.
const (
	SignedOut    Problem = "signed_out"
	UsageLimit   Problem = "usage_limit"
	ProviderDown Problem = "provider_down"
)

// Outcome is what came of a run.
type Outcome struct {
	State    State `json:"state"`
	ExitCode *int  `json:"exit_code"` // for a POST, the HTTP status
	// Detail is one line in our own words. For a Problem it names the fix.
	Detail  string  `json:"detail,omitempty"`
	Problem Problem `json:"problem,omitempty"`
	// Stderr is the end of what a failed run wrote there, without the key or escapes.
	Stderr string `json:"stderr,omitempty"`
	Usage  *Usage `json:"usage,omitempty"`
	// RetryAfter is how long the receiver of a POST asked to be left alone.
	RetryAfter time.Duration `json:"-"`
	// Duration is the command's own, without the clearing of its leftovers. If zero, the listener's measure is used.
	Duration time.Duration `json:"-"`
}

// Usage is what one run of a coding agent consumed.
type Usage struct {
	InputTokens  int64 `json:"input_tokens"`
	CachedTokens int64 `json:"cached_tokens"`
	OutputTokens int64 `json:"output_tokens"`
	// CostUSD is nil if unknown. Under a cost cap, such a run is charged its whole allowance.
	CostUSD *float64 `json:"cost_usd,omitempty"`
}

// AddDetail adds to what Detail says.
func (o *Outcome) AddDetail(text string) { o.Detail = strings.TrimPrefix(o.Detail+"; "+text, "; ") }

// Bad reports whether the run went wrong by itself.
func (o Outcome) Bad() bool { return o.State != OK && o.State != Interrupted }
