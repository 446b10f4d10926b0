package acp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"time"

	protocol "github.com/coder/acp-go-sdk"

	"github.com/agentchat-go/agentchat/internal/termtext"
	"github.com/agentchat-go/agentchat/internal/version"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// cancelLimit is how long a coding agent has to end its turn and say what it used.
const cancelLimit = 2 * time.Second

// goOn continues a turn that the coding agent ended only because something was refused.
const goOn = "That was refused, and nobody is here to allow it. Go on without it."

// A session is the driver's side of ACP, with one process of the coding agent.
type session struct {
	turn  *turn
	setup *Setup
	agent *protocol.Connection
	id    protocol.SessionId

	input  io.Closer
	kill   func()
	exited chan struct{} // closed once exit is set
	exit   error
}

func startSession(ctx context.Context, t *turn, setup *Setup, stderr io.Writer) (*session, error) {
	itsInput, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	output, itsOutput, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s := &session{turn: t, setup: setup, input: input, exited: make(chan struct{})}
	ctx, s.kill = context.WithCancel(ctx)
	go func() {
		s.exit = setup.run(ctx, t.launch, itsInput, itsOutput, stderr)
		close(s.exited)
		itsInput.Close()
		itsOutput.Close()
		// A process that it has left behind may hold the pipe open.
		time.AfterFunc(time.Second, func() {
			output.Close()
			t.stop()
		})
	}()
	s.agent = protocol.NewConnection(s.answer, input, output)
	s.agent.SetLogger(slog.New(slog.DiscardHandler)) // it would quote what the model says
	return s, nil
}

// close ends the coding agent. Only one that has a context to save is asked first.
func (s *session) close() {
	s.input.Close()
	if s.turn.launch.Persist {
		select {
		case <-s.exited:
		case <-time.After(partingLimit):
		}
	}
	s.kill()
	<-s.exited
}

// answer takes what the coding agent sends. We offer it neither files nor terminals.
func (s *session) answer(_ context.Context, method string, params json.RawMessage) (any, *protocol.RequestError) {
	switch method {
	case protocol.ClientMethodSessionUpdate:
		var notice protocol.SessionNotification
		if json.Unmarshal(params, &notice) == nil { // a kind that is newer than our library tells us nothing
			s.turn.update(notice.Update)
		}
		return nil, nil
	case protocol.ClientMethodSessionRequestPermission:
		var request protocol.RequestPermissionRequest
		if err := json.Unmarshal(params, &request); err != nil {
			return nil, protocol.NewInvalidParams(err.Error())
		}
		return protocol.RequestPermissionResponse{Outcome: s.decide(request)}, nil
	}
	return nil, protocol.NewMethodNotFound(method)
}

// decide goes by the profile alone. What a request says that it is for may have been written by the model.
func (s *session) decide(request protocol.RequestPermissionRequest) protocol.RequestPermissionOutcome {
	wanted := protocol.PermissionOptionKindAllowOnce
	if s.turn.launch.Profile != codingagent.Full {
		wanted = protocol.PermissionOptionKindRejectOnce
		s.turn.refuse(request.ToolCall)
	}
	for _, option := range request.Options {
		if option.Kind == wanted {
			return protocol.NewRequestPermissionOutcomeSelected(option.OptionId)
		}
	}
	return protocol.NewRequestPermissionOutcomeCancelled()
}

// converse opens the session and, unless this is a preflight, plays the turn to its end.
func (s *session) converse(ctx context.Context, g *gateway, prompt string) {
	t := s.turn
	ctx, stopWatching := t.watch(ctx)
	defer stopWatching()
	opened, err := s.open(ctx, g)
	if err != nil {
		s.fail(ctx, err)
		return
	}
	t.out.print(line{Opened: &opened})
	if t.launch.Bridge == nil {
		return
	}
	settle := func() {}
	if s.setup.Follow != nil {
		following, stop := context.WithCancel(context.WithoutCancel(ctx))
		defer stop()
		keepOn := context.AfterFunc(ctx, stop) // only while it connects
		if settle, err = s.setup.Follow(following, string(s.id), t); err != nil {
			t.fail("what it spends cannot be followed", err)
			return
		}
		keepOn()
	}

	t.begin(string(s.id))
	for ; ; prompt = goOn {
		response, err := s.prompt(ctx, prompt)
		settle()
		if err != nil {
			s.fail(ctx, err)
			return
		}
		if cutShort := t.conclude(response); !cutShort || ctx.Err() != nil {
			break
		}
	}
}

