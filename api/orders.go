package api

import (
	"context"
	"net/http"
)

// OrderAction is what an Order asks of a listener.
type OrderAction ID

// The actions. None has any text, so a relay can neither give a task nor change what a listener runs.
const (
	OrderPause  OrderAction = "pause"
	OrderResume OrderAction = "resume"
	OrderCancel OrderAction = "cancel" // one run
	OrderLook   OrderAction = "look"   // at the tray, and run for all that is owed
)

// UnmarshalJSON implements json.Unmarshaler.
func (a *OrderAction) UnmarshalJSON(data []byte) error { return (*ID)(a).UnmarshalJSON(data) }

// Order is the owner's word to an agent's listeners, on any machine. Our relay keeps it on the agent's tray.
type Order struct {
	// Agent may be left out of a cancel, which then looks among all agents' runs.
	Agent  Handle      `json:"agent,omitempty"`
	Action OrderAction `json:"action"`
	// Until ends a pause. Without it the pause lasts until a resume.
	Until Time `json:"until,omitzero"`
	// Now makes a pause stop the runs in flight.
	Now bool `json:"now,omitempty"`
	// Run is the run to cancel. A request may give the start of its id, or nothing if only one is in flight.
	Run ID `json:"run,omitempty"`
	// At is set by the relay. Each of an agent's orders is later than the last.
	At Time `json:"at,omitzero"`
}

// GivenOrder is an Order as the relay has stored it.
type GivenOrder struct {
	Order
	// Heard says that a listener of the agent is connected.
	Heard bool `json:"heard"`
}

// GiveOrder passes an order through our relay. Any agent may pause and resume itself; the rest is for the owner.
func (c *Client) GiveOrder(ctx context.Context, order Order) (given GivenOrder, err error) {
	err = c.Do(ctx, http.MethodPost, "/v1/orders", order, &given)
	return given, err
}
