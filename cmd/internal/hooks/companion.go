package hooks

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/detach"
	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/backoff"
	"github.com/agentchat-go/agentchat/internal/hostsession"
	"github.com/agentchat-go/agentchat/internal/localhttp"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/proc"
	"github.com/agentchat-go/agentchat/internal/safefile"
	"github.com/agentchat-go/agentchat/presets"
	"github.com/agentchat-go/agentchat/presets/codingagent"
)

// partingLimit bounds the release of an ended session's locks, which would expire anyway.
const partingLimit = 2 * time.Second

// orders is what a companion reads on its standard input.
type orders struct {
	Entry    hostsession.Entry    `json:"entry"`
	Audience codingagent.Audience `json:"audience"`
	Choices  Choices              `json:"choices"`
}

// startCompanion returns once the session has one.
func startCompanion(home paths.Home, e codingagent.Event, audience codingagent.Audience, choices Choices) error {
	host, found := hostsession.HostProcess()
	if !found {
		return errors.New("cannot tell which program runs this hook")
	}
	return detach.Start(string(home), orders{
		Entry:    hostsession.Entry{Host: string(e.Host), ID: e.Session, Holder: e.Holder(), Dir: e.Dir, Process: host},
		Audience: audience,
		Choices:  choices,
	}, "--home", string(home), "hooks", "companion")
}

// RunCompanion stands for one open session until that ends, its host dies, or the home's key changes.
// It calls ready once hooks can reach it. If the session has a companion already, it returns at once.
func RunCompanion(ctx context.Context, home paths.Home, stdin io.Reader, ready func()) error {
	var given orders
	if err := json.NewDecoder(stdin).Decode(&given); err != nil || !api.ValidID(given.Entry.ID) {
		return errors.New("this command is for a hook to start")
	}
	entry := given.Entry
	host, err := presets.ParseHost(entry.Host)
	if err != nil {
		return err
	}
	key := safefile.StampOf(credentials.Path(home))
	self, err := agent.Load(home)
	if err != nil {
		return err
	}
	defer self.Close()

	ctx, end := context.WithCancel(ctx)
	defer end()
	controls := host.Controls(codingagent.Session{
		ID: entry.ID, Dir: entry.Dir, PID: entry.Process.PID, Audience: given.Audience,
	})
	var wake func() error
	if controls.Wake != nil {
		wake = func() error { return controls.Wake(ctx) }
	}
	s := newSession(home, given.Audience != codingagent.Script, self.Client, self.Handle, wake)
	s.choices = given.Choices
	s.findTerminals = controls.Terminals
	stopServing, err := register(ctx, home, entry, routes(ctx, s, end))
	if stopServing == nil {
		return err
	}
	defer hostsession.Remove(home, entry.ID)
	ready()

	var workers sync.WaitGroup
	defer workers.Wait()
	defer stopServing()
	defer end()
	workers.Go(func() { s.follow(ctx) })
	workers.Go(func() { represent(ctx, self, entry.Holder, s) })
	sameKey := func() bool { return key.Same(safefile.StampOf(credentials.Path(home))) }
	for backoff.Sleep(ctx, reconcileEvery) && entry.Process.Alive() && sameKey() {
		if controls.IdleSince != nil && s.state().Activity != api.ActivityIdle {
			s.fellIdle(controls.IdleSince())
		}
	}
	return nil
}

// register enters the session in the home's register and serves its socket. It returns no function
// if another companion stands for the session.
func register(ctx context.Context, home paths.Home, entry hostsession.Entry, routes http.Handler) (stop func(), _ error) {
	if err := os.MkdirAll(hostsession.Dir(home), 0o700); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, replyLimit)
	defer cancel()
	lock := flock.New(filepath.Join(hostsession.Dir(home), "register.lock"))
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return nil, fmt.Errorf("cannot lock %s: %w", lock.Path(), err)
	}
	if _, err := call[State](ctx, home, entry.ID, stateRoute, request{}); err == nil {
		return nil, nil
	}
	open, dead := hostsession.List(home)
	for _, other := range open {
		// One that no longer answers would keep the mail, and take this one's files with it when it ended.
		if other.ID == entry.ID {
			other.Companion.Kill()
		}
	}
	for _, old := range dead {
		hostsession.Remove(home, old.ID)
	}
	entry.Companion, _ = proc.Find(os.Getpid())
	entry.StartedAt = time.Now()
	if err := hostsession.Save(home, entry); err != nil {
		return nil, err
	}
	return localhttp.Serve(hostsession.Socket(home, entry.ID), routes)
}

// represent reports the session's activity and keeps its locks until ctx ends, if the relay is one that has them.
func represent(ctx context.Context, agent agent.Agent, holder string, s *session) {
	tray, err := agent.TrayCounts(ctx)
	for err != nil && !errors.Is(err, api.ErrKeyRefused) && backoff.Sleep(ctx, api.RenewEvery) {
		tray, err = agent.TrayCounts(ctx)
	}
	if !tray.Projects {
		return
	}
	stopReporting := api.KeepActivity(ctx, agent, holder, func() api.Activity { return s.state().Activity })
	stopRenewing := api.KeepSession(ctx, agent, holder)
	<-ctx.Done()
	stopRenewing()
	parting, cancel := context.WithTimeout(context.WithoutCancel(ctx), partingLimit)
	defer cancel()
	_ = agent.EndSession(parting, holder)
	stopReporting()
}