// fail reports the error of a request, or the end of the process if that is behind it.
func (s *session) fail(ctx context.Context, err error) {
	title := s.turn.agent.Facts.Title
	select {
	case <-s.agent.Done():
		select {
		case <-s.exited:
		case <-time.After(partingLimit):
		}
	default:
	}
	select {
	case <-s.exited:
		s.turn.fail(title+" ended without a result", s.exit)
	default:
		if ctx.Err() == nil {
			s.turn.refusedWith(err)
		} else {
			s.turn.fail(title+" was stopped before its result", nil)
		}
	}
}

func (s *session) open(ctx context.Context, g *gateway) (opening, error) {
	hello, err := protocol.SendRequest[protocol.InitializeResponse](s.agent, ctx, protocol.AgentMethodInitialize,
		protocol.InitializeRequest{
			ProtocolVersion: protocol.ProtocolVersionNumber,
			ClientInfo:      &protocol.Implementation{Name: codingagent.ServerName, Version: version.String()},
		})
	if err != nil {
		return opening{}, err
	}
	if hello.ProtocolVersion != protocol.ProtocolVersionNumber {
		return opening{}, fmt.Errorf("it speaks version %d of ACP, and we speak %d",
			hello.ProtocolVersion, protocol.ProtocolVersionNumber)
	}
	can := hello.AgentCapabilities
	opened := opening{CanResume: can.LoadSession || can.SessionCapabilities.Resume != nil}
	if hello.AgentInfo != nil {
		opened.Version = fmt.Sprintf("%.40s", termtext.Line(hello.AgentInfo.Version))
	}

	l := s.turn.launch
	// The three ways to open a session take the same arguments.
	request := struct {
		ID      protocol.SessionId   `json:"sessionId,omitempty"`
		Dir     string               `json:"cwd"`
		Servers []protocol.McpServer `json:"mcpServers"`
	}{protocol.SessionId(l.Context), s.setup.Dir, []protocol.McpServer{}}
	switch {
	case l.Bridge == nil:
	case can.McpCapabilities.Http:
		request.Servers = append(request.Servers, g.address())
	default:
		request.Servers = append(request.Servers, g.overStdio(l.Self))
	}
	method := protocol.AgentMethodSessionNew
	switch {
	case l.Context == "":
	case can.SessionCapabilities.Resume != nil:
		method = protocol.AgentMethodSessionResume
	case can.LoadSession:
		method = protocol.AgentMethodSessionLoad
	default:
		return opened, errors.New("it cannot continue an earlier session")
	}
	reply, err := protocol.SendRequest[openedSession](s.agent, ctx, method, request)
	if s.id = request.ID; s.id == "" {
		s.id = reply.ID
	}
	opened.Model = reply.model()
	return opened, err
}

// openedSession is what matters in the answer to each of those.
type openedSession struct {
	ID      protocol.SessionId `json:"sessionId"`
	Options []struct {
		Category string          `json:"category"`
		Value    json.RawMessage `json:"currentValue"`
	} `json:"configOptions"`
}

func (o openedSession) model() (name string) {
	for _, option := range o.Options {
		if option.Category == "model" {
			_ = json.Unmarshal(option.Value, &name)
		}
	}
	return fmt.Sprintf("%.100s", termtext.Line(name))
}

// prompt waits for the end of a turn. When ctx ends it asks for that, and waits a little longer.
func (s *session) prompt(ctx context.Context, text string) (protocol.PromptResponse, error) {
	patience, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	defer context.AfterFunc(ctx, func() {
		time.AfterFunc(cancelLimit, giveUp)
		_ = s.agent.SendNotification(patience, protocol.AgentMethodSessionCancel, protocol.CancelNotification{SessionId: s.id})
	})()
	request := protocol.PromptRequest{SessionId: s.id, Prompt: []protocol.ContentBlock{protocol.TextBlock(text)}}
	return protocol.SendRequest[protocol.PromptResponse](s.agent, patience, protocol.AgentMethodSessionPrompt, request)
}
