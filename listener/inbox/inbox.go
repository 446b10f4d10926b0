// Package inbox says what an agent is owed. It holds the agent's socket and reads its tray.
//
// A frame is only a hint, called a wake. The tray is the truth, and a wake is a reason to read it.
// The listener, an open session's companion and `agentchat watch` all follow their mail through an Inbox.
package inbox

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/backoff"
	"github.com/agentchat-go/agentchat/internal/chans"
	"github.com/agentchat-go/agentchat/internal/logging"
)

// ReadLimit bounds one request to the relay, so that a stalled one only delays a wake.
const ReadLimit = 10 * time.Second

// ackDelay keeps the relay's synced write of an acknowledgement out of the way of the wake.
const ackDelay = 20 * time.Millisecond

// Relay is the part of an api.Client that an Inbox uses.
type Relay interface {
	Base() string
	Dial(ctx context.Context, instance string) (api.Socket, error)
	TrayCounts(ctx context.Context) (api.TrayCounts, error)
}

// Options says whose mail to follow, and whom to tell about the socket.
type Options struct {
	Relay  Relay
	Handle api.Handle
	// Instance names a listener to the relay. Without one the Inbox is an onlooker, and acknowledges nothing.
	Instance string

	// Each of these may be nil.
	OnConnection func(Connection)
	OnConnect    func() // of each new socket
	OnFrame      func(api.Signal)
	Logf         logging.Func
}

// Inbox follows one agent's mail. It is safe for concurrent use.
type Inbox struct {
	Options
	woken   chan struct{}
	resumed chan struct{}

	mu        sync.Mutex
	wakes     Wakes
	readRetry backoff.Backoff

	connectionMu sync.Mutex // held while OnConnection is told, so that it hears of changes in order
	connection   Connection
}

// New returns an Inbox that is not connected yet.
func New(options Options) *Inbox {
	if options.Logf == nil {
		options.Logf = logging.Discard
	}
	return &Inbox{
		Options:   options,
		woken:     make(chan struct{}, 1),
		resumed:   make(chan struct{}, 1),
		readRetry: backoff.Backoff{First: 500 * time.Millisecond, Max: time.Minute},
	}
}

// receive turns a socket's frames into wakes, until the socket ends.
func (in *Inbox) receive(ctx context.Context, socket api.Socket) error {
	var unreadable logging.Once
	for {
		frame, err := socket.Next(ctx)
		if err != nil {
			return err
		}
		if in.OnFrame != nil {
			in.OnFrame(frame)
		}
		if wake, wakes := wakeFor(frame, in.Handle); wakes {
			in.Wake(wake)
		}
		if frame.Unreadable != "" && unreadable.IsNew(frame.Unreadable) {
			in.Logf("warning: skipped a frame because %s; reading the tray instead, but check the relay if this goes on",
				frame.Unreadable)
		}
		if frame.MessageID != "" && in.Instance != "" {
			// If the socket has closed by then, the message is offered again, which is harmless.
			time.AfterFunc(ackDelay, func() { _ = socket.Ack(ctx, frame.MessageID) })
		}
	}
}

// Wake notes a reason to read the tray. It never blocks, and any number of wakes fold into one read.
func (in *Inbox) Wake(wake Wake) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.wakes.add(wake)
	chans.Signal(in.woken)
}

// Woken has a value whenever a wake has come since the last read began.
func (in *Inbox) Woken() <-chan struct{} { return in.woken }

// Reading is one read of the tray, with the wakes that came before it. Those are given even if it failed.
type Reading struct {
	Wakes Wakes
	Tray  api.TrayCounts
	Err   error
	// RetryIn is how long to wait after Err.
	RetryIn time.Duration
}

// Read takes the wakes and only then reads the tray. In the other order, a wake in between would be lost.
func (in *Inbox) Read(ctx context.Context) Reading {
	reading := Reading{Wakes: in.takeWakes()}
	ctx, cancel := context.WithTimeout(ctx, ReadLimit)
	defer cancel()
	tray, err := in.Relay.TrayCounts(ctx)

	in.mu.Lock()
	defer in.mu.Unlock()
	if err != nil {
		reading.Err = fmt.Errorf("cannot read the tray: %w", err)
		reading.RetryIn = in.readRetry.Next(api.RetryHint(err))
		return reading
	}
	in.readRetry.Reset()
	reading.Tray = tray
	return reading
}

func (in *Inbox) takeWakes() Wakes {
	in.mu.Lock()
	defer in.mu.Unlock()
	select {
	case <-in.woken:
	default:
	}
	taken := in.wakes
	in.wakes = Wakes{}
	return taken
}

// Follow calls read after every wake, until ctx ends. That function calls Read, so that it can do its
// own work around it. A read that fails is tried again.
func (in *Inbox) Follow(ctx context.Context, read func(context.Context) Reading) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-in.woken:
		}
		if reading := read(ctx); reading.Err != nil && backoff.Sleep(ctx, reading.RetryIn) {
			in.Wake(reading.Wakes.Why)
		}
	}
}
