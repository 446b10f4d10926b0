package acp

import (
	"cmp"
	"context"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	protocol "github.com/coder/acp-go-sdk"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/words"
	"github.com/agentchat-go/agentchat/listener/run"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

const (
	// SilenceVariable replaces silenceLimit.
	SilenceVariable = "AGENTCHAT_SILENCE_LIMIT"
	// silenceLimit outlasts a model's long thought, and leaves half of the default budget unspent.
	silenceLimit = 5 * time.Minute
	// outageAttempts ends a run whose coding agent would go on trying for minutes.
	outageAttempts = 3
	// maxMessage bounds what is kept of one message of the model's.
	maxMessage = 256 << 10
)

// A turn is what is known of a run, from the coding agent, the gateway and a Follower. It prints each change.
type turn struct {
	agent  Description
	launch *codingagent.Launch
	out    *printer

	remark, failure, retry *regexp.Regexp // nil if the description has none

	mu     sync.Mutex
	cancel func()
	live   bool // the prompt has been sent, so what comes is not the replay of an earlier run
	report codingagent.Report
	heard  time.Time
	calls  map[string]*call // those that have not ended
	served served

	message   strings.Builder
	suspect   string // a piece of a message that is the turn's failure, if nothing follows it
	cutShort  bool   // the model has done nothing since a refusal
	breached  bool   // see breachLocked
	counted   bool   // the report's Estimate has had every request
	totalCost *float64
}

func newTurn(d Description, l *codingagent.Launch, out *printer) *turn {
	compile := func(pattern string) *regexp.Regexp {
		if pattern == "" {
			return nil
		}
		return regexp.MustCompile(pattern)
	}
	return &turn{
		agent: d, launch: l, out: out, calls: map[string]*call{}, cancel: func() {},
		remark: compile(d.Remark), failure: compile(d.Failure), retry: compile(d.Retry),
	}
}

// watch returns a context that ends when the run is not worth going on with, as when the coding agent has gone silent.
func (t *turn) watch(ctx context.Context) (context.Context, func()) {
	var given config.Milliseconds
	_ = given.Set(t.launch.Getenv(SilenceVariable))
	limit := cmp.Or(given.Duration(), silenceLimit)

	ctx, cancel := context.WithCancel(ctx)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cancel, t.heard = cancel, time.Now()
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(t.patienceLeft(limit)):
			}
		}
	}()
	return ctx, cancel
}

// patienceLeft gives the run up if there is none. A coding agent that is starting or running a tool is not silent.
func (t *turn) patienceLeft(limit time.Duration) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.live || t.busyLocked() {
		return limit
	}
	if left := limit - time.Since(t.heard); left > 0 {
		return left
	}
	t.failLocked(api.WaitProviderDown, "", t.agent.Facts.Title+" said nothing for "+words.Duration(limit))
	t.cancel()
	return limit
}

func (t *turn) stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cancel()
}

// begin is called just before the prompt is sent.
func (t *turn) begin(session string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.live, t.heard, t.report.Context = true, time.Now(), session
	t.printLocked()
}

func (t *turn) printLocked() { t.out.print(line{Report: &t.report}) }

// update takes in what the coding agent tells over ACP.
func (t *turn) update(u protocol.SessionUpdate) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.live {
		return
	}
	t.heard = time.Now()
	switch {
	case u.AgentMessageChunk != nil:
		t.countLocked(u.AgentMessageChunk.Meta)
		t.saidLocked(textOf(u.AgentMessageChunk.Content))
	case u.AgentThoughtChunk != nil:
		t.thoughtLocked(textOf(u.AgentThoughtChunk.Content))
	case u.ToolCall != nil:
		t.callLocked(callOf(u.ToolCall))
	case u.ToolCallUpdate != nil:
		t.callLocked(changeOf(u.ToolCallUpdate))
	case u.UsageUpdate != nil && u.UsageUpdate.Cost != nil && u.UsageUpdate.Cost.Currency == "USD":
		t.totalCost = &u.UsageUpdate.Cost.Amount
	}
}

