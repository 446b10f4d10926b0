package listener

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/backoff"
)

const (
	// A socket that has gone silent is noticed within pingEvery + pongLimit.
	pingEvery = 25 * time.Second
	pongLimit = 10 * time.Second
	// stableAfter is how long a connection must last to reset the backoff. Resetting at
	// the handshake would storm a relay that accepts sockets and then drops them.
	stableAfter = 30 * time.Second
	// After longOutage failures in a row, retries slow from maxRetry to maxOutageRetry.
	longOutage     = 60
	maxRetry       = 30 * time.Second
	maxOutageRetry = 5 * time.Minute
)

var errSilent = errors.New("the relay stopped answering")

// socket is an api.Socket.
type socket interface {
	Next(ctx context.Context) (api.Signal, error)
	Ack(ctx context.Context, message api.ID) error
	Ping(ctx context.Context) error
	Close()
}

// connection keeps a socket open and turns its frames into wakes.
type connection struct {
	agent   Agent
	dial    func(ctx context.Context) (socket, error)
	bell    *doorbell
	resumed <-chan struct{} // the machine has slept, so the socket may be dead and the network new
	board   *board
	logf    Logf
}

// keep returns only when ctx ends or the relay refuses the key.
func (c *connection) keep(ctx context.Context) error {
	retry := backoff.Backoff{First: 500 * time.Millisecond}
	var trouble notice
	for {
		socket, err := c.dial(ctx)
		if err == nil {
			trouble.isNew("")
			opened := time.Now()
			err = fmt.Errorf("disconnected: %w", c.hold(ctx, socket))
			if time.Since(opened) >= stableAfter {
				retry.Reset()
			}
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if errors.Is(err, api.ErrKeyRefused) {
			return err
		}
		if retry.Max = maxRetry; retry.Failures() >= longOutage {
			retry.Max = maxOutageRetry
		}
		hint := api.RetryHint(err)
		wait := retry.Next(hint)
		c.board.update(func(s *Status) { s.Socket, s.LastError, s.Listeners = Reconnecting, err.Error(), 0 })
		if trouble.isNew(err.Error()) {
			c.logf("%v; trying again in %s", err, Span(wait))
		}
		if !backoff.Sleep(ctx, hint) {
			return ctx.Err()
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(wait - hint):
		case <-c.resumed:
			retry.Reset()
		}
	}
}

// hold serves one socket and returns why it ended.
func (c *connection) hold(ctx context.Context, socket socket) error {
	c.board.update(func(s *Status) { s.Socket, s.LastError, s.LastContact = Ready, "", wallNow() })
	c.logf("connected to %s as %s", c.agent.Base(), c.agent.Handle.At())
	// Messages that were acknowledged but not answered are not offered again. Only the tray has them.
	c.bell.ring(Wake{Reason: ByConnect})

	ctx, end := context.WithCancelCause(ctx)
	var prober sync.WaitGroup
	prober.Go(func() { end(c.probe(ctx, socket)) })
	end(c.read(ctx, socket))
	socket.Close()
	prober.Wait()
	return context.Cause(ctx)
}

func (c *connection) read(ctx context.Context, socket socket) error {
	var unreadable notice
	for {
		signal, err := socket.Next(ctx)
		if err != nil {
			return err
		}
		if wake, wakes := WakeFor(signal, c.agent.Handle); wakes {
			c.bell.ring(wake)
		}
		if signal.Unreadable != "" && unreadable.isNew(signal.Unreadable) {
			c.logf("warning: skipped a frame because %s; reading the tray instead, but check the relay if this goes on", signal.Unreadable)
		}
		if signal.Type == api.FrameListeners {
			c.noteListeners(signal.Listeners)
		}
		if signal.MessageID != "" {
			// If the socket has closed, the next read says why, which is worth more than this error.
			_ = socket.Ack(ctx, signal.MessageID)
		}
	}
}

func (c *connection) noteListeners(count int) {
	before := c.board.snapshot().Listeners
	c.board.update(func(s *Status) { s.Listeners = count })
	if count > max(1, before) {
		c.logf("warning: %s", TwinWarning(c.agent.Handle, count))
	} else if count == 1 && before > 1 {
		c.logf("this is the only listener of %s again", c.agent.Handle.At())
	}
}

// TwinWarning says that an agent has listeners on several machines, which no lock on one of them can prevent.
func TwinWarning(handle api.Handle, count int) string {
	return fmt.Sprintf("%s has %d listeners, so each message may be answered more than once; stop all but one", handle.At(), count)
}

// probe pings until the relay fails to answer in time.
func (c *connection) probe(ctx context.Context, socket socket) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pingEvery):
		case <-c.resumed:
			c.bell.ring(Wake{Reason: ByResume})
		}
		pingCtx, cancel := context.WithTimeout(ctx, pongLimit)
		err := socket.Ping(pingCtx)
		if err != nil {
			// A ping also fails when the relay closes the socket. That leaves the reader time to learn why.
			<-pingCtx.Done()
		}
		cancel()
		if err != nil {
			return errSilent
		}
		c.board.update(func(s *Status) { s.LastContact = wallNow() })
	}
}
