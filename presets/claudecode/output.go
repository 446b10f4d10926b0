package claudecode

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/listener/run"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

type outputLine struct {
	Type      string `json:"type"`
	Subtype   string `json:"subtype"`
	ContextID string `json:"session_id"`
	Servers   []struct {
		Name   string `json:"name"`
		Status string `json:"status"`
	} `json:"mcp_servers"`

	Message reply `json:"message"` // of an assistant event

	// Of a request that failed.
	Error        string `json:"error"`
	ErrorStatus  int    `json:"error_status"`
	Attempt      int    `json:"attempt"`
	RetryDelayMS int    `json:"retry_delay_ms"`

	// Of the result, whose subtype says "success" even after an error from the API.
	IsError      bool                  `json:"is_error"`
	Result       string                `json:"result"`
	Errors       []string              `json:"errors"`
	TotalCostUSD *float64              `json:"total_cost_usd"`
	TotalUsage   map[string]modelUsage `json:"modelUsage"`
	// OwnUsage leaves out the earlier runs of a resumed context, as the totals do not. Not every version gives it.
	OwnUsage map[string]modelUsage `json:"model_usage_since_last_result"`
}

type modelUsage struct {
	Input      int64   `json:"inputTokens"`
	CacheWrite int64   `json:"cacheCreationInputTokens"`
	CacheRead  int64   `json:"cacheReadInputTokens"`
	Output     int64   `json:"outputTokens"`
	CostUSD    float64 `json:"costUSD"`
}

// Left alone, Claude Code retries for minutes. It gets one retry to refresh a token, and about
// eight seconds to ride out anything else.
const (
	signInAttempts = 2
	outageAttempts = 5
	longestDelayMS = 60_000
)

// Read implements codingagent.Agent.
func (Agent) Read(line []byte, r *codingagent.Report) {
	var event outputLine
	// A field whose type has changed is skipped, and the rest is still read.
	_ = json.Unmarshal(line, &event)
	switch {
	case event.Type == "system" && event.Subtype == "init":
		r.Context = event.ContextID
		for _, server := range event.Servers {
			if server.Name == codingagent.ServerName && (server.Status == "connected" || server.Status == "pending") {
				return
			}
		}
		r.Fault = "its tools did not load"
		r.GaveUp = true
	case event.Type == "system" && event.Subtype == "api_retry":
		r.Problem = cmp.Or(event.problem(), api.WaitProviderDown)
		if event.Attempt >= outageAttempts || event.RetryDelayMS > longestDelayMS ||
			r.Problem == api.WaitSignedOut && event.Attempt >= signInAttempts {
			r.GaveUp = true
		}
	case event.Type == "assistant" && event.Error == "":
		r.Answered, r.Problem = true, ""
		event.Message.addTo(&r.Estimate, event.Message.ID != r.LastReply)
		r.LastReply = event.Message.ID
	case event.Type == "assistant" && event.Error != "unknown":
		r.Problem = event.problem()
	case event.Type == "result":
		r.Finished = true
		r.Usage = sum(event.OwnUsage)
		if r.Totalled = event.OwnUsage == nil; r.Totalled {
			r.Usage = sum(event.TotalUsage)
			r.Usage.CostUSD = event.TotalCostUSD
		}
		if r.GaveUp {
			return
		}
		if !event.IsError {
			r.Problem = ""
			return
		}
		r.Said = cmp.Or(event.Result, strings.Join(event.Errors, "; "))
		r.Fault = cmp.Or(map[string]string{
			"error_max_budget_usd": "it used up what was left of --max-cost",
			"error_max_turns":      "it reached --max-turns",
		}[event.Subtype], "Claude Code reported an error")
	}
}

func (e outputLine) problem() api.WaitReason {
	switch {
	case e.Error == "authentication_failed" || e.ErrorStatus == http.StatusUnauthorized:
		return api.WaitSignedOut
	case e.Error == "rate_limit" || e.Error == "billing_error":
		return api.WaitUsageLimit
	case e.Error == "overloaded" || e.Error == "server_error":
		return api.WaitProviderDown
	}
	return ""
}

func sum(models map[string]modelUsage) *run.Usage {
	usage := &run.Usage{CostUSD: new(0.0)}
	for _, model := range models {
		usage.InputTokens += model.Input + model.CacheWrite
		usage.CachedTokens += model.CacheRead
		usage.OutputTokens += model.Output
		*usage.CostUSD += model.CostUSD
	}
	return usage
}
