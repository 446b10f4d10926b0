package codex

import (
	"bytes"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/listener/run"
)

// A call can be in a rollout twice, but is told once, and before its result.
func FuzzRollout(f *testing.F) {
	f.Add([]byte(`{"payload":{"type":"function_call","call_id":"a","name":"shell","arguments":"{}"}}
{"payload":{"type":"item_completed","item":{"type":"CommandExecution","id":"a","status":"declined","command":[]}}}
{"payload":{"type":"function_call_output","call_id":"a","output":"Process exited with code 1\nOutput:\nno"}}`))
	f.Add([]byte(`{"payload":{"type":"custom_tool_call","call_id":"b","name":"apply_patch","input":"*** Add File: a"}}
{"payload":{"type":"custom_tool_call_output","call_id":"b","output":[{"text":"patch rejected"}]}}
{"payload":{"type":"item_completed","item":{"type":"FileChange","id":"c","status":"completed","changes":{"a":{"move_path":"b"}}}}}`))
	f.Fuzz(func(t *testing.T, file []byte) {
		called := map[string]bool{}
		reader := newRollout(time.Time{}, func(event run.Event) {
			switch {
			case event.Call == "":
			case event.Kind == run.EventCall && called[event.Call], event.Kind == run.EventResult && !called[event.Call]:
				t.Errorf("out of order: %+v", event)
			case event.Kind == run.EventCall:
				called[event.Call] = true
			}
		})
		for line := range bytes.Lines(file) {
			reader.read(line)
		}
	})
}
