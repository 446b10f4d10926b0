// Package socket is the relay's WebSocket front.
//
// An idle socket costs one goroutine, which reads. Frames are written by another
// that exists only while the agent's feed has something new, and that takes them
// from storage a page at a time: no queue builds up behind a slow reader.
package socket

import (
	"context"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/rest"
	"github.com/agentchat-go/agentchat/relay/rules"
)

// Limits that docs/protocol.md states.
const (
	MaxFrame = 4 << 10
	// MaxStrangers bounds the sockets that have not yet shown a key, and
	// MaxStrangersPerSource keeps one address from using them all.
	MaxStrangers          = 1024
	MaxStrangersPerSource = 128
	comeBackWithin        = 12 * time.Second
)

// Timing holds the front's intervals, so that tests can shorten them.
type Timing struct {
	Hello time.Duration // to send the first frame
	Ping  time.Duration // between pings
	Write time.Duration // to take a frame, or answer a ping
}

// DefaultTiming is what clients of the protocol expect.
func DefaultTiming() Timing {
	return Timing{Hello: 5 * time.Second, Ping: 45 * time.Second, Write: 10 * time.Second}
}

// Front serves /v1/ws.
type Front struct {
	rules  *rules.Service
	timing Timing
	// ctx ends when Close runs out of patience.
	ctx     context.Context
	abort   context.CancelFunc
	running sync.WaitGroup

	mu        sync.Mutex
	closed    bool
	conns     map[*conn]struct{}
	strangers int
	bySource  map[string]int
}

// New returns a front on service.
func New(service *rules.Service, timing Timing) *Front {
	ctx, abort := context.WithCancel(context.Background())
	return &Front{
		rules: service, timing: timing, ctx: ctx, abort: abort, conns: map[*conn]struct{}{}, bySource: map[string]int{},
	}
}

// Count returns the number of open sockets.
func (f *Front) Count() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.conns)
}

// Close tells every client that the relay is going away, and waits for the
// sockets to end. Once ctx ends, they no longer wait for storage.
func (f *Front) Close(ctx context.Context) {
	f.mu.Lock()
	f.closed = true
	for c := range f.conns {
		go c.close(websocket.StatusGoingAway, "Server shutting down")
	}
	f.mu.Unlock()
	defer f.abort()
	defer context.AfterFunc(ctx, f.abort)()
	f.running.Wait()
}

func (f *Front) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	source := rest.Source(request)
	if !f.admitStranger(source) {
		refusal := rules.Refuse(http.StatusTooManyRequests, api.CodeRateLimited,
			"too many sockets have not yet sent a key; try again shortly")
		// After a restart every listener comes at once. One wait for all would bring them back at once too.
		refusal.RetryAfter = time.Second + rand.N(comeBackWithin-time.Second)
		rest.WriteRefusal(w, refusal)
		return
	}
	defer f.releaseStranger(source)
	hijacker := &leanHijacker{ResponseWriter: w}
	// The server's guard has already checked the origin.
	ws, err := websocket.Accept(hijacker, request, &websocket.AcceptOptions{InsecureSkipVerify: true})
	if err != nil {
		return
	}
	ws.SetReadLimit(MaxFrame)
	c := &conn{front: f, ws: ws, raw: hijacker.conn, pumping: true}
	if !f.track(c) {
		c.close(websocket.StatusGoingAway, "Server shutting down")
		return
	}
	if refusal := c.handshake(request); refusal != nil {
		c.close(refusal.Code, refusal.Reason)
		f.untrack(c)
		return
	}
	// Returning frees the request, and this goroutine's grown stack.
	f.running.Go(c.serve)
}

func (f *Front) admitStranger(source string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed || f.strangers >= MaxStrangers || f.bySource[source] >= MaxStrangersPerSource {
		return false
	}
	f.strangers++
	f.bySource[source]++
	f.running.Add(1)
	return true
}

func (f *Front) releaseStranger(source string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.strangers--
	if f.bySource[source]--; f.bySource[source] == 0 {
		delete(f.bySource, source)
	}
	f.running.Done()
}

func (f *Front) track(c *conn) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.closed {
		f.conns[c] = struct{}{}
	}
	return !f.closed
}

func (f *Front) untrack(c *conn) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.conns, c)
}
