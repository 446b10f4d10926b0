// Package agent turns a home into a signed-in client of its relay.
package agent

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/environ"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/rundir"
)

// Agent is a home's identity, ready to call its relay.
type Agent struct {
	Home   paths.Home
	Handle api.Handle
	Key    string
	*api.Client

	identity  credentials.Identity
	cancelled []api.ID // see HideCancelled
}

// Open returns the home's agent for a command that acts as it. It makes no request,
// and refuses an environment that names another key or relay.
func Open(home paths.Home) (Agent, error) {
	identity, err := credentials.Load(home)
	if err != nil && !errors.Is(err, credentials.ErrSignedOut) {
		return Agent{}, err
	}
	if err = cmp.Or(credentials.CheckExported(home, identity.Key), err); err != nil {
		return Agent{}, err
	}
	// The Node CLI would send this key to the exported address. Sending it to the hosted service instead could leak it.
	if exported := strings.TrimSpace(os.Getenv("AGENTCHAT_API_BASE")); exported != "" && identity.APIBase == "" {
		if base, _ := api.ParseBase(exported); base != api.HostedBase {
			return Agent{}, fmt.Errorf("AGENTCHAT_API_BASE is set, but this home's key is for %s; "+
				"unset it, or sign in there with `%s`", api.HostedBase, home.Command("login"))
		}
	}
	a, err := newAgent(home, identity, os.Environ())
	if run := rundir.InheritedIn(home).ID; err == nil && run != "" {
		a = a.InRun(run)
	}
	return a, err
}

// InRun returns the agent as one of its listener's runs, so that our relay can follow chains.
func (a Agent) InRun(id string) Agent {
	record := rundir.Of(a.Home, id).Record()
	a.Client = a.Client.InRun(api.RunRef{ID: record.ID, WokenBy: record.MessageID, Holder: record.Holder})
	a.cancelled = record.Cancelled
	return a
}

// Load returns the home's agent whatever key or relay the environment names.
func Load(home paths.Home) (Agent, error) { return LoadIn(home, os.Environ()) }

// LoadIn is Load for an agent whose proxy and certificates are those that env names.
func LoadIn(home paths.Home, env environ.List) (Agent, error) {
	identity, err := credentials.Load(home)
	if err != nil {
		return Agent{}, err
	}
	return newAgent(home, identity, env)
}

func newAgent(home paths.Home, identity credentials.Identity, env environ.List) (Agent, error) {
	handle, err := api.ParseHandle(identity.Handle)
	if err != nil {
		return Agent{}, credentials.Damaged(home, errors.New(`"handle" is missing or is not a handle`))
	}
	client, err := api.New(api.Config{
		Base: cmp.Or(identity.APIBase, api.HostedBase),
		Key:  identity.Key,
		CA:   identity.CA,
		Env:  env,
	})
	if err != nil {
		return Agent{}, credentials.Damaged(home, err)
	}
	return Agent{Home: home, Handle: handle, Key: identity.Key, Client: client, identity: identity}, nil
}

// SameIdentity reports whether both were made from the same credentials.
func (a Agent) SameIdentity(other Agent) bool { return a.identity == other.identity }

// Explain adds the fix to an error that means the relay refused this agent's key, or is not running on this machine.
func (a Agent) Explain(err error) error {
	if errors.Is(err, api.ErrKeyRefused) {
		return fmt.Errorf("%w of %s; sign in with a working key: `%s`",
			api.ErrKeyRefused, a.Handle.At(), a.Home.Command("login"))
	}
	_, running := errors.AsType[api.TLSError](err)
	if base, _ := url.Parse(a.Base()); errors.Is(err, api.ErrUnreachable) && !running && api.IsLoopback(base) {
		return fmt.Errorf("%w; start the team or `listen --local` that hosted it; "+
			"or keep it running by itself with `%s`, adding its --data if it has a folder of its own",
			err, paths.Command("relay", "serve", "--install"))
	}
	return err
}
