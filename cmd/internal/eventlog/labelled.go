package eventlog

import (
	"bytes"
	"io"
	"sync"
)

// Labelled returns a writer that starts each line with a label, for output that shares a log with others'.
func Labelled(to io.Writer, label string) io.Writer { return &labelled{to: to, label: label + "| "} }

type labelled struct {
	to    io.Writer
	label string

	mu      sync.Mutex
	midLine bool
}

func (l *labelled) Write(text []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var marked []byte
	for line := range bytes.Lines(text) {
		if !l.midLine {
			marked = append(marked, l.label...)
		}
		marked = append(marked, line...)
		l.midLine = !bytes.HasSuffix(line, []byte("\n"))
	}
	_, err := l.to.Write(marked)
	return len(text), err
}
