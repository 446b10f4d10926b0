package team

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/gofrs/flock"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/backoff"
	"github.com/agentchat-go/agentchat/internal/localhttp"
)

// The routes of the socket by which commands reach a team's process.
const (
	infoRoute   = "/v1/info"
	reloadRoute = "/v1/reload"
	finishRoute = "/v1/finish"
	stopRoute   = "/v1/stop"
)

const (
	// finishGrace is how long a process whose listeners have finished waits to be stopped. Whoever asked may have died.
	finishGrace = 2 * time.Minute
	// answerLimit outlasts the moments in which a process has its lock but no socket.
	answerLimit = 10 * time.Second
	// lockPatience outlasts the instant for which Inspect has the lock.
	lockPatience = 500 * time.Millisecond
)

var errStopping = errors.New("the team is stopping")

// Info is what a team's process says of itself.
type Info struct {
	PID       int       `json:"pid"`
	Service   bool      `json:"service"`
	StartedAt time.Time `json:"started_at"`
}

type nothing = struct{}

func (d Dir) socket() string { return d.file("control.sock") }

func (d Dir) processLock() *flock.Flock { return flock.New(d.file("team.lock")) }

// Run serves until ctx ends or the team is told to stop. Started is called once commands can reach it.
func (p *Process) Run(ctx context.Context, started func()) error {
	lock := p.Dir.processLock()
	defer lock.Close()
	patience, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	if taken, err := lock.TryLockContext(patience, 20*time.Millisecond); !taken {
		return fmt.Errorf("another process runs team %s, or its lock cannot be taken: %w", p.Dir.Project(), err)
	}
	life, stop := context.WithCancel(ctx)
	defer p.close()
	defer stop()
	p.life, p.members = life, map[api.Handle]*member{}
	if err := p.reload(); err != nil {
		return err
	}
	closeSocket, err := localhttp.Serve(p.Dir.socket(), p.routes(stop))
	if err != nil {
		return err
	}
	defer closeSocket()
	started()
	<-life.Done()
	p.close()
	return nil
}

func (p *Process) routes(stop func()) http.Handler {
	info := Info{PID: os.Getpid(), Service: p.Service, StartedAt: time.Now()}
	routes := http.NewServeMux()
	routes.Handle(infoRoute, localhttp.Handler(func(context.Context, nothing) (Info, error) { return info, nil }))
	for route, act := range map[string]func(context.Context) error{
		reloadRoute: func(context.Context) error { return p.reload() },
		finishRoute: p.finish,
		stopRoute: func(context.Context) error {
			stop()
			return nil
		},
	} {
		routes.Handle("POST "+route, localhttp.Handler(func(ctx context.Context, _ nothing) (nothing, error) {
			return nothing{}, act(ctx)
		}))
	}
	return routes
}

// finish stops the listeners after their runs. They start again if the caller gives up, or does not stop the process.
func (p *Process) finish(ctx context.Context) error {
	goOn := func() {
		if err := p.reload(); err != nil && !errors.Is(err, errStopping) {
			p.Log.Printf("cannot start the listeners again: %v", err)
		}
	}
	if err := p.retireAll(ctx); err != nil {
		goOn()
		return err
	}
	time.AfterFunc(finishGrace, goOn)
	return nil
}

func (d Dir) alive() bool {
	if _, err := os.Stat(string(d)); err != nil {
		return false
	}
	lock := d.processLock()
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// Inspect returns the Info of the team's process, or nil if none is alive.
func (d Dir) Inspect(ctx context.Context) (*Info, error) {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	for d.alive() {
		info, err := localhttp.Call[Info](ctx, d.socket(), infoRoute, nil)
		if err == nil {
			return &info, nil
		}
		if !backoff.Sleep(ctx, 20*time.Millisecond) {
			return nil, fmt.Errorf("the process of team %s does not answer, so it is frozen; "+
				"end it, and run this again", d.Project())
		}
	}
	return nil, nil
}

// Reload has the live process run the approved copy as it now is.
func (d Dir) Reload(ctx context.Context) error { return d.call(ctx, reloadRoute) }

// Finish returns when the live process has no run in flight and starts no other.
func (d Dir) Finish(ctx context.Context) error {
	err := d.call(ctx, finishRoute)
	if errors.Is(err, localhttp.ErrNoAnswer) && ctx.Err() == nil {
		return nil // it has stopped
	}
	return err
}

// Stop ends the process, with any runs in flight, and waits until it has gone.
func (d Dir) Stop(ctx context.Context) error {
	_ = d.call(ctx, stopRoute) // it may go before it has answered
	for d.alive() {
		if !backoff.Sleep(ctx, 50*time.Millisecond) {
			return ctx.Err()
		}
	}
	return nil
}

func (d Dir) call(ctx context.Context, route string) error {
	_, err := localhttp.Call[nothing](ctx, d.socket(), route, nil)
	return err
}
