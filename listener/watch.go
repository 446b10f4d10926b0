package listener

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/backoff"
)

// Sighting is one thing that Watch saw. Like everything here, it has no field for a peer's words.
type Sighting struct {
	At   api.Time `json:"at"`
	Kind string   `json:"kind"` // socket, frame, cycle or error
	// Text describes a change of the socket, or an error.
	Text        string `json:"text,omitempty"`
	*api.Signal        // a frame
	*Cycle
}

// Cycle is what a listener would have made of the wakes so far.
type Cycle struct {
	WokenBy       Reason `json:"woken_by"`
	Conversations int    `json:"conversations"`
	Invites       int    `json:"invites"`
	Runs          bool   `json:"runs"`
	owed          Owed
}

func (s Sighting) String() string {
	switch {
	case s.Cycle != nil && s.Runs:
		return fmt.Sprintf("cycle: %s owed, so a listener would run", s.owed)
	case s.Cycle != nil:
		return "cycle: nothing owed, so no run"
	case s.Signal == nil:
		return s.Text
	case s.Unreadable != "":
		return "an unreadable frame"
	}
	facts := []string{s.Type}
	add := func(label, value string) {
		if value != "" {
			facts = append(facts, label+value)
		}
	}
	add("conv=", string(s.ConversationID))
	add("msg=", string(s.MessageID))
	add("invite=", string(s.InviteID))
	add("from=@", string(s.From))
	add("reason=", string(s.Reason))
	if s.System {
		facts = append(facts, "system")
	}
	return strings.Join(facts, " ")
}

// Watch shows the frames that the agent gets and the cycles that they would start, until ctx ends or the
// key is refused. It takes no lock, runs nothing and acknowledges nothing, so a listener can work beside it.
func Watch(ctx context.Context, agent Agent, from []api.Handle, show func(Sighting)) error {
	var showing sync.Mutex
	see := func(s Sighting) {
		showing.Lock()
		defer showing.Unlock()
		s.At = api.Time{Time: time.Now()}
		show(s)
	}
	c := &connection{
		agent: agent, bell: newDoorbell(), board: newBoard(Status{}),
		logf: func(format string, args ...any) { see(Sighting{Kind: "socket", Text: fmt.Sprintf(format, args...)}) },
		dial: func(ctx context.Context) (socket, error) {
			socket, err := agent.Dial(ctx, "")
			return onlooker{socket, see}, err
		},
	}
	watching, stop := context.WithCancel(ctx)
	var cycles sync.WaitGroup
	defer cycles.Wait()
	defer stop()
	cycles.Go(func() {
		for {
			select {
			case <-watching.Done():
				return
			case <-c.bell.rung:
			}
			woken := c.bell.take().why
			tray, err := agent.TrayCounts(watching)
			if owed := OwedIn(tray, from); err == nil {
				see(Sighting{Kind: "cycle", Cycle: &Cycle{woken.Reason, len(owed.Cards), len(owed.Invites), !owed.Empty(), owed}})
			} else if watching.Err() == nil {
				see(Sighting{Kind: "error", Text: "cannot read the tray: " + err.Error()})
				backoff.Sleep(watching, max(time.Second, api.RetryHint(err)))
			}
		}
	})
	if err := c.keep(watching); ctx.Err() == nil {
		return agent.Explain(err)
	}
	return nil
}

// onlooker shows each frame and leaves it unacknowledged.
type onlooker struct {
	socket
	see func(Sighting)
}

func (o onlooker) Next(ctx context.Context) (api.Signal, error) {
	signal, err := o.socket.Next(ctx)
	if err == nil {
		o.see(Sighting{Kind: "frame", Signal: &signal})
	}
	return signal, err
}

func (onlooker) Ack(context.Context, api.ID) error { return nil }
