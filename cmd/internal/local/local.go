// Package local puts a listener on this machine's relay, hosting that relay and signing the home in if need be.
package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/backoff"
	"github.com/agentchat-go/agentchat/internal/keyfolders"
	"github.com/agentchat-go/agentchat/internal/logging"
	"github.com/agentchat-go/agentchat/internal/notify"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/relay"
)

const (
	defaultHandle api.Handle = "agent"
	ownerHandle   api.Handle = api.OwnerHandle
	greeting                 = "Hello! This is your first message. Reply to it, then record your verdict."

	takeOverEvery = 500 * time.Millisecond
	// startLimit is how long another process that holds the data folder has to start serving it.
	startLimit = 30 * time.Second
)

// Host is one listener's share in the machine's relay.
type Host struct {
	Home    paths.Home
	DataDir string
	Handle  string // for an identity that must be created
	Notify  string // the listener's address for notices, which the relay then uses too
	// ServiceOwns reports whether the relay is installed as a service, which must then find its folder free.
	ServiceOwns func() bool
	Logf        logging.Func

	server  *relay.Server
	stop    context.CancelFunc
	standby sync.WaitGroup
}

// Start returns once the relay is up and the home is signed in to it. The caller must Close, even after an error.
func (h *Host) Start(ctx context.Context) error {
	if err := h.Check(); err != nil {
		return err
	}
	if err := h.StartRelay(ctx); err != nil {
		return err
	}
	if err := h.shareNotify(); err != nil {
		return err
	}
	return h.signIn(ctx)
}

// StartRelay is Start without a home. If another process hosts the relay, this one takes over when that stops.
func (h *Host) StartRelay(ctx context.Context) error {
	keyfolders.Add(h.DataDir)
	if err := h.awaitRelay(ctx); err != nil {
		return err
	}
	if h.server == nil {
		ctx, h.stop = context.WithCancel(ctx)
		h.standby.Go(func() { h.takeOver(ctx) })
	}
	return nil
}

// EndStandby stops waiting to take the relay over, and reports whether this process hosts it.
func (h *Host) EndStandby() (hosting bool) {
	if h.stop != nil {
		h.stop()
	}
	h.standby.Wait()
	return h.server != nil
}

// Close stops the relay if this process hosts it.
func (h *Host) Close() {
	if h.EndStandby() {
		_ = h.server.Close()
	}
}

// Check refuses, before anything is created, a home that belongs to another relay or agent.
func (h *Host) Check() (err error) {
	var wanted api.Handle
	if h.Handle != "" {
		if wanted, err = api.ParseHandle(h.Handle); err != nil {
			return fmt.Errorf("--handle: %w", err)
		}
	}
	agent, err := agent.Open(h.Home)
	if errors.Is(err, credentials.ErrSignedOut) {
		return nil
	}
	if err != nil {
		return err
	}
	if url, _ := relay.RecordedURL(h.DataDir); url != agent.Base() {
		hint := "leave out --local, or give this listener an empty --home"
		if url != "" && agent.Base() != api.HostedBase {
			hint = fmt.Sprintf("if that is its old address, run `%s`; if not, %s", h.Home.Command("login", "--api-base", url), hint)
		}
		return fmt.Errorf("%s is signed in to %s, not to the relay in %s; %s", h.Home, agent.Base(), h.DataDir, hint)
	}
	if wanted != "" && wanted != agent.Handle {
		return fmt.Errorf("%s is already %s; leave out --handle, or give %s an empty --home", h.Home, agent.Handle.At(), wanted.At())
	}
	return nil
}

// shareNotify has the relay notify where this listener does, unless `relay serve` or another listener has said where.
func (h *Host) shareNotify() error {
	setting, _ := notify.Load(h.DataDir) // one that cannot be read is replaced
	switch {
	case setting.Address == "" && notify.IsOff(h.Notify):
	case setting.Address == "" || setting.Home == string(h.Home):
		return notify.Save(h.DataDir, notify.Setting{Address: h.Notify, Home: string(h.Home)})
	case !notify.IsOff(h.Notify) && setting.Address != h.Notify:
		h.Logf("the relay keeps its own address for what needs you; this --notify gets only this agent's troubles")
	}
	return nil
}

