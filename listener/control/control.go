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
	// answerLimit outlasts the moments at a start and a stop in which a listener has its home but no socket.
	answerLimit = 3 * time.Second
)

// Listener is what the socket gives access to.
type Listener interface {
	Status() Status
	// Wake asks for one run, whatever the tray holds, and returns its record when it has ended.
	// If ctx ends before the run starts, the request is withdrawn.
	Wake(ctx context.Context) (history.Record, error)
}

// Socket returns the path of a home's control socket.
func Socket(home paths.Home) string { return home.File("control.sock") }

// Serve answers for the listener that has claimed a home, until stop is called.
func Serve(home paths.Home, listener Listener) (stop func(), err error) {
	routes := http.NewServeMux()
	routes.Handle(statusRoute, localhttp.Handler(func(context.Context, struct{}) (Status, error) {
		return listener.Status(), nil
	}))
	routes.Handle("POST "+wakeRoute, localhttp.Handler(func(ctx context.Context, _ struct{}) (history.Record, error) {
		return listener.Wake(ctx)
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

// Wake asks the home's live listener for one run, and waits for its end.
func Wake(ctx context.Context, home paths.Home) (history.Record, error) {
	status, err := Inspect(ctx, home)
	switch {
	case err != nil:
		return history.Record{}, err
	case ctx.Err() != nil:
		return history.Record{}, ctx.Err()
	case status == nil:
		return history.Record{}, fmt.Errorf("no listener is running for %s; start one with `%s`",
			home, home.Command("listen", "--run", "COMMAND"))
	case status.Phase == Unresponsive:
		return history.Record{}, errors.New(status.LastError)
	}
	record, err := localhttp.Call[history.Record](ctx, Socket(home), wakeRoute, nil)
	if errors.Is(err, localhttp.ErrNoAnswer) && ctx.Err() == nil {
		err = fmt.Errorf("the listener stopped; if the run had started, `%s` shows it after a restart", home.Command("runs"))
	}
	return record, err
}
