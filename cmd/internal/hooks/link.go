package hooks

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/agentchat-go/agentchat/internal/hostsession"
	"github.com/agentchat-go/agentchat/internal/localhttp"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// replyLimit outlasts a companion's read of the tray.
const replyLimit = refreshLimit + time.Second

// A companion's routes, on its session's socket in the home.
const (
	eventRoute = "/v1/event"
	waitRoute  = "/v1/wait" // answers only when the session is to be woken, or never will be
	stateRoute = "/v1/state"
)

// request is what a hook tells its session's companion.
type request struct {
	Event   codingagent.Event `json:"event"`
	Choices Choices           `json:"choices"`
}

// routes answers hooks for a session. It calls end when the session is over.
func routes(life context.Context, s *session, end func()) http.Handler {
	mux := http.NewServeMux()
	mux.Handle(eventRoute, localhttp.Handler(func(_ context.Context, r request) (codingagent.Reply, error) {
		if r.Event.Kind == codingagent.End {
			end()
			return codingagent.Reply{}, nil
		}
		return s.handle(life, r.Event, r.Choices), nil
	}))
	mux.Handle(waitRoute, localhttp.Handler(func(ctx context.Context, _ request) (wake bool, _ error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(life, cancel)()
		return s.await(ctx), nil
	}))
	mux.Handle(stateRoute, localhttp.Handler(func(context.Context, request) (State, error) { return s.state(), nil }))
	return mux
}

// errNoCompanion means that nobody took the request.
var errNoCompanion = errors.New("the session's companion is not running")

func call[Reply any](ctx context.Context, home paths.Home, id, route string, r request) (Reply, error) {
	if route != waitRoute {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, replyLimit)
		defer cancel()
	}
	reply, err := localhttp.Call[Reply](ctx, hostsession.Socket(home, id), route, r)
	switch {
	case !errors.Is(err, localhttp.ErrNoAnswer):
		return reply, err
	case ctx.Err() != nil:
		return reply, errors.New("the session's companion does not answer")
	}
	return reply, errNoCompanion
}

// Open is an open session of a home.
type Open struct {
	Host      string    `json:"host"`
	ID        string    `json:"id"`
	Dir       string    `json:"dir"`
	PID       int       `json:"pid"`
	StartedAt time.Time `json:"started_at"`
	State
}

// Sessions lists a home's open sessions, newest first.
func Sessions(ctx context.Context, home paths.Home) []Open {
	entries, _ := hostsession.List(home)
	open := []Open{}
	for _, entry := range entries {
		state, err := call[State](ctx, home, entry.ID, stateRoute, request{})
		if err != nil {
			state.Why = err.Error()
		}
		open = append(open, Open{entry.Host, entry.ID, entry.Dir, entry.Process.PID, entry.StartedAt, state})
	}
	return open
}