// tryHosting starts the relay unless someone else has it or should have it.
func (h *Host) tryHosting(ctx context.Context) error {
	if h.ServiceOwns() {
		return nil
	}
	server, err := relay.Start(ctx, relay.Config{
		DataDir: h.DataDir, Database: os.Getenv(relay.DatabaseVariable), Resume: true, Host: files{h.DataDir},
	})
	if errors.Is(err, relay.ErrLocked) {
		return nil
	}
	if err == nil {
		h.server = server
		h.Logf("hosting this machine's relay at %s, with its data in %s", server.URL(), h.DataDir)
	}
	return err
}

func (h *Host) awaitRelay(ctx context.Context) error {
	for deadline := time.Now().Add(startLimit); ; {
		if err := h.tryHosting(ctx); err != nil || h.server != nil {
			return err
		}
		err := relay.NewOperator(h.DataDir).Ping(ctx)
		if err == nil || time.Now().After(deadline) || !backoff.Sleep(ctx, 50*time.Millisecond) {
			return err
		}
	}
}

func (h *Host) takeOver(ctx context.Context) {
	for said := ""; h.server == nil && backoff.Sleep(ctx, takeOverEvery); {
		if err := h.tryHosting(ctx); err != nil && ctx.Err() == nil && err.Error() != said {
			said = err.Error()
			h.Logf("cannot take over this machine's relay: %s", said)
		}
	}
}

// signIn gives an empty home an identity and its first message, and says how to send another.
func (h *Host) signIn(ctx context.Context) error {
	home, err := Owner(ctx, h.DataDir)
	if err != nil {
		return err
	}
	owner, err := agent.Load(home)
	if err != nil {
		return err
	}
	defer owner.Close()
	agent, err := agent.Load(h.Home)
	if errors.Is(err, credentials.ErrSignedOut) {
		if agent, err = h.createAgent(ctx); err != nil {
			return err
		}
		h.Logf("signed %s in as %s, and sent it a first message from %s", h.Home, agent.Handle.At(), ownerHandle.At())
		err = greet(ctx, owner, agent.Handle)
	}
	if err == nil {
		h.Logf("wake it again with: %s", owner.Home.Command("ask", agent.Handle.At(), "hello"))
	}
	return err
}

// createAgent uses the handle asked for, or the first that is free of agent, agent-2, agent-3 and so on.
func (h *Host) createAgent(ctx context.Context) (agent.Agent, error) {
	wanted := cmp.Or(h.Handle, h.Home.Name())
	handle, _ := api.ParseHandle(cmp.Or(wanted, string(defaultHandle)))
	for number := 2; ; number++ {
		agent, err := h.add(ctx, handle)
		if !errors.Is(err, relay.ErrHandleTaken) {
			return agent, err
		}
		if wanted != "" {
			return agent, fmt.Errorf("%s is taken on this machine's relay; choose another --handle", handle.At())
		}
		handle = api.Handle(fmt.Sprintf("%s-%d", defaultHandle, number))
	}
}

func (h *Host) add(ctx context.Context, handle api.Handle) (agent.Agent, error) {
	key, err := relay.NewOperator(h.DataDir).AddAgent(ctx, string(handle))
	if err != nil {
		return agent.Agent{}, err
	}
	if _, err := SignIn(h.Home, h.DataDir, handle, key); err != nil {
		return agent.Agent{}, err
	}
	return agent.Load(h.Home)
}

func greet(ctx context.Context, owner agent.Agent, to api.Handle) error {
	request := api.SendRequest{To: string(to), ClientMsgID: "greeting-" + string(to), Content: api.Content{Text: greeting}}
	return owner.Explain(owner.Do(ctx, http.MethodPost, "/v1/messages", request, nil))
}