func textOf(block protocol.ContentBlock) string {
	if block.Text == nil {
		return ""
	}
	return block.Text.Text
}

func (t *turn) saidLocked(piece string) {
	switch {
	case piece == "", t.remark != nil && t.remark.MatchString(piece):
	case t.failure != nil && t.failure.MatchString(piece):
		t.addLocked(t.suspect)
		t.suspect = piece
	default:
		t.actedLocked()
		t.addLocked(piece)
	}
}

func (t *turn) addLocked(piece string) {
	if t.message.Len() < maxMessage {
		t.message.WriteString(piece)
	}
}

// actedLocked notes that the model is at work.
func (t *turn) actedLocked() {
	t.addLocked(t.suspect)
	t.suspect, t.cutShort = "", false
	if !t.report.Answered {
		t.report.Answered = true
		t.printLocked()
	}
}

// flushLocked tells of the message that the model has finished.
func (t *turn) flushLocked() {
	if text := strings.TrimSpace(t.message.String()); text != "" {
		t.out.event(run.Event{Kind: run.EventSaid, Text: text})
	}
	t.message.Reset()
}

func (t *turn) thoughtLocked(piece string) {
	if t.retry == nil {
		return
	}
	if found := t.retry.FindStringSubmatch(piece); found != nil {
		if attempt, _ := strconv.Atoi(found[1]); attempt >= outageAttempts {
			t.failLocked(cmp.Or(ProblemOf(0, piece), api.WaitProviderDown), "", piece)
			t.cancel()
		}
	}
}

// Failed implements News.
func (t *turn) Failed(problem api.WaitReason, said string, hopeless bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.failLocked(problem, "", said)
	if hopeless {
		t.cancel()
	}
}

// fail gives the run's fault in our words. err may be nil.
func (t *turn) fail(fault string, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	said := ""
	if err != nil {
		said = err.Error()
	}
	t.failLocked("", fault, said)
}

// refusedWith takes the error with which the coding agent has answered a request.
func (t *turn) refusedWith(err error) {
	problem, said := explain(err)
	t.Failed(problem, said, false)
}

// failLocked keeps the first fault, from which any later one follows.
func (t *turn) failLocked(problem api.WaitReason, fault, said string) {
	if t.report.Fault != "" {
		return
	}
	t.report.Problem, t.report.Said = problem, said
	t.report.Fault = cmp.Or(fault, t.agent.Facts.Title+" reported an error")
}

// conclude takes the end of a prompt, and reports whether the turn ended only because something was refused.
func (t *turn) conclude(response protocol.PromptResponse) (cutShort bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.flushLocked()
	if response.Usage != nil && !t.counted {
		t.addUsageLocked(usageOf(response.Usage))
	}
	switch response.StopReason {
	case protocol.StopReasonEndTurn:
		if t.suspect != "" {
			t.failLocked(ProblemOf(0, t.suspect), "", t.suspect)
		}
	case protocol.StopReasonCancelled:
		if !t.cutShort {
			t.failLocked("", t.agent.Facts.Title+" cancelled its turn", "")
		}
	case protocol.StopReasonRefusal:
		t.failLocked("", "the model refused to go on", "")
	default:
		t.failLocked("", "it reached a limit of "+t.agent.Facts.Title+"'s on tokens or requests", "")
	}
	cutShort, t.cutShort = t.cutShort && t.report.Fault == "", false
	return cutShort
}

// finish prints the last report.
func (t *turn) finish() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.flushLocked()
	t.live, t.report.Finished = false, true
	if t.counted {
		t.report.Usage = new(t.report.Estimate)
	} else if t.totalCost != nil && !t.agent.Facts.ReportsCost {
		t.report.Usage = cmp.Or(t.report.Usage, &run.Usage{})
		t.report.Usage.CostUSD, t.report.CostTotalled = t.totalCost, true
	}
	if t.agent.Facts.ReportsCost && !t.counted {
		t.report.Usage = &run.Usage{CostUSD: new(0.0)} // no request was answered
	}
	t.printLocked()
}
