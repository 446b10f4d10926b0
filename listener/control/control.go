// Package control is how other processes reach a live listener: HTTP on a socket in its home.
// Whoever can connect can already read the key, so a request needs no other guard.
package control

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/agentchat-go/agentchat/internal/backoff"
	"github.com/agentchat-go/agentchat/internal/claim"
	"github.com/agentchat-go/agentchat/internal/localhttp"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/listener/history"
)

const (
	statusRoute = "/v1/status"
	wakeRoute   = "/v1/wake"
	cancelRoute = "/v1/cancel"
	pauseRoute  = "/v1/pause"
	drainRoute  = "/v1/drain"
	retireRoute = "/v1/retire"
	// answerLimit outlasts the moments at a start and a stop in which a listener has its home but no socket.
	answerLimit = 3 * time.Second
)

// Listener is what the socket gives access to.
type Listener interface {
	Status() Status
	// Wake asks for one run, whatever the tray holds, and returns its record when it has ended.
	// With a task, the run is for that and not for mail. If ctx ends before it starts, the request is withdrawn.
	Wake(ctx context.Context, task string) (history.Record, error)
	// Cancel ends the one run in flight whose id starts with id, and returns its record.
	Cancel(ctx context.Context, id string) (history.Record, error)
	// FollowPause reads the home's pause again. With now, it also stops the runs in flight and waits for their end.
	FollowPause(ctx context.Context, now bool) error
	// Drain starts no more runs, and returns when none is in flight. Runs start again if ctx ends first,
	// or if the listener is not stopped soon after.
	Drain(ctx context.Context) error
	// Retire returns at once. The listener starts no more runs, and stops when none is in flight.
	Retire()
}

type (
	wakeRequest struct {
		Task string `json:"task,omitempty"`
	}
	cancelRequest struct {
		ID string `json:"id,omitempty"`
	}
	pauseRequest struct {
		Now bool `json:"now,omitempty"`
	}
	nothing = struct{}
)

// Socket returns the path of a home's control socket.
func Socket(home paths.Home) string { return home.File("control.sock") }

// Serve answers for the listener that has claimed a home, until stop is called.
func Serve(home paths.Home, listener Listener) (stop func(), err error) {
	routes := http.NewServeMux()
	routes.Handle(statusRoute, localhttp.Handler(func(context.Context, nothing) (Status, error) {
		return listener.Status(), nil
	}))
	routes.Handle("POST "+wakeRoute, localhttp.Handler(func(ctx context.Context, r wakeRequest) (history.Record, error) {
		return listener.Wake(ctx, r.Task)
	}))
	routes.Handle("POST "+cancelRoute, localhttp.Handler(func(ctx context.Context, r cancelRequest) (history.Record, error) {
		return listener.Cancel(ctx, r.ID)
	}))
	routes.Handle("POST "+pauseRoute, localhttp.Handler(func(ctx context.Context, r pauseRequest) (nothing, error) {
		return nothing{}, listener.FollowPause(ctx, r.Now)
	}))
	routes.Handle("POST "+drainRoute, localhttp.Handler(func(ctx context.Context, _ nothing) (nothing, error) {
		return nothing{}, listener.Drain(ctx)
	}))
	routes.Handle("POST "+retireRoute, localhttp.Handler(func(context.Context, nothing) (nothing, error) {
		listener.Retire()
		return nothing{}, nil
	}))
	return localhttp.Serve(Socket(home), routes)
}

// Inspect returns the status of the home's listener, or nil if none is alive.
// One that has not answered when ctx ends, or within a few seconds, is Unresponsive.
func Inspect(ctx context.Context, home paths.Home) (*Status, error) {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	homeClaim := claim.OnHome(home)
	for {
		if held, err := homeClaim.Held(); !held {
			return nil, err
		}
		if status, err := localhttp.Call[Status](ctx, Socket(home), statusRoute, nil); err == nil {
			return &status, nil
		}
		if !backoff.Sleep(ctx, 20*time.Millisecond) {
			return unresponsive(home, homeClaim.LastHolder().PID), nil
		}
	}
}

func unresponsive(home paths.Home, pid int) *Status {
	return &Status{PID: pid, Phase: Unresponsive, Socket: Off, LastError: fmt.Sprintf(
		"the listener (pid %d) does not answer on its control socket, so it is frozen or is an earlier release; "+
			"restart it: `%s` does that for a service", pid, home.Command("listen", "--install"))}
}

// ErrNoListener means that no listener is alive for a home.
var ErrNoListener = errors.New("no listener is running")

// call makes one request of the home's live listener.
func call[Reply any](ctx context.Context, home paths.Home, route string, request any) (reply Reply, err error) {
	status, err := Inspect(ctx, home)
	switch {
	case err != nil:
		return reply, err
	case ctx.Err() != nil:
		return reply, ctx.Err()
	case status == nil:
		return reply, fmt.Errorf("%w for %s", ErrNoListener, home)
	case status.Phase == Unresponsive:
		return reply, errors.New(status.LastError)
	}
	return localhttp.Call[Reply](ctx, Socket(home), route, request)
}

// Wake asks for one run, and waits for its end.
func Wake(ctx context.Context, home paths.Home, task string) (history.Record, error) {
	record, err := call[history.Record](ctx, home, wakeRoute, wakeRequest{task})
	switch {
	case errors.Is(err, ErrNoListener):
		err = fmt.Errorf("%w; start one with `%s`", err, home.Command("listen", "--run", "COMMAND"))
	case errors.Is(err, localhttp.ErrNoAnswer) && ctx.Err() == nil:
		err = fmt.Errorf("the listener stopped; if the run had started, `%s` shows it after a restart",
			home.Command("runs"))
	}
	return record, err
}

// Cancel calls Listener.Cancel.
func Cancel(ctx context.Context, home paths.Home, id string) (history.Record, error) {
	return call[history.Record](ctx, home, cancelRoute, cancelRequest{id})
}

// FollowPause calls Listener.FollowPause. A listener that is not alive will read the pause when it starts.
func FollowPause(ctx context.Context, home paths.Home, now bool) error {
	_, err := call[nothing](ctx, home, pauseRoute, pauseRequest{now})
	return unlessGone(ctx, err)
}

// Drain calls Listener.Drain. A listener that is not alive has no runs.
func Drain(ctx context.Context, home paths.Home) error {
	_, err := call[nothing](ctx, home, drainRoute, nothing{})
	return unlessGone(ctx, err)
}

// Retire calls Listener.Retire.
func Retire(ctx context.Context, home paths.Home) error {
	_, err := call[nothing](ctx, home, retireRoute, nothing{})
	return err
}

// unlessGone drops the error of a listener that was not there, or that stopped before it answered.
func unlessGone(ctx context.Context, err error) error {
	if ctx.Err() == nil && (errors.Is(err, ErrNoListener) || errors.Is(err, localhttp.ErrNoAnswer)) {
		return nil
	}
	return err
}
