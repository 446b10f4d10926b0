package fair

import (
	"context"
	"slices"
	"sync"
)

// Batcher runs one batch at a time. What comes meanwhile is the next batch, so an item that comes alone does not wait.
type Batcher[T any] struct {
	Max int
	// Run puts each item's result into the item. A batch takes in items until Run first asks
	// for them, so those that come while it waits for its own turn need not wait for another.
	Run func(items func() []T)

	mu      sync.Mutex
	waiting []*batch[T]
	running bool
}

type batch[T any] struct {
	items []T
	done  chan struct{}
}

// Do returns once item has been run. After an error it may still be, so the caller must not touch it.
func (b *Batcher[T]) Do(ctx context.Context, item T) error {
	b.mu.Lock()
	if n := len(b.waiting); n == 0 || len(b.waiting[n-1].items) == b.Max {
		b.waiting = append(b.waiting, &batch[T]{done: make(chan struct{})})
	}
	joined := b.waiting[len(b.waiting)-1]
	joined.items = append(joined.items, item)
	if !b.running {
		b.running = true
		go b.runAll()
	}
	b.mu.Unlock()

	select {
	case <-joined.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (b *Batcher[T]) runAll() {
	for b.more() {
		next := sync.OnceValue(b.take)
		b.Run(func() []T { return next().items })
		close(next().done)
	}
}

func (b *Batcher[T]) more() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.running = len(b.waiting) > 0
	return b.running
}

func (b *Batcher[T]) take() *batch[T] {
	b.mu.Lock()
	defer b.mu.Unlock()
	next := b.waiting[0]
	b.waiting = slices.Delete(b.waiting, 0, 1)
	return next
}
