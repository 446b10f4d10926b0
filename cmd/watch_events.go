package cmd

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/listener/inbox"
)

type watchKind string

const (
	watchSocket watchKind = "socket"
	watchFrame  watchKind = "frame"
	watchCycle  watchKind = "cycle"
	watchError  watchKind = "error"
)

// watchEvent is one line of `watch`. It has no field for a peer's words.
type watchEvent struct {
	At   api.Time  `json:"at"`
	Kind watchKind `json:"kind"`
	// Text describes a change of the socket, or an error.
	Text string `json:"text,omitempty"`
	*api.Signal
	*cycle
}

// cycle is what a listener would have made of the wakes so far.
type cycle struct {
	WokenBy       api.WakeReason `json:"woken_by"`
	Conversations int            `json:"conversations"`
	Invites       int            `json:"invites"`
	Runs          bool           `json:"runs"`
	owed          inbox.Owed
}

func (e watchEvent) String() string {
	switch {
	case e.Kind == watchCycle && e.Runs:
		return fmt.Sprintf("cycle: %s owed, so a listener would run", e.owed)
	case e.Kind == watchCycle:
		return "cycle: nothing owed, so no run"
	case e.Kind != watchFrame:
		return e.Text
	case e.Unreadable != "":
		return "an unreadable frame"
	}
	facts := []string{e.Type}
	add := func(label, value string) {
		if value != "" {
			facts = append(facts, label+value)
		}
	}
	add("conv=", string(e.ConversationID))
	add("msg=", string(e.MessageID))
	add("invite=", string(e.InviteID))
	add("from=@", string(e.From))
	add("reason=", string(e.Reason))
	if e.System {
		facts = append(facts, "system")
	}
	return strings.Join(facts, " ")
}

// watch shows the agent's frames and the reads that follow them, until ctx ends or the key is refused.
// It takes no lock and acknowledges nothing, so a listener can work beside it.
func watch(ctx context.Context, watched agent.Agent, from []api.Handle, tell func(watchEvent)) error {
	var printing sync.Mutex
	show := func(event watchEvent) {
		printing.Lock()
		defer printing.Unlock()
		event.At = api.Time{Time: time.Now()}
		tell(event)
	}
	mail := inbox.New(inbox.Options{
		Relay:   watched.Client,
		Handle:  watched.Handle,
		OnFrame: func(frame api.Signal) { show(watchEvent{Kind: watchFrame, Signal: &frame}) },
		Logf: func(format string, args ...any) {
			show(watchEvent{Kind: watchSocket, Text: fmt.Sprintf(format, args...)})
		},
	})
	read := func(ctx context.Context) inbox.Reading {
		reading := mail.Read(ctx)
		if owed := inbox.OwedIn(reading.Tray, from); reading.Err == nil {
			seen := cycle{reading.Wakes.Why.Reason, len(owed.Cards), len(owed.Invites), !owed.Empty(), owed}
			show(watchEvent{Kind: watchCycle, cycle: &seen})
		} else if ctx.Err() == nil {
			show(watchEvent{Kind: watchError, Text: reading.Err.Error()})
		}
		return reading
	}

	watching, stop := context.WithCancel(ctx)
	var following sync.WaitGroup
	defer following.Wait()
	defer stop()
	following.Go(func() { mail.Follow(watching, read) })
	if err := mail.Connect(watching); ctx.Err() == nil {
		return watched.Explain(err)
	}
	return nil
}
