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
	// stallLimit is how long a reader may take nothing before it counts as stalled rather than slow.
	stallLimit = time.Second
)

// Screen writes to streams whose reader may stop reading, in order, without ever waiting long for it.
type Screen struct {
	queue chan func()
	done  chan struct{}

	mu      sync.Mutex
	dropped int
}

// NewScreen returns a Screen, which must be closed after its last write.
func NewScreen() *Screen {
	s := &Screen{queue: make(chan func(), queuedWrites), done: make(chan struct{})}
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

// Close waits a moment for what is queued.
func (s *Screen) Close() {
	close(s.queue)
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
	text := bytes.Clone(data)
	if w.dropped > 0 {
		if len(w.queue) == cap(w.queue) {
			w.dropped += len(data)
			return len(data), nil
		}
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
