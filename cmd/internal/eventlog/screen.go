package eventlog

import (
	"bytes"
	"fmt"
	"io"
	"sync"
	"time"
)

const (
	queuedWrites = 64
	// impatientWrites is the burst that an impatient Screen can take without losing any.
	impatientWrites = 1024
	// stallLimit is how long a reader may take nothing before it counts as stalled rather than slow.
	stallLimit = time.Second
)

// Screen writes to streams whose reader may stop reading, in order, without ever waiting long for it.
type Screen struct {
	queue   chan func()
	done    chan struct{}
	patient bool // waits for room in the queue, up to stallLimit

	mu      sync.Mutex
	dropped int
	closed  bool
}

// NewScreen returns a Screen, which must be closed.
func NewScreen() *Screen { return newScreen(queuedWrites, true) }

// NewImpatientScreen is NewScreen for a server, whose requests must not wait even for a reader that is only slow.
func NewImpatientScreen() *Screen { return newScreen(impatientWrites, false) }

func newScreen(writes int, patient bool) *Screen {
	s := &Screen{queue: make(chan func(), writes), done: make(chan struct{}), patient: patient}
	go func() {
		defer close(s.done)
		for write := range s.queue {
			write()
		}
	}()
	return s
}

// To returns a writer to stream that never fails.
func (s *Screen) To(stream io.Writer) io.Writer { return screenWriter{s, stream} }

// Close waits a moment for what is queued. Later writes are dropped.
func (s *Screen) Close() {
	s.mu.Lock()
	s.closed = true
	close(s.queue)
	s.mu.Unlock()
	select {
	case <-s.done:
	case <-time.After(stallLimit):
	}
}

type screenWriter struct {
	*Screen
	stream io.Writer
}

func (w screenWriter) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	full := len(w.queue) == cap(w.queue)
	if w.closed || full && (w.dropped > 0 || !w.patient) {
		w.dropped += len(data)
		return len(data), nil
	}
	text := bytes.Clone(data)
	if w.dropped > 0 {
		text = fmt.Appendf(nil, "[%d bytes were not shown, because nothing read them]\n%s", w.dropped, data)
	}
	select {
	case w.queue <- func() { _, _ = w.stream.Write(text) }:
		w.dropped = 0
	case <-time.After(stallLimit):
		w.dropped += len(data)
	}
	return len(data), nil
}
