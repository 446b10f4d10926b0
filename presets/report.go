package presets

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/rundir"
	"github.com/agentchat-go/agentchat/internal/termtext"
	"github.com/agentchat-go/agentchat/listener/run"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

const (
	// maxEvent bounds the memory that one line of output takes. Only tool results get longer.
	maxEvent = 4 << 20
	maxSaid  = 1000
)

// A report is what a run says about itself. It is the run's standard output, read as it comes.
type report struct {
	codingagent.Report

	toolsLoaded bool
	toolsFault  string
	// gateStarted, if set, is asked at the model's first reply, by when the hooks of a start have run.
	gateStarted func() bool
	ungated     bool

	agent    codingagent.Agent
	watcher  codingagent.Watcher
	stop     func()
	dir      rundir.Dir
	line     []byte
	overlong bool
}

func (r *report) checkGate() {
	if !r.Answered || r.gateStarted == nil {
		return
	}
	r.ungated = !r.gateStarted()
	r.gateStarted = nil
	if r.ungated {
		r.GaveUp = true
	}
}

func (r *report) Write(data []byte) (int, error) {
	for part := range bytes.Lines(data) {
		r.overlong = r.overlong || len(r.line)+len(part) > maxEvent
		if !r.overlong {
			r.line = append(r.line, part...)
		}
		if part[len(part)-1] == '\n' {
			if !r.overlong {
				r.read(r.line)
			}
			r.line, r.overlong = r.line[:0], false
		}
	}
	return len(data), nil
}

func (r *report) read(line []byte) {
	before := r.Estimate.Cost()
	// A wrapper may leave text of its own, such as a terminal's title, before the first event.
	line = line[max(0, bytes.Index(line, []byte(`{"`))):]
	r.agent.Read(line, &r.Report)
	r.watcher.Read(line)
	if r.Estimate.Cost() != before {
		_ = r.estimate().Keep(r.dir) // it matters only if the listener is killed too
	}
	r.checkGate()
	if r.GaveUp {
		r.stop()
	}
}

// estimate returns what the run is charged if it ends without a report.
func (r *report) estimate() run.Usage {
	usage := r.Estimate
	usage.CostUSD, usage.Estimated = new(usage.Cost()), r.Answered
	return usage
}

// judge corrects a result that was drawn from the exit alone.
func (r *report) judge(result *run.Result, spec run.Spec) {
	facts := r.agent.Facts()
	result.Usage = r.Usage
	if r.Usage == nil && facts.ReportsCost {
		result.Usage = new(r.estimate())
	}
	if !r.GaveUp && result.State != api.RunOK && result.State != api.RunFailed {
		result.Stderr = "" // we stopped it, and what it makes of that explains nothing
		return
	}
	if r.Said != "" {
		said := termtext.Line(run.Clean(r.Said, spec.Agent.Key))
		result.Stderr = strings.TrimSpace(result.Stderr + "\n" + ansi.Truncate(said, maxSaid, "…"))
	}

	var fault string
	switch {
	case r.ungated:
		fault = fmt.Sprintf("%s did not start the edit gate; allow it hooks, or use version %s, which is known to",
			facts.Title, facts.Oldest)
	case r.Problem != "":
		result.Problem, fault = r.Problem, explain(r.Problem, facts)
	case r.toolsFault != "":
		fault = "its tools did not load: " + r.toolsFault
	case !r.toolsLoaded && (r.Context != "" || result.State == api.RunOK):
		fault = "its tools did not load; check that " + facts.Title + " may start MCP servers"
	case r.Fault != "":
		fault = r.Fault
	case !r.Finished:
		fault = cmp.Or(result.Detail, facts.Title+" ended without a result")
	}
	if fault != "" {
		result.State, result.Detail = api.RunFailed, fault
	}
}

func explain(problem api.WaitReason, agent codingagent.Facts) string {
	switch problem {
	case api.WaitSignedOut:
		return fmt.Sprintf("%s is signed out, or its key was refused; run `%s`", agent.Title, agent.SignIn)
	case api.WaitUsageLimit:
		return agent.Title + " has reached its usage limit or is out of credit; " +
			"wait for the limit to reset, or top up with the provider"
	default:
		return agent.Title + "'s provider is down or cannot be reached; check the network if this lasts"
	}
}
