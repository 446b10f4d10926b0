package hooks

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/agentchat-go/agentchat/internal/hostsession"
	"github.com/agentchat-go/agentchat/internal/paths"
)

const (
	// linkVersion is the form of what follows. A companion that meets another makes way for a new one.
	linkVersion = 1
	// replyLimit outlasts a companion's look at the tray.
	replyLimit = lookLimit + time.Second
	// maxSocketPath is what every system allows.
	maxSocketPath = 100
)

// A hook sends its session's companion one request, over a socket in the home, and reads one reply.
type request struct {
	Version int     `json:"version"`
	Event   Event   `json:"event"` // the zero Event only asks for the state
	Choices Choices `json:"choices"`
	Wait    bool    `json:"wait,omitempty"` // reply only when the session is to be woken, or never will be
}

type reply struct {
	Answer Answer `json:"answer"`
	State  State  `json:"state"`
	Wake   bool   `json:"wake,omitempty"`
}

// errNoCompanion means that nobody took the request.
var errNoCompanion = errors.New("the session's companion is not running")

// atSocket calls use with a name for a session's socket. A long one only fits from its own folder.
func atSocket[T any](home paths.Home, id string, use func(network, name string) (T, error)) (T, error) {
	path := hostsession.File(home, id, ".sock")
	if len(path) <= maxSocketPath {
		return use("unix", path)
	}
	if here, err := os.Getwd(); err == nil {
		defer os.Chdir(here) //nolint:errcheck // it was there a moment ago
	}
	if err := os.Chdir(filepath.Dir(path)); err != nil {
		return *new(T), err
	}
	return use("unix", filepath.Base(path))
}

func call(ctx context.Context, home paths.Home, id string, r request) (answer reply, err error) {
	conn, err := atSocket(home, id, net.Dial)
	if err != nil {
		return answer, errNoCompanion
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if !r.Wait {
		_ = conn.SetDeadline(time.Now().Add(replyLimit))
	}
	r.Version = linkVersion
	if err = json.NewEncoder(conn).Encode(r); err == nil {
		err = json.NewDecoder(conn).Decode(&answer)
	}
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return answer, errors.New("the session's companion does not answer")
	case err != nil && !r.Wait:
		return answer, errNoCompanion // it was just ending
	}
	return answer, nil
}

// Open is an open session of a home.
type Open struct {
	Host      string    `json:"host"`
	ID        string    `json:"id"`
	Dir       string    `json:"dir"`
	PID       int       `json:"pid"`
	StartedAt time.Time `json:"started_at"`
	State
}

// Sessions lists a home's open sessions, newest first.
func Sessions(ctx context.Context, home paths.Home) []Open {
	entries, _ := hostsession.List(home)
	open := []Open{}
	for _, entry := range entries {
		answer, err := call(ctx, home, entry.ID, request{})
		if err != nil {
			answer.State.Why = err.Error()
		}
		open = append(open, Open{entry.Host, entry.ID, entry.Dir, entry.Process.PID, entry.StartedAt, answer.State})
	}
	return open
}
