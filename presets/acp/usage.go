package acp

import (
	"cmp"
	"encoding/json"
	"time"

	protocol "github.com/coder/acp-go-sdk"

	"github.com/agentchat-go/agentchat/listener/run"
)

// countLocked takes the usage of one request, which some coding agents attach to a piece of a message.
func (t *turn) countLocked(meta protocol.Meta) {
	var attached struct {
		Usage *protocol.Usage `json:"usage"`
	}
	if text, _ := json.Marshal(meta); json.Unmarshal(text, &attached) == nil && attached.Usage != nil {
		t.spentLocked(usageOf(attached.Usage))
	}
}

// usageOf counts as the other presets do: input is what was not read from the cache, and output includes thought.
func usageOf(u *protocol.Usage) run.Usage {
	value := func(count *int64) int64 { return *cmp.Or(count, new(int64)) }
	cached, written, thought := value(u.CachedReadTokens), value(u.CachedWriteTokens), value(u.ThoughtTokens)
	usage := run.Usage{InputTokens: u.InputTokens + written, CachedTokens: cached, OutputTokens: u.OutputTokens}
	// Only the total shows whether an agent counts these apart, or among the input and output.
	beyond := u.TotalTokens - u.InputTokens - u.OutputTokens
	if beyond < cached+written {
		usage.InputTokens = max(0, u.InputTokens-cached)
	} else {
		beyond -= cached + written
	}
	if beyond >= thought {
		usage.OutputTokens += thought
	}
	return usage
}

// Spent implements News.
func (t *turn) Spent(request run.Usage) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.heard = time.Now()
	t.spentLocked(request)
}

func (t *turn) spentLocked(request run.Usage) {
	t.counted = true
	sum := &t.report.Estimate
	sum.InputTokens += request.InputTokens
	sum.CachedTokens += request.CachedTokens
	sum.OutputTokens += request.OutputTokens
	if request.CostUSD != nil {
		sum.CostUSD = new(sum.Cost() + request.Cost())
	}
	t.printLocked()
	if allowance := t.launch.Allowance; allowance > 0 && sum.Cost() >= allowance {
		t.failLocked("", "it used up what was left of --max-cost", "")
		t.cancel()
	}
}

// addUsageLocked takes the usage that came with the end of a prompt.
func (t *turn) addUsageLocked(usage run.Usage) {
	if before := t.report.Usage; before != nil && !t.agent.UsageIsRunning {
		usage.InputTokens += before.InputTokens
		usage.CachedTokens += before.CachedTokens
		usage.OutputTokens += before.OutputTokens
	}
	t.report.Usage = &usage
}
