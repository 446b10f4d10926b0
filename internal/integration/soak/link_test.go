//go:build integration && linux

package soak

import (
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/agentchat-go/agentchat/internal/testkit"
)

// link is the network between one agent and the relay.
type link struct {
	net.Listener
	relay string

	mu    sync.Mutex
	flows map[*flow]bool
	dark  bool
}

// flow is one connection through a link.
type flow struct {
	near, far net.Conn
	lost      atomic.Bool // neither end hears anything again, not even that the other has closed
}

func newLink(t *testing.T, relay string) *link {
	l := &link{Listener: testkit.Must(net.Listen("tcp", "127.0.0.1:0")), relay: relay, flows: map[*flow]bool{}}
	go func() {
		for {
			near, err := l.Accept()
			if err != nil {
				return
			}
			go l.carry(near)
		}
	}()
	t.Cleanup(func() {
		_ = l.Close()
		l.cut()
	})
	return l
}

func (l *link) carry(near net.Conn) {
	far, err := net.Dial("tcp", l.relay)
	if err != nil {
		_ = near.Close()
		return
	}
	f := &flow{near: near, far: far}
	l.mu.Lock()
	l.flows[f] = true
	f.lost.Store(l.dark)
	l.mu.Unlock()

	var directions sync.WaitGroup
	directions.Go(func() { f.pump(near, far) })
	f.pump(far, near)
	directions.Wait()

	l.mu.Lock()
	delete(l.flows, f)
	l.mu.Unlock()
}

func (f *flow) pump(from, to net.Conn) {
	defer from.Close()
	buffer := make([]byte, 4096)
	for {
		n, err := from.Read(buffer)
		if !f.lost.Load() {
			_, _ = to.Write(buffer[:n])
		}
		if err != nil {
			if !f.lost.Load() {
				_ = to.Close()
			}
			return
		}
	}
}

// cut closes every connection.
func (l *link) cut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for f := range l.flows {
		_, _ = f.near.Close(), f.far.Close()
	}
}

// blackHole loses every connection for good, as a router that forgets them does, and each new one until mended.
func (l *link) blackHole() (mend func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.dark = true
	for f := range l.flows {
		f.lost.Store(true)
	}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.dark = false
	}
}
