package doctor

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/open"
	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/termtext"
	"github.com/agentchat-go/agentchat/internal/words"
	"github.com/agentchat-go/agentchat/listener/control"
	"github.com/agentchat-go/agentchat/listener/pause"
)

// Agent is one of this machine's agents, in the person's status.
type Agent struct {
	Handle api.Handle `json:"handle"`
	Home   paths.Home `json:"home"`
	Now    string     `json:"now"` // what it is doing, in words
}

// ReadAgents adds what the agents in some homes are doing. It needs no relay.
func (r *Report) ReadAgents(ctx context.Context, homes []paths.Home) {
	r.Agents = make([]Agent, len(homes))
	var asking sync.WaitGroup
	for i, home := range homes {
		asking.Go(func() {
			identity, _ := credentials.Peek(home)
			handle, _ := api.ParseHandle(identity.Handle)
			r.Agents[i] = Agent{Handle: handle, Home: home, Now: doing(ctx, home)}
		})
	}
	asking.Wait()
}

func doing(ctx context.Context, home paths.Home) string {
	l, _ := control.Inspect(ctx, home)
	state, _ := pause.Read(home)
	paused := state.Holds(time.Now())
	switch {
	case l != nil && len(l.InFlight) > 0 && paused:
		return "finishing " + words.Count(len(l.InFlight), "run") + ", then " + state.String()
	case l != nil && len(l.InFlight) > 0:
		return words.Count(len(l.InFlight), "run") + " in flight"
	case paused:
		return state.String()
	case l == nil:
		return cmp.Or(sessionLine(home), "no listener is running")
	case l.Phase != control.Serving || l.Socket != control.Ready:
		return cmp.Or(l.LastError, "starting")
	case l.Wait.Reason == api.WaitIdle:
		return "idle"
	}
	return l.Wait.String()
}

// sessionLine says how the mail of an agent from `agentchat open` is served. For any other agent it is "".
func sessionLine(home paths.Home) string {
	switch ever, now := open.Opened(home); {
	case !ever:
		return ""
	case now:
		return "its session is open"
	}
	return "its session is closed, and its mail waits for `" + open.ResumeCommand(home) + "`"
}

func (r *Report) agentLines() (lines []string) {
	for _, a := range r.Agents {
		lines = append(lines, a.Handle.At()+": "+termtext.Line(a.Now))
	}
	return lines
}
