// Package steer pauses and resumes the agents of this machine.
package steer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/local"
	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/keyfolders"
	"github.com/agentchat-go/agentchat/internal/mailbox"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/listener/control"
	"github.com/agentchat-go/agentchat/listener/pause"
)

// relayLimit keeps an unreachable relay from holding up a pause, which works without it.
const relayLimit = 5 * time.Second

// Result is a pause or a resume that a home has taken.
type Result struct {
	api.Order
	Home     paths.Home `json:"home"`
	InFlight int        `json:"runs_in_flight"`
	// RelayError is why the agent's other machines could not be told.
	RelayError string `json:"relay_error,omitempty"`
}

// Pause carries out an order to pause or to resume in a home. It then has our relay tell the agent's other machines.
func Pause(ctx context.Context, home paths.Home, order api.Order) (Result, error) {
	identity, err := credentials.Peek(home)
	if err != nil {
		return Result{}, err
	}
	order.Agent, _ = api.ParseHandle(identity.Handle)
	var state pause.State
	if order.Action == api.OrderPause {
		state = pause.State{Since: time.Now(), Until: order.Until.Time}
	}
	if err := pause.Write(home, state); err != nil {
		return Result{}, err
	}
	if err := control.FollowPause(ctx, home, order.Now); err != nil {
		return Result{}, err
	}
	result := Result{Order: order, Home: home}
	if status, _ := control.Inspect(ctx, home); status != nil {
		result.InFlight = len(status.InFlight)
	}
	if err := tellRelay(ctx, home, order); err != nil {
		result.RelayError = err.Error()
	}
	return result, nil
}

func tellRelay(ctx context.Context, home paths.Home, order api.Order) error {
	ctx, cancel := context.WithTimeout(ctx, relayLimit)
	defer cancel()
	self, err := agent.Load(home)
	if err != nil {
		return err
	}
	box, err := mailbox.Open(ctx, self)
	if err != nil || !box.Ours {
		return err
	}
	given, err := self.GiveOrder(ctx, order)
	if err != nil {
		return err
	}
	// Or this home would obey it once more, perhaps after a later order that the relay never had.
	_, _, err = pause.Obey(home, []api.Order{given.Order})
	return err
}

// Homes lists every signed-in home that this user has used, also those that were only ever given with --home.
func Homes() (homes []paths.Home) {
	known := local.Homes()
	for _, folder := range slices.Sorted(slices.Values(keyfolders.List())) {
		known = append(known, paths.Home(folder))
	}
	seen := map[string]bool{}
	for _, home := range known {
		if folder := paths.Real(string(home)); !seen[folder] && local.SignedIn(home) {
			seen[folder] = true
			homes = append(homes, home)
		}
	}
	return homes
}

// PauseAll goes to all homes at once, so that one run's slow end keeps no other going. It returns those that worked.
func PauseAll(ctx context.Context, homes []paths.Home, order api.Order) ([]Result, error) {
	results, errs := make([]Result, len(homes)), make([]error, len(homes))
	var pausing sync.WaitGroup
	for i, home := range homes {
		pausing.Go(func() {
			if results[i], errs[i] = Pause(ctx, home, order); errs[i] != nil {
				errs[i] = fmt.Errorf("%s: %w", home, errs[i])
			}
		})
	}
	pausing.Wait()
	return slices.DeleteFunc(results, func(r Result) bool { return r.Home == "" }), errors.Join(errs...)
}
