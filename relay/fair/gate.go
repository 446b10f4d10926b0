package fair

import (
	"context"
	"sync"
	"time"
)

// Gate has a number of places, which it gives out in the order of a Queue.
type Gate struct {
	mu    sync.Mutex
	free  int
	queue Queue[*waiter]
}

type waiter struct {
	admitted chan struct{}
	gone     bool
}

// NewGate returns a gate of which no caller gets more than perCaller places at once.
func NewGate(places, perCaller int) *Gate {
	return &Gate{free: places, queue: Queue[*waiter]{PerCaller: perCaller}}
}

// Enter waits for a place. The caller must call leave, once.
func (g *Gate) Enter(ctx context.Context, caller string) (leave func(), err error) {
	w := &waiter{admitted: make(chan struct{})}
	g.mu.Lock()
	g.queue.Push(caller, w)
	g.admitLocked()
	g.mu.Unlock()

	select {
	case <-w.admitted:
		entered := time.Now()
		return func() {
			g.mu.Lock()
			defer g.mu.Unlock()
			g.leaveLocked(caller, time.Since(entered))
		}, nil
	case <-ctx.Done():
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	select {
	case <-w.admitted:
		g.leaveLocked(caller, 0)
	default:
		w.gone = true
	}
	return nil, ctx.Err()
}

func (g *Gate) leaveLocked(caller string, took time.Duration) {
	g.free++
	g.queue.Done(caller, took)
	g.admitLocked()
}

func (g *Gate) admitLocked() {
	for g.free > 0 {
		caller, w, ok := g.queue.Pop()
		switch {
		case !ok:
			return
		case w.gone:
			g.queue.Done(caller, 0)
		default:
			g.free--
			close(w.admitted)
		}
	}
}
