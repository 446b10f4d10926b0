package listener

import (
	"context"
	"errors"
	"sync"

	"github.com/google/uuid"

	"github.com/agentchat-go/agentchat/internal/paths"
)

// Overhear holds a socket for an open session until ctx ends or the key is refused. It calls heard with
// true whenever the tray may have changed, and with false when the socket is lost. It acknowledges nothing.
func Overhear(ctx context.Context, agent Agent, heard func(connected bool)) error {
	c := &connection{
		agent: agent, bell: newDoorbell(), board: newBoard(Status{}), logf: func(string, ...any) {},
		dial: func(ctx context.Context) (socket, error) {
			socket, err := agent.Dial(ctx, "")
			return onlooker{socket, func(Sighting) {}}, err
		},
	}
	ctx, stop := context.WithCancel(ctx)
	var teller sync.WaitGroup
	defer teller.Wait()
	defer stop()
	teller.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-c.bell.rung:
				c.bell.take()
				heard(c.board.snapshot().Socket == Ready)
			case <-c.board.changed:
				if c.board.snapshot().Socket == Reconnecting {
					heard(false)
				}
			}
		}
	})
	return c.keep(ctx)
}

// ChargeSession counts, as one run, a turn of an open session that is started or prolonged for owed.
// If the caps forbid it, nothing is counted and the error says why. The caller has the home's Turn.
func ChargeSession(home paths.Home, caps Caps, maxCost float64, owed Owed) error {
	ledger, err := OpenLedger(home)
	if err != nil {
		return err
	}
	if hold := ledger.hold(caps, maxCost, owed.causes()); hold != nil {
		return errors.New(hold.Detail)
	}
	return errors.Join(ledger.charge(uuid.NewString(), owed.causes(), 0), ledger.settle(Outcome{}))
}
