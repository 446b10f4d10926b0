// Package eventlog writes one timestamped line per event.
package eventlog

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/agentchat-go/agentchat/internal/termtext"
)

// Log writes each line to all of its sinks. It is safe for concurrent use.
type Log struct {
	mu    sync.Mutex
	sinks []io.Writer
}

// New returns a log on the given sinks.
func New(sinks ...io.Writer) *Log { return &Log{sinks: sinks} }

// Printf writes one line, whatever the arguments hold.
func (l *Log) Printf(format string, args ...any) {
	_, _ = fmt.Fprintf(l, "%s %s\n", time.Now().Format(time.DateTime), termtext.Line(fmt.Sprintf(format, args...)))
}

// Write passes text on as it is. A sink that fails does not stop the others.
func (l *Log) Write(text []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, sink := range l.sinks {
		_, _ = sink.Write(text)
	}
	return len(text), nil
}
