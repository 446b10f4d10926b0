package worktools

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/agentchat-go/agentchat/presets/box"
)

const (
	defaultTimeout = 2 * time.Minute
	// longestTimeout is within what the coding agents will wait for a tool.
	longestTimeout = 9 * time.Minute
)

type shellInput struct {
	Command string `json:"command"`
	Timeout int    `json:"timeout_seconds,omitempty" jsonschema:"120 by default, and 540 at most."`
}

func (t Tools) shell(ctx context.Context, in shellInput) (string, error) {
	limit := defaultTimeout
	if in.Timeout > 0 {
		limit = time.Duration(min(in.Timeout, int(longestTimeout.Seconds()))) * time.Second
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var printed output
	err := t.Box.Run(ctx, box.Command{
		Argv:   []string{cmp.Or(t.Box.Env.With("PATH", t.Box.Path).LookPath("/", "bash"), "/bin/sh"), "-c", in.Command},
		Stdout: &printed, Stderr: &printed,
		// sandbox.Denials knows these words.
		Blocked: func(host string) { fmt.Fprintf(&printed, "Network access to %.253q was blocked.\n", host) },
	})
	switch {
	case err == nil:
		return cmp.Or(printed.String(), "(It printed nothing.)"), nil
	case ctx.Err() != nil:
		return "", fmt.Errorf("%s\n(stopped, with a timeout of %.0f seconds)", printed.String(), limit.Seconds())
	}
	return "", fmt.Errorf("%s\n(%w)", printed.String(), err)
}

// output keeps the start and the end of what a command prints.
type output struct {
	mu         sync.Mutex
	head, tail []byte
	dropped    int
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	const half = maxResult / 2
	fits := min(len(data), half-len(o.head))
	o.head = append(o.head, data[:fits]...)
	o.tail = append(o.tail, data[fits:]...)
	if over := len(o.tail) - half; over > 0 {
		o.tail = o.tail[over:]
		o.dropped += over
	}
	return len(data), nil
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	gap := ""
	if o.dropped > 0 {
		gap = fmt.Sprintf("\n(%d bytes are left out.)\n", o.dropped)
	}
	return strings.ToValidUTF8(string(o.head)+gap+string(o.tail), "\uFFFD")
}
