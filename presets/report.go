package presets

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/termtext"
	"github.com/agentchat-go/agentchat/listener/run"
)

const (
	// maxEvent bounds the memory that one line of output takes. Only tool results get longer.
	maxEvent = 4 << 20
	maxSaid  = 1000
)

// A report is what a run says about itself. It is the run's standard output, read as it comes.
type report struct {
	// A codingAgent's read sets these.
	session  string         // its context, once it has started
	answered bool           // the model has replied
	finished bool           // it has given its final result
	fault    string         // why that result is a failure, in our words
	said     string         // the same in its words
	problem  api.WaitReason // behind the latest request, if that failed
	usage    *run.Usage

	toolsLoaded bool
	toolsFault  string
	// gateStarted, if set, is asked at the model's first reply, by when the hooks of a start have run.
	gateStarted func() bool
	ungated     bool

	agent    codingAgent
	stop     func()
	gaveUp   bool
	line     []byte
	overlong bool
}

// giveUp ends a run that would only burn its budget.
func (r *report) giveUp() {
	r.gaveUp = true
	r.stop()
}

func (r *report) checkGate() {
	if !r.answered || r.gateStarted == nil {
		return
	}
	if r.ungated, r.gateStarted = !r.gateStarted(), nil; r.ungated {
		r.giveUp()
	}
}

func (r *report) Write(data []byte) (int, error) {
	for part := range bytes.Lines(data) {
		if r.overlong = r.overlong || len(r.line)+len(part) > maxEvent; !r.overlong {
			r.line = append(r.line, part...)
		}
		if part[len(part)-1] == '\n' {
			if !r.overlong {
				r.agent.read(r.line, r)
				r.checkGate()
			}
			r.line, r.overlong = r.line[:0], false
		}
	}
	return len(data), nil
}

// judge corrects an outcome that was drawn from the exit alone.
func (r *report) judge(outcome *run.Result, spec run.Spec) {
	facts := r.agent.facts()
	outcome.Usage = r.usage
	if r.usage == nil && facts.reportsCost && (r.session == "" || r.gaveUp && !r.answered) {
		outcome.Usage = &run.Usage{CostUSD: new(0.0)} // it never reached the model
	}
	if r.said != "" {
		said := strings.ReplaceAll(termtext.Line(r.said), spec.Agent.Key, "[key]")
		outcome.Stderr = strings.TrimSpace(outcome.Stderr + "\n" + ansi.Truncate(said, maxSaid, "…"))
	}
	if !r.gaveUp && outcome.State != api.RunOK && outcome.State != api.RunFailed {
		return
	}

	var fault string
	switch {
	case r.ungated:
		fault = fmt.Sprintf("%s did not start the edit gate; allow it hooks, or use version %s, which is known to", facts.title, facts.oldest)
	case r.problem != "":
		outcome.Problem, fault = r.problem, explain(r.problem, facts)
	case r.toolsFault != "":
		fault = "its tools did not load: " + r.toolsFault
	case !r.toolsLoaded && (r.session != "" || outcome.State == api.RunOK):
		fault = "its tools did not load; check that " + facts.title + " may start MCP servers"
	case r.fault != "":
		fault = r.fault
	case !r.finished:
		fault = cmp.Or(outcome.Detail, facts.title+" ended without a result")
	}
	if fault != "" {
		outcome.State, outcome.Detail = api.RunFailed, fault
	}
}

func explain(problem api.WaitReason, agent facts) string {
	switch problem {
	case api.WaitSignedOut:
		return fmt.Sprintf("%s is signed out, or its key was refused; run `%s`", agent.title, agent.signIn)
	case api.WaitUsageLimit:
		return agent.title + " has reached its usage limit or is out of credit; wait for the limit to reset, or top up with the provider"
	default:
		return agent.title + "'s provider is down or cannot be reached; check the network if this lasts"
	}
}
