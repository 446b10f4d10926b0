package rules

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agentchat-go/agentchat/relay/store"
)

// watcher is a socket or a held request on this node.
type watcher struct {
	agent  string
	held   bool
	socket bool
	wake   func()       // must not block
	readTo atomic.Int64 // a socket's place in its feed
}

// newWakeChannel returns a watcher's wake, and the channel that it signals. Wakes that come together count as one.
func newWakeChannel() (woken <-chan struct{}, wake func()) {
	signals := make(chan struct{}, 1)
	return signals, func() {
		select {
		case signals <- struct{}{}:
		default:
		}
	}
}

type watchers struct {
	mu      sync.Mutex
	byAgent map[string][]*watcher
}

// add refuses a held request beyond the agent's limit.
func (ws *watchers) add(w *watcher) bool {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	held := 0
	for _, other := range ws.byAgent[w.agent] {
		if other.held {
			held++
		}
	}
	if w.held && held >= MaxAgentHolds {
		return false
	}
	if ws.byAgent == nil {
		ws.byAgent = map[string][]*watcher{}
	}
	ws.byAgent[w.agent] = append(ws.byAgent[w.agent], w)
	return true
}

func (ws *watchers) remove(w *watcher) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.byAgent[w.agent] = slices.DeleteFunc(ws.byAgent[w.agent], func(other *watcher) bool { return other == w })
	if len(ws.byAgent[w.agent]) == 0 {
		delete(ws.byAgent, w.agent)
	}
}

func (ws *watchers) notify(agent string) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, w := range ws.byAgent[agent] {
		w.wake()
	}
}

// wakeHeld wakes the held requests, and lists the agents that have sockets.
func (ws *watchers) wakeHeld() (connected []string) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for agent, list := range ws.byAgent {
		for _, w := range list {
			if !w.socket {
				w.wake()
			}
		}
		if slices.ContainsFunc(list, func(w *watcher) bool { return w.socket }) {
			connected = append(connected, agent)
		}
	}
	return connected
}

// wakeBehind wakes the sockets that are not at the end of their feed.
func (ws *watchers) wakeBehind(ends []store.FeedEnd) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, end := range ends {
		for _, w := range ws.byAgent[end.Agent] {
			if w.socket && w.readTo.Load() != end.Seq {
				w.wake()
			}
		}
	}
}

func (ws *watchers) wakeAll() {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, list := range ws.byAgent {
		for _, w := range list {
			w.wake()
		}
	}
}

// Held says how a request that could wait ended.
type Held struct {
	Waited  time.Duration
	Outcome string // immediate, notified, timeout, capacity or draining
}

func (h Held) ready() bool { return h.Outcome == "immediate" || h.Outcome == "notified" }

// hold runs look until it reports that the answer is ready, or wait is over. It
// watches before it looks, so nothing slips between. It looks when the caller's
// feed moves, or the log of any project whose id is given.
func (s *core) hold(ctx context.Context, me Caller, wait time.Duration, look func(*store.Tx) (ready bool, err error),
	projects ...string,
) (Held, error) {
	if err := checkWait(wait); err != nil {
		return Held{}, err
	}
	if wait == 0 {
		_, err := read(ctx, s.db, look)
		return Held{Outcome: "immediate"}, err
	}
	moved, wake := newWakeChannel()
	w := &watcher{agent: me.Handle, held: true, wake: wake}
	admitted := s.watchers.add(w)
	defer s.watchers.remove(w)
	for _, id := range projects {
		onProject := &watcher{agent: id, wake: w.wake}
		s.watchers.add(onProject)
		defer s.watchers.remove(onProject)
	}
	started, timeout := time.Now(), time.After(wait)
	for outcome := "immediate"; ; outcome = "notified" {
		ready, err := read(ctx, s.db, func(tx *store.Tx) (bool, error) {
			if agent, _ := tx.Agent(me.Handle); agent.KeyHash != me.keyHash {
				return false, badKey()
			}
			return look(tx)
		})
		switch {
		case ready || err != nil:
			return Held{time.Since(started), outcome}, err
		case !admitted:
			return Held{Outcome: "capacity"}, nil
		}
		var ended string
		err = idle(ctx, func() {
			select {
			case <-moved:
			case <-timeout:
				ended = "timeout"
			case <-s.draining:
				ended = "draining"
			case <-ctx.Done():
			}
		})
		if err != nil || ended != "" {
			return Held{time.Since(started), ended}, err
		}
	}
}
