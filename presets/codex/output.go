package codex

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/listener/run"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// Read implements codingagent.Agent.
// It never gives up on a run. With unbounded retries off, Codex does so itself within half a
// minute, and some of its reconnections are only a fall back from WebSockets to HTTPS.
func (Agent) Read(line []byte, r *codingagent.Report) {
	var event struct {
		Type     string `json:"type"`
		ThreadID string `json:"thread_id"`
		Item     struct {
			Type string `json:"type"`
		} `json:"item"`
		Error struct {
			Message string `json:"message"`
		} `json:"error"`
		Usage struct {
			Input  int64 `json:"input_tokens"` // cached ones too
			Cached int64 `json:"cached_input_tokens"`
			Output int64 `json:"output_tokens"`
		} `json:"usage"`
	}
	// A field whose type has changed is skipped, and the rest is still read.
	_ = json.Unmarshal(line, &event)
	switch event.Type {
	case "thread.started":
		r.Context = event.ThreadID
	case "item.started", "item.completed":
		r.Answered = r.Answered || event.Item.Type != "error"
	case "turn.completed":
		r.Answered, r.Finished = true, true
		r.Totalled = true
		r.Usage = &run.Usage{
			InputTokens:  event.Usage.Input - event.Usage.Cached,
			CachedTokens: event.Usage.Cached,
			OutputTokens: event.Usage.Output,
		}
	case "turn.failed":
		r.Finished = true
		r.Fault = "Codex reported an error"
		r.Said = event.Error.Message
		r.Problem = problem(r.Said)
	}
}

// problem goes by the words of an error, since Codex gives it no code.
func problem(message string) api.WaitReason {
	message = strings.ToLower(message)
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(message, phrase) })
	}
	switch {
	case says("401 unauthorized", "sign in again", "could not be refreshed", "missing environment variable"):
		return api.WaitSignedOut
	case says("usage limit", "quota exceeded", "429 too many requests", "rate limit", "out of credits"):
		return api.WaitUsageLimit
	case says("status 5", "status: 5", "high demand", "at capacity", "connection failed", "stream disconnected", "timed out"):
		return api.WaitProviderDown
	}
	return ""
}
