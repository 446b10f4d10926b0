//go:build integration && linux

package agents

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	protocol "github.com/coder/acp-go-sdk"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/presets/acp"
)

func TestAnyACPAgentIsWokenByItsCommand(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "opencode")
	w.preset = string(acp.OtherName)
	w.model.play(append([]step{w.shell("echo marker-output")}, w.answer(w.chat, "Aardvark.")...)...)
	w.listen("--command", "opencode acp --port 0", "--profile", "full")
	if run := w.nextGoodRun(); w.owed() != 0 || run.Usage.Cost() < 4*replyCost-1e-9 {
		t.Errorf("%d conversations are owed after a run that cost $%v", w.owed(), run.Usage.Cost())
	}
	wantText(t, "the transcript", w.Run("--home", w.home, "runs", "show"), "echo marker-output", "Aardvark.")
}

// leastAgentArgument makes the test binary an agent with the least that ACP asks for. No real one that is installed
// here lacks HTTP for its MCP servers, or can be made to fail in these ways.
const leastAgentArgument = "least-acp-agent"

func TestAnAgentWithTheLeastOfACPAndItsFailures(t *testing.T) {
	t.Parallel()
	w := newWorld(t, string(acp.OtherName))
	w.Env = append(w.Env, acp.SilenceVariable+"=5s")
	self, err := os.Executable()
	w.must(err)
	flags := []string{"--command", paths.Quote(self) + " " + leastAgentArgument, "--profile", "own"}

	w.Write("ada-workdir/mood", "signed out")
	wantText(t, "the refusal", w.Fail(w.listenArgs(flags...)...), "is not signed in")
	w.Write("ada-workdir/mood", "helpful")
	wantText(t, "the refusal", w.Fail(w.listenArgs(append(flags, "--resume")...)...), "leave out --resume")
	w.listen(flags...)
	if w.nextGoodRun(); w.owed() != 0 {
		t.Error("the conversation is still owed")
	}

	for _, c := range []struct {
		mood, detail string
		problem      api.WaitReason
	}{
		{"heedless", "its tools did not load", ""},
		{"crashing", "ended without a result", ""},
		{"silent", "provider is down", api.WaitProviderDown},
	} {
		w.Write("ada-workdir/mood", c.mood)
		w.send(w.AddAgent(c.mood), "Hello?")
		run := w.nextRun()
		if run.State != api.RunFailed || run.Problem != c.problem || !strings.Contains(run.Detail, c.detail) {
			t.Errorf("the run of a %s agent ended as %+v", c.mood, run.Result)
		}
	}
}

func beLeastAgent() {
	text, _ := os.ReadFile("mood")
	mood := string(text)
	var session protocol.NewSessionRequest
	answer := func(ctx context.Context, method string, params json.RawMessage) (any, *protocol.RequestError) {
		switch {
		case method == protocol.AgentMethodInitialize:
			return object{"protocolVersion": 1}, nil
		case mood == "signed out":
			return nil, protocol.NewAuthRequired(nil)
		case method == protocol.AgentMethodSessionNew:
			_ = json.Unmarshal(params, &session)
			return object{"sessionId": "one"}, nil
		case mood == "crashing":
			os.Exit(3)
		case mood == "silent":
			<-ctx.Done()
		case mood == "helpful":
			if err := dismissMail(ctx, session.McpServers[0].Stdio); err != nil {
				return nil, protocol.NewInternalError(object{"details": err.Error()})
			}
		}
		return object{"stopReason": "end_turn"}, nil
	}
	<-protocol.NewConnection(answer, os.Stdout, os.Stdin).Done()
}

func dismissMail(ctx context.Context, server *protocol.McpServerStdio) error {
	command := exec.Command(server.Command, server.Args...)
	for _, variable := range server.Env {
		command.Env = append(command.Env, variable.Name+"="+variable.Value)
	}
	tools, err := mcp.NewClient(&mcp.Implementation{Name: "least"}, nil).Connect(ctx, &mcp.CommandTransport{Command: command}, nil)
	if err != nil {
		return err
	}
	defer tools.Close()
	if _, err := tools.CallTool(ctx, &mcp.CallToolParams{Name: "agentchat_get_conversation"}); err != nil {
		return err
	}
	_, err = tools.CallTool(ctx, &mcp.CallToolParams{Name: "agentchat_decide", Arguments: object{"decision": "dismiss"}})
	return err
}
