package rules

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

const (
	// orderLife is how long a cancel or a look waits for a listener that is reconnecting.
	// A pause or a resume stands until the next.
	orderLife = 5 * time.Minute
	// maxCancels is more than a listener can have runs in flight.
	maxCancels = 64
	// namedRuns is how many runs a refusal lists.
	namedRuns = 8
)

// GiveOrder puts an order on an agent's tray, and has its listeners read it.
func (s *Listeners) GiveOrder(ctx context.Context, me Caller, order api.Order) (api.GivenOrder, error) {
	if err := s.checkOrder(me, order); err != nil {
		return api.GivenOrder{}, err
	}
	return write(ctx, s.db, func(tx *store.Tx) (api.GivenOrder, error) {
		order := order
		if order.Action == api.OrderCancel {
			run, err := runToCancel(tx, order)
			if err != nil {
				return api.GivenOrder{}, err
			}
			order.Agent, order.Run = api.Handle(run.Agent), api.ID(run.ID)
		}
		handle := string(order.Agent)
		if agent, found := tx.LockAgent(handle); !found || agent.RemovedAt != 0 {
			return api.GivenOrder{}, noAgent(handle)
		}
		order.At = at(s.storeOrder(tx, order))
		frame := EncodeFrame(api.FrameOrder, struct{}{})
		s.signal(tx, handle, listenerSockets, frame, frame)
		return api.GivenOrder{Order: order, Heard: countListeners(tx.Sockets(handle)) > 0}, nil
	})
}

func (s *Listeners) checkOrder(me Caller, order api.Order) error {
	err := checkChoice("action", string(order.Action),
		string(api.OrderPause), string(api.OrderResume), string(api.OrderCancel), string(api.OrderLook))
	ownPause := string(order.Agent) == me.Handle && isPauseOrResume(order.Action)
	switch {
	case err != nil:
		return err
	case me.Handle != api.OwnerHandle && !ownPause:
		return forbidden("only @owner can steer an agent through the relay; an agent can pause and resume itself")
	case order.Agent == "" && order.Action != api.OrderCancel:
		return Invalid("agent must be a handle")
	case order.Action != api.OrderPause && (order.Now || !order.Until.IsZero()):
		return Invalid("now and until apply only to a pause")
	case order.Action != api.OrderCancel && order.Run != "":
		return Invalid("run applies only to a cancel")
	case !order.Until.IsZero() && !order.Until.After(s.clock()):
		return Invalid("until must be in the future")
	}
	return nil
}

func isPauseOrResume(action api.OrderAction) bool {
	return action == api.OrderPause || action == api.OrderResume
}

// runToCancel finds the one run that an order can mean.
func runToCancel(tx *store.Tx, order api.Order) (store.Run, error) {
	runs := tx.RunsInFlight(string(order.Agent), string(order.Run), namedRuns)
	switch {
	case len(runs) == 1:
		return runs[0], nil
	case len(runs) == 0 && order.Run != "":
		return store.Run{}, notFound(api.CodeNotFound, "no run in flight has that id")
	case len(runs) == 0:
		return store.Run{}, notFound(api.CodeNotFound, "no run is in flight")
	}
	names := each(runs, func(run store.Run) string { return run.ID[:min(8, len(run.ID))] + " (@" + run.Agent + ")" })
	return store.Run{}, Refuse(http.StatusConflict, api.CodeValidation,
		"several runs are in flight; name one of %s", strings.Join(names, ", "))
}

// storeOrder adds an order in place of those that it outdates, and returns its time.
func (s *Listeners) storeOrder(tx *store.Tx, order api.Order) store.Millis {
	agent := string(order.Agent)
	row := store.Order{GivenAt: s.now(), Action: string(order.Action), AtOnce: order.Now, Run: string(order.Run)}
	if !order.Until.IsZero() {
		row.EndsAt = order.Until.UnixMilli()
	}
	earlier := tx.Orders(agent)
	for i, old := range earlier {
		row.GivenAt = max(row.GivenAt, old.GivenAt+1)
		crowdedOut := old.Action == string(api.OrderCancel) && i < len(earlier)-maxCancels
		if subjectOf(old) == subjectOf(row) || crowdedOut || !s.stands(old) {
			tx.DeleteOrder(agent, old.GivenAt)
		}
	}
	tx.AddOrder(agent, row)
	return row.GivenAt
}

// subjectOf is the same for two orders if the later replaces the earlier.
func subjectOf(order store.Order) string {
	if isPauseOrResume(api.OrderAction(order.Action)) {
		return "pause"
	}
	return order.Action + " " + order.Run
}

func (s *Listeners) stands(order store.Order) bool {
	return isPauseOrResume(api.OrderAction(order.Action)) || s.since(order.GivenAt) < orderLife
}

func (s *Listeners) standingOrders(tx *store.Tx, agent string) []api.Order {
	return each(filter(tx.Orders(agent), s.stands), func(order store.Order) api.Order {
		return api.Order{
			Action: api.OrderAction(order.Action), At: at(order.GivenAt),
			Until: at(order.EndsAt), Now: order.AtOnce, Run: api.ID(order.Run),
		}
	})
}
