package fair

import (
	"context"
	"sync"
)

// Turns lets a few work on each key at once, and the rest wait in the order in which they came.
// The zero value lets one.
type Turns struct {
	AtOnce int

	mu    sync.Mutex
	lines map[string]*line
}

type line struct {
	working chan struct{}
	members int // working or waiting
}

// Take waits for a turn, which Release ends.
func (t *Turns) Take(ctx context.Context, key string) error {
	select {
	case t.join(key).working <- struct{}{}:
		return nil
	case <-ctx.Done():
		t.quit(key)
		return ctx.Err()
	}
}

// TryTake takes a turn if that needs no wait.
func (t *Turns) TryTake(key string) bool {
	select {
	case t.join(key).working <- struct{}{}:
		return true
	default:
		t.quit(key)
		return false
	}
}

// Release ends a turn.
func (t *Turns) Release(key string) { <-t.quit(key).working }

// Count returns how many have a turn at key, or wait for one.
func (t *Turns) Count(key string) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	if l := t.lines[key]; l != nil {
		return l.members
	}
	return 0
}

func (t *Turns) join(key string) *line {
	t.mu.Lock()
	defer t.mu.Unlock()
	l := t.lines[key]
	if l == nil {
		if t.lines == nil {
			t.lines = map[string]*line{}
		}
		l = &line{working: make(chan struct{}, max(t.AtOnce, 1))}
		t.lines[key] = l
	}
	l.members++
	return l
}

func (t *Turns) quit(key string) *line {
	t.mu.Lock()
	defer t.mu.Unlock()
	l := t.lines[key]
	if l.members--; l.members == 0 {
		delete(t.lines, key)
	}
	return l
}
