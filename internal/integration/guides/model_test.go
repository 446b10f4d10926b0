//go:build integration && linux

package guides

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// agreeableModel has each run read its conversation and reply, however many runs there are and in whatever order.
func agreeableModel(t *testing.T) (url string) {
	call := func(tool, input string) reply {
		return reply{
			block: fmt.Sprintf(`{"type": "tool_use", "id": %q, "name": "mcp__agentchat__agentchat_%[1]s", "input": {}}`, tool),
			delta: fmt.Sprintf(`{"type": "input_json_delta", "partial_json": %q}`, input),
			stop:  "tool_use",
		}
	}
	script := []reply{
		call("get_conversation", `{}`),
		call("send_message", `{"text": "Here is my answer.", "decision": "reply"}`),
		{block: `{"type": "text", "text": ""}`, delta: `{"type": "text_delta", "text": "Done."}`, stop: "end_turn"},
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/messages", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		results := strings.Count(string(body), `"tool_use_id"`)
		script[min(results, len(script)-1)].stream(w)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

// reply is one content block of the Messages protocol.
type reply struct{ block, delta, stop string }

func (r reply) stream(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/event-stream")
	event := func(name, fields string) { fmt.Fprintf(w, "event: %s\ndata: {\"type\": %[1]q%s}\n\n", name, fields) }
	event("message_start", `, "message": {"id": "msg", "role": "assistant", "model": "claude-sonnet-4-5", "content": [], `+
		`"usage": {"input_tokens": 1000, "output_tokens": 1}}`)
	event("content_block_start", `, "index": 0, "content_block": `+r.block)
	event("content_block_delta", `, "index": 0, "delta": `+r.delta)
	event("content_block_stop", `, "index": 0`)
	event("message_delta", `, "delta": {"stop_reason": "`+r.stop+`"}, "usage": {"output_tokens": 100}`)
	event("message_stop", "")
}
