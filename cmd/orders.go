package cmd

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/local"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/listener/pause"
)

// orderFor gives the person's order to the agent with a name as it was typed.
func (a *app) orderFor(command *cobra.Command, name string, order api.Order, asJSON bool) (err error) {
	if order.Agent, err = api.ParseHandle(name); err != nil {
		return err
	}
	return a.asPerson(func(command *cobra.Command, home paths.Home, _ []string) error {
		return a.order(command, home, order, asJSON)
	})(command, nil)
}

// homeHere returns the home of a named agent that the person can steer without the relay, which may be down or the
// hosted service. If this machine has a relay, the name means the agent on that one.
func (a *app) homeHere(name string) (paths.Home, bool) {
	handle, _ := api.ParseHandle(name)
	home, found := local.HomeOf(handle)
	data, _ := paths.RelayData("")
	return home, found && !a.homeGiven() && atKeyboard() && (local.OnRelay(home, data) || !local.HasRelay(data))
}

// order has our relay pass an order on to a listener.
func (a *app) order(command *cobra.Command, home paths.Home, order api.Order, asJSON bool) error {
	box, err := openMailbox(command.Context(), home)
	if err != nil {
		return err
	}
	person := box.Agent
	if !box.Ours {
		return fmt.Errorf("%s passes on no orders; choose an agent of this machine with --as or --home instead",
			person.Base())
	}
	given, err := person.GiveOrder(command.Context(), order)
	if err != nil {
		return person.Explain(err)
	}
	if !given.Heard {
		a.say("no listener of %s is connected; it gets this when one is", given.Agent.At())
	}
	return a.report(asJSON, given, describeOrder(given.Order), true)
}

func describeOrder(order api.Order) string {
	name := order.Agent.At()
	switch order.Action {
	case api.OrderPause:
		return fmt.Sprintf("%s is %s", name, pause.State{Until: order.Until.Time})
	case api.OrderResume:
		return name + " is resumed"
	case api.OrderCancel:
		return fmt.Sprintf("told the listener of %s to cancel run %.8s", name, order.Run)
	}
	return fmt.Sprintf("told the listener of %s to run for all that is owed", name)
}
