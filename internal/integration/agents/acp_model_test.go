//go:build integration && linux

package agents

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// chatRequest is what matters of a request in the Chat Completions protocol, or in Gemini's.
type chatRequest struct {
	Tools []struct {
		Function  struct{ Name string }
		Functions []struct{ Name string } `json:"functionDeclarations"`
	}
	Messages []struct {
		ID      string `json:"tool_call_id"`
		Content json.RawMessage
	}
	Contents []struct {
		Parts []struct {
			Result struct {
				ID       string
				Response json.RawMessage
			} `json:"functionResponse"`
		}
	}
}

func parseChat(body string) (request chatRequest) {
	_ = json.Unmarshal([]byte(body), &request) // the other protocols have some of these names too
	return request
}

func (r chatRequest) offered() (names []string) {
	for _, tool := range r.Tools {
		if tool.Function.Name != "" {
			names = append(names, tool.Function.Name)
		}
		for _, function := range tool.Functions {
			names = append(names, function.Name)
		}
	}
	return names
}

func (r chatRequest) result(id string) (string, bool) {
	for _, message := range r.Messages {
		if message.ID == id {
			return string(message.Content), true
		}
	}
	for _, content := range r.Contents {
		for _, part := range content.Parts {
			// Gemini CLI puts the tool's name before the id.
			if part.Result.ID == id || strings.HasSuffix(part.Result.ID, "__"+id) {
				return string(part.Result.Response), true
			}
		}
	}
	return "", false
}

// serveChat answers a request that has no tools, such as for a title, without taking a step of the script.
func (m *model) serveChat(chunks func(s step) []string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if !strings.HasSuffix(r.Header.Get("Authorization")+r.Header.Get("X-Goog-Api-Key"), providerKey) {
			http.Error(w, "the key did not arrive", http.StatusUnauthorized)
			return
		}
		s, ok := step{}, true
		if len(parseChat(string(body)).offered()) > 0 {
			s, ok = m.next(w, r, body)
		}
		if !ok {
			return
		}
		if s.server != "" {
			s.tool = fmt.Sprintf(m.mcpTool, s.server, s.tool)
		}
		w.Header().Set("Content-Type", "text/event-stream")
		for _, chunk := range chunks(s) {
			fmt.Fprintf(w, "data: %s\n\n", chunk)
		}
	}
}

func completionChunks(s step) []string {
	delta, stop := object{"role": "assistant", "content": "Done."}, "stop"
	if s.tool != "" {
		call := object{"index": 0, "id": s.id, "type": "function", "function": object{"name": s.tool, "arguments": asJSON(s.input)}}
		delta, stop = object{"role": "assistant", "tool_calls": []object{call}}, "tool_calls"
	}
	return []string{
		asJSON(object{"id": s.id, "choices": []object{{"index": 0, "delta": delta}}}),
		asJSON(object{
			"id": s.id, "choices": []object{{"index": 0, "delta": object{}, "finish_reason": stop}},
			"usage": object{"prompt_tokens": tokensIn, "completion_tokens": tokensOut, "total_tokens": tokensIn + tokensOut},
		}),
		"[DONE]",
	}
}

func geminiChunks(s step) []string {
	part := object{"text": "Done."}
	if s.tool != "" {
		part = object{"functionCall": object{"id": s.id, "name": s.tool, "args": s.input}}
	}
	return []string{asJSON(object{
		"candidates": []object{{"content": object{"role": "model", "parts": []object{part}}, "finishReason": "STOP"}},
		"usageMetadata": object{
			"promptTokenCount": tokensIn, "candidatesTokenCount": tokensOut, "totalTokenCount": tokensIn + tokensOut,
		},
	})}
}
