//go:build integration && linux

package agents

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/agentchat-go/agentchat/internal/testkit"
)

// Each reply of the model is billed as this many tokens.
const (
	tokensIn  = 1000
	tokensOut = 100
)

type object = map[string]any

// A step is one reply of the model: a tool call, or else an HTTP error. The zero step ends the turn.
type step struct {
	id     string // by which its result is found; optional
	server string // of an MCP tool
	tool   string
	input  any // a string for Codex's free-form tools
	// until, if set, holds the reply back until it is closed.
	until chan struct{}

	status int // is the answer to this and every later request
	body   string
	// retrySoon asks for the shortest wait before the next attempt.
	retrySoon bool
}

// model speaks the Messages, Responses, Chat Completions and Gemini protocols, and follows a script.
type model struct {
	url string
	// mcpTool is how a coding agent that uses one of the last two names an MCP tool.
	mcpTool string

	mu       sync.Mutex
	script   []step
	requests []string
}

func newModel(t testing.TB) *model {
	m := &model{}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/messages", m.serve(messagesEvents))
	mux.HandleFunc("POST /v1/responses", m.serve(responsesEvents))
	mux.HandleFunc("POST /v1/chat/completions", m.serveChat(completionChunks))
	mux.HandleFunc("POST /v1beta/models/", m.serveChat(geminiChunks))
	mux.HandleFunc("GET /page", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, pageMarker) })
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	m.url = server.URL
	return m
}

// play replaces the script. When it runs out, the model ends each turn at once.
func (m *model) play(script ...step) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.script = script
}

// heard returns the body of every request so far.
func (m *model) heard() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return append([]string(nil), m.requests...)
}

// awaitRequests gives each request a wait of its own, since on a busy machine a long script outlasts any one.
func (m *model) awaitRequests(t testing.TB, count int) {
	t.Helper()
	for n := range count {
		testkit.Eventually(t, fmt.Sprint("request ", n+1), func() bool { return len(m.heard()) > n })
	}
}

func (m *model) last() string {
	requests := m.heard()
	return requests[len(requests)-1]
}

// result returns, as JSON, what the coding agent answered to the step with this id.
func (m *model) result(t testing.TB, id string) string {
	t.Helper()
	for _, body := range m.heard() {
		if !strings.Contains(body, id) {
			continue
		}
		if result, found := parseChat(body).result(id); found {
			return result
		}
		var request struct {
			Messages []struct {
				Content []struct {
					ID      string          `json:"tool_use_id"`
					Content json.RawMessage `json:"content"`
				} `json:"content"`
			} `json:"messages"`
			Input []struct {
				ID     string          `json:"call_id"`
				Output json.RawMessage `json:"output"`
			} `json:"input"`
		}
		_ = json.Unmarshal([]byte(body), &request) // a message's content may also be a string
		for _, message := range request.Messages {
			for _, block := range message.Content {
				if block.ID == id {
					return string(block.Content)
				}
			}
		}
		for _, item := range request.Input {
			if item.ID == id && item.Output != nil {
				return string(item.Output)
			}
		}
	}
	t.Fatalf("step %s was never answered", id)
	return ""
}

func (m *model) serve(events func(s step, model string) []object) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var request struct {
			Model  string                           `json:"model"`
			Text   struct{ Format json.RawMessage } `json:"text"`
			Output struct{ Format json.RawMessage } `json:"output_config"`
		}
		if _ = json.Unmarshal(body, &request); request.Text.Format != nil || request.Output.Format != nil {
			// An interactive session asks for its title on the side, as JSON.
			stream(w, events(step{id: "title"}, request.Model))
			return
		}

		if s, ok := m.next(w, r, body); ok {
			stream(w, events(s, request.Model))
		}
	}
}

// next notes a request, and returns the step to answer it with. It reports false if it has answered with an error.
func (m *model) next(w http.ResponseWriter, r *http.Request, body []byte) (s step, ok bool) {
	m.mu.Lock()
	m.requests = append(m.requests, string(body))
	if len(m.script) > 0 {
		if s = m.script[0]; s.status == 0 {
			m.script = m.script[1:]
		}
	}
	if s.id == "" {
		s.id = fmt.Sprint("step_", len(m.requests))
	}
	m.mu.Unlock()

	if s.status != 0 {
		if s.retrySoon {
			w.Header().Set("Retry-After", "1")
			w.Header().Set("Retry-After-Ms", "10")
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(s.status)
		fmt.Fprint(w, s.body)
		return s, false
	}
	if s.until != nil {
		select {
		case <-s.until:
		case <-r.Context().Done():
		}
	}
	return s, true
}

func stream(w http.ResponseWriter, events []object) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", event["type"], asJSON(event))
	}
}

func messagesEvents(s step, model string) []object {
	block, delta, stop := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": "Done."}, "end_turn"
	if s.tool != "" {
		name := s.tool
		if s.server != "" {
			name = strings.Join([]string{"mcp", s.server, s.tool}, "__")
		}
		block = object{"type": "tool_use", "id": s.id, "name": name, "input": object{}}
		delta, stop = object{"type": "input_json_delta", "partial_json": asJSON(s.input)}, "tool_use"
	}
	return []object{
		{"type": "message_start", "message": object{
			"id": "msg_" + s.id, "role": "assistant", "model": model, "content": []object{}, "usage": object{"input_tokens": tokensIn, "output_tokens": 1},
		}},
		{"type": "content_block_start", "index": 0, "content_block": block},
		{"type": "content_block_delta", "index": 0, "delta": delta},
		{"type": "content_block_stop", "index": 0},
		{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": object{"output_tokens": tokensOut}},
		{"type": "message_stop"},
	}
}

func responsesEvents(s step, _ string) []object {
	item := object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": "Done."}}}
	if text, freeForm := s.input.(string); freeForm {
		item = object{"type": "custom_tool_call", "call_id": s.id, "name": s.tool, "input": text}
	} else if s.tool != "" {
		item = object{"type": "function_call", "call_id": s.id, "name": s.tool, "arguments": asJSON(s.input)}
		if s.server != "" {
			item["namespace"] = "mcp__" + s.server
		}
	}
	return []object{
		{"type": "response.output_item.done", "item": item},
		{"type": "response.completed", "response": object{
			"id": "resp_" + s.id, "usage": object{"input_tokens": tokensIn, "output_tokens": tokensOut, "total_tokens": tokensIn + tokensOut},
		}},
	}
}

func asJSON(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}
