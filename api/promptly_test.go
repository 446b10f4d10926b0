package api

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

// oneConnection is a net.Listener in memory, for virtual time.
type oneConnection struct {
	net.Listener
	conn net.Conn
}

func (l *oneConnection) Accept() (conn net.Conn, err error) {
	if conn, l.conn = l.conn, nil; conn == nil {
		err = net.ErrClosed
	}
	return conn, err
}

func (*oneConnection) Close() error { return nil }

func TestASlowRelayIsWaitedForAndASilentOneIsNot(t *testing.T) {
	const limit, slowDisk = 250 * time.Millisecond, 2 * time.Second
	for alive, want := range map[bool]time.Duration{true: slowDisk, false: limit} {
		synctest.Test(t, func(t *testing.T) {
			near, far := net.Pipe()
			defer far.Close()
			client, _ := New(Config{Base: "http://localhost"})
			client.http.Transport.(*http.Transport).DialContext = func(context.Context, string, string) (net.Conn, error) { return near, nil }
			if alive {
				_ = http.Serve(&oneConnection{conn: far}, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					_, _ = io.ReadAll(r.Body)
					time.Sleep(slowDisk)
					_, _ = io.WriteString(w, "{}")
				}))
			}
			ctx, done := Promptly(t.Context(), limit)
			defer done()
			start := time.Now()
			_, err := client.Project("shop").BeginEdit(ctx, Touch{Paths: []string{"a"}})
			if took := time.Since(start); took != want || errors.Is(err, ErrUnreachable) == alive {
				t.Errorf("alive %v: %v after %v", alive, err, took)
			}
		})
	}
}
