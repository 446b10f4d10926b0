// Package fair shares what is scarce among callers, so that a busy one slows only itself.
//
// A [Queue] decides who is next, and a [Gate] lets a few through in that order. [Turns] limits
// how many may work on one thing at a time, and a [Batcher] lets many callers share one piece of work.
package fair

import (
	"cmp"
	"container/heap"
	"time"
)

// Queue serves first the caller that has used the least time while others waited, and each caller's
// items in order. This is start-time fair queueing. A Queue is not safe for concurrent use.
type Queue[T any] struct {
	// PerCaller is how many of one caller's items may be out at once. Zero means any number.
	PerCaller int

	callers map[string]*caller[T]
	ready   readyCallers[T]
	// clock is the usage of the caller served last. A newcomer starts there, so idling earns no credit.
	clock    time.Duration
	arrivals int64
	resting  map[string]bool // have nothing waiting or out, but a usage to remember
}

type caller[T any] struct {
	name    string
	items   []T
	out     int
	used    time.Duration
	arrival int64 // breaks ties
	index   int   // in ready, or -1
}

// Push adds an item of a caller's.
func (q *Queue[T]) Push(name string, item T) {
	c := q.callers[name]
	if c == nil {
		if q.callers == nil {
			q.callers, q.resting = map[string]*caller[T]{}, map[string]bool{}
		}
		c = &caller[T]{name: name, index: -1}
		q.callers[name] = c
	}
	delete(q.resting, name)
	if len(c.items) == 0 {
		c.used = max(c.used, q.clock)
	}
	c.items = append(c.items, item)
	q.place(c)
}

// Pop takes out the next item, if any may go. Done must follow.
func (q *Queue[T]) Pop() (name string, item T, ok bool) {
	if len(q.ready) == 0 {
		return "", item, false
	}
	c := heap.Pop(&q.ready).(*caller[T])
	item = c.items[0]
	clear(c.items[:1])
	c.items = c.items[1:]
	c.out++
	q.clock = max(q.clock, c.used)
	q.place(c)
	return c.name, item, true
}

// Done charges a caller for an item that Pop gave out.
func (q *Queue[T]) Done(name string, took time.Duration) {
	c := q.callers[name]
	c.out--
	c.used += took
	q.place(c)
	if c.out == 0 && len(c.items) == 0 {
		q.resting[name] = true
	}
	if len(q.ready) == 0 { // nobody is kept waiting, so nobody owes anything
		for name := range q.resting {
			delete(q.callers, name)
		}
		if len(q.resting) > 0 {
			q.resting = map[string]bool{}
		}
	}
}

// place puts c where it now belongs among those who may go.
func (q *Queue[T]) place(c *caller[T]) {
	switch {
	case c.index >= 0:
		heap.Fix(&q.ready, c.index)
	case len(c.items) > 0 && (q.PerCaller == 0 || c.out < q.PerCaller):
		q.arrivals++
		c.arrival = q.arrivals
		heap.Push(&q.ready, c)
	}
}

// readyCallers implements heap.Interface.
type readyCallers[T any] []*caller[T]

func (r readyCallers[T]) Len() int { return len(r) }

func (r readyCallers[T]) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(r[i].used, r[j].used), cmp.Compare(r[i].arrival, r[j].arrival)) < 0
}

func (r readyCallers[T]) Swap(i, j int) {
	r[i], r[j] = r[j], r[i]
	r[i].index, r[j].index = i, j
}

func (r *readyCallers[T]) Push(added any) {
	c := added.(*caller[T])
	c.index = len(*r)
	*r = append(*r, c)
}

func (r *readyCallers[T]) Pop() any {
	last := len(*r) - 1
	c := (*r)[last]
	(*r)[last] = nil
	*r = (*r)[:last]
	c.index = -1
	return c
}
