// Package run is what a listener and its Runner say to each other, and what the runners that start a process share.
package run

import (
	"context"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/rundir"
	"github.com/agentchat-go/agentchat/listener/inbox"
)

// Runner does what a wake asks for: it runs a command, starts a coding agent, or tells another program.
type Runner interface {
	Traits() Traits
	// Preflight checks, before the socket opens, that a run could work.
	Preflight(ctx context.Context) (Advice, error)
	// Run returns when the work has ended and left nothing behind. It keeps to spec.Budget, and stops when ctx ends.
	Run(ctx context.Context, spec Spec, emit func(Event)) Result
}

// Traits is what the listener must know about a Runner.
type Traits struct {
	Runtime string // "command", "forward" or a preset's name
	Profile string // a preset's
	Workdir string
	// Texts names the relay's set of prompts for this runner. Empty means that it takes no prompt.
	Texts string
	// HandsOff means that a run only passes the wake on. It can do without its folder, and its success says
	// nothing about the agent, so an unchanged tray is no surprise and an invite was not ignored.
	HandsOff bool
	// ReportsCost means that results say what their runs cost, so that a cap on it can work.
	ReportsCost bool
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
	KindTask         Kind = "task"         // the owner's words, and no mail
)

// Spec is one run to do. Nothing in it was written by a peer.
type Spec struct {
	ID             string
	Dir            rundir.Dir // this run's own folder
	Agent          agent.Agent
	Kind           Kind
	ConversationID api.ID        // of a KindConversation run
	Ticket         api.TicketRef // whose thread that conversation is
	InvitesOnly    bool          // conversations have runs of their own, and this one is to see none
	Wake           inbox.Wake
	Owed           inbox.Owed
	Prompt         string // of a KindTask run, the task
	Budget         time.Duration
	// Allowance is what the run may cost, in US dollars. Zero means that there is no cap.
	Allowance float64
	// AnythingOwed reads the tray again.
	AnythingOwed func(ctx context.Context) (bool, error)
	// WorksIn, if set, is for a runner whose work goes on in another folder than Traits.Workdir. It calls
	// WorksIn once that folder is ready and before the work starts, so that progress is looked for there.
	WorksIn func(folder string)
}

// Result is what came of a run.
type Result struct {
	State    api.RunState `json:"state"`
	ExitCode *int         `json:"exit_code"` // for a POST, the HTTP status
	// Detail is one line in our own words. For a Problem it names the fix.
	Detail string `json:"detail,omitempty"`
	// Problem is a fault that the next run would meet too, whatever its conversation. It pauses runs.
	Problem api.WaitReason `json:"problem,omitempty"`
	// Stderr is the end of what a failed run wrote there, without the key or escapes.
	Stderr string `json:"stderr,omitempty"`
	Usage  *Usage `json:"usage,omitempty"`
	// Denied is what was kept from the run. A model chose it, so it stays out of the log.
	Denied []Denial `json:"denied,omitempty"`
	// RetryAfter is how long the Problem lasts, if that is known.
	RetryAfter time.Duration `json:"-"`
	// Duration is the command's own, without the clearing of its leftovers. If zero, the listener's measure is used.
	Duration time.Duration `json:"-"`
}

// NotStarted returns the result of a run that err kept from starting.
func NotStarted(err error) Result { return Result{State: api.RunNotStarted, Detail: err.Error()} }

// Stopped is the Detail of a run whose context ended.
const Stopped = "the listener was stopped"

// Killed is the Detail of a run that its listener did not live to account for.
const Killed = "the listener was killed"

// AddDetail adds to what Detail says.
func (r *Result) AddDetail(text string) { r.Detail = strings.TrimPrefix(r.Detail+"; "+text, "; ") }
