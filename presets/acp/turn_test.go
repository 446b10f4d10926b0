package acp

import (
	"io"
	"strings"
	"testing"

	protocol "github.com/coder/acp-go-sdk"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/listener/run"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

func TestAConfinedRunEndsWhenAToolOfTheAgentsOwnHasWorked(t *testing.T) {
	for _, c := range []struct {
		profile codingagent.Profile
		kind    protocol.ToolKind
		status  protocol.ToolCallStatus
		ends    bool
	}{
		{codingagent.Answer, protocol.ToolKindRead, protocol.ToolCallStatusCompleted, true},
		{codingagent.Work, protocol.ToolKindFetch, protocol.ToolCallStatusCompleted, true},
		{codingagent.Work, protocol.ToolKindExecute, protocol.ToolCallStatusFailed, false},
		{codingagent.Work, protocol.ToolKindOther, protocol.ToolCallStatusCompleted, false},
		{codingagent.Own, protocol.ToolKindExecute, protocol.ToolCallStatusCompleted, false},
	} {
		turn := newTurn(Description{}, &codingagent.Launch{Profile: c.profile}, &printer{to: io.Discard})
		ctx, stop := turn.watch(t.Context())
		turn.begin("one")
		// One of our tools has worked before it, and is told with the same kind.
		turn.ended(run.Event{Call: "ours"}, false)
		turn.update(protocol.SessionUpdate{
			ToolCall: &protocol.SessionUpdateToolCall{ToolCallId: "ours", Kind: c.kind, Status: protocol.ToolCallStatusCompleted},
		})
		if turn.isBreached() {
			t.Errorf("%+v: our own tool ended the run", c)
		}
		turn.update(protocol.SessionUpdate{
			ToolCall: &protocol.SessionUpdateToolCall{ToolCallId: "call", Kind: c.kind, Status: c.status},
		})
		failed := strings.Contains(turn.report.Fault, "a tool of its own")
		if failed != c.ends || (ctx.Err() != nil) != c.ends || turn.isBreached() != c.ends {
			t.Errorf("%+v: the fault is %q, and the context has %v", c, turn.report.Fault, ctx.Err())
		}
		stop()
	}
}

func TestAProvidersFaultIsToldByItsWords(t *testing.T) {
	for said, want := range map[string]api.WaitReason{
		"Error: 401 no":                          api.WaitSignedOut,
		"API key not valid":                      api.WaitSignedOut,
		"got status: 429":                        api.WaitUsageLimit,
		"You exceeded your current quota":        api.WaitUsageLimit,
		"503 no":                                 api.WaitProviderDown,
		"connect ECONNREFUSED 127.0.0.1:401":     api.WaitProviderDown,
		"the prompt is 500 tokens over the size": "",
	} {
		if got := ProblemOf(0, said); got != want {
			t.Errorf("%q is %q, not %q", said, got, want)
		}
	}
}
