package acp

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"

	protocol "github.com/coder/acp-go-sdk"

	"github.com/agentchat-go/agentchat/listener/run"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// Whatever a coding agent sends in a confined run, it is allowed nothing, and the listener is told of each refusal.
func FuzzAgentMessages(f *testing.F) {
	f.Add([]byte(`{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"a\n{}"}}}
{"sessionId":"s","update":{"sessionUpdate":"tool_call","toolCallId":"a","title":"ls","kind":"execute","rawInput":{"a":1}}}
{"sessionId":"s","update":{"sessionUpdate":"tool_call_update","toolCallId":"a","status":"failed","rawOutput":null}}`))
	f.Add([]byte(`{"sessionId":"s","toolCall":{"toolCallId":"b","title":"agentchat_send"},"options":[` +
		`{"optionId":"y","name":"","kind":"allow_once"},{"optionId":"n","name":"","kind":"reject_once"}]}
{"sessionId":"s","update":{"sessionUpdate":"usage_update","used":1,"size":2,"cost":{"amount":1e308,"currency":"USD"}}}`))
	f.Fuzz(func(t *testing.T, messages []byte) {
		var printed bytes.Buffer
		s := &session{turn: newTurn(Description{}, &codingagent.Launch{Profile: codingagent.Work}, &printer{to: &printed})}
		s.turn.begin("s")
		refusals := 0
		for params := range bytes.Lines(messages) {
			_, _ = s.answer(t.Context(), protocol.ClientMethodSessionUpdate, params)
			answer, refused := s.answer(t.Context(), protocol.ClientMethodSessionRequestPermission, params)
			if refused != nil {
				continue
			}
			refusals++
			var request protocol.RequestPermissionRequest
			_ = json.Unmarshal(params, &request)
			chosen := answer.(protocol.RequestPermissionResponse).Outcome.Selected
			if chosen != nil && !slices.ContainsFunc(request.Options, func(option protocol.PermissionOption) bool {
				return option.OptionId == chosen.OptionId && option.Kind == protocol.PermissionOptionKindRejectOnce
			}) {
				t.Errorf("chose %q for %s", chosen.OptionId, params)
			}
		}
		s.turn.finish()

		var last line
		called := map[string]bool{}
		for text := range bytes.Lines(printed.Bytes()) {
			switch last = parseLine(text); {
			case last.Report != nil:
			case last.Event == nil:
				t.Fatalf("the listener cannot read %s", text)
			case last.Event.Kind == run.EventCall:
				called[last.Event.Call] = true
			case last.Event.Kind != run.EventSaid && !called[last.Event.Call]:
				t.Errorf("no call came before %s", text)
			case last.Event.Kind == run.EventDenied:
				refusals--
			}
		}
		if refusals != 0 || last.Report == nil || !last.Report.Finished {
			t.Errorf("%d refusals are not told, or the end is not:\n%s", refusals, &printed)
		}
	})
}
