package inbox

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/backoff"
	"github.com/agentchat-go/agentchat/internal/chans"
	"github.com/agentchat-go/agentchat/internal/logging"
	"github.com/agentchat-go/agentchat/internal/words"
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

// Connection is how the socket is doing.
type Connection struct {
	// Err is why it is down, or nil while it is up.
	Err         error
	LastContact time.Time
}

// Connect keeps a socket open. It returns only when ctx ends or the relay refuses the key.
func (in *Inbox) Connect(ctx context.Context) error {
	retry := backoff.Backoff{First: 500 * time.Millisecond}
	var trouble logging.Once
	for {
		socket, err := in.Relay.Dial(ctx, in.Instance)
		if err == nil {
			trouble.Reset()
			opened := time.Now()
			err = fmt.Errorf("disconnected: %w", in.serve(ctx, socket))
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
		retry.Max = maxRetry
		if retry.Failures() >= longOutage {
			retry.Max = maxOutageRetry
		}
		hint := api.RetryHint(err)
		wait := retry.Next(hint)
		in.changeConnection(func(c *Connection) { c.Err = err })
		if trouble.IsNew(err.Error()) {
			in.Logf("%v; trying again in %s", err, words.Duration(wait))
		}
		// The end of a sleep cuts our own backoff short, but not the wait that the relay asked for.
		if !backoff.Sleep(ctx, hint) {
			return ctx.Err()
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(wait - hint):
		case <-in.resumed:
			retry.Reset()
		}
	}
}

// Resumed says that the machine has slept, so the socket may be dead and the network new.
func (in *Inbox) Resumed() { chans.Signal(in.resumed) }

// serve uses one socket and returns why it ended.
func (in *Inbox) serve(ctx context.Context, socket api.Socket) error {
	in.changeConnection(func(c *Connection) { c.Err, c.LastContact = nil, time.Now() })
	in.Logf("connected to %s as %s", in.Relay.Base(), in.Handle.At())
	// Messages that were acknowledged but not answered are not offered again. Only the tray has them.
	in.Wake(Wake{Reason: api.WakeConnect})
	if in.OnConnect != nil {
		in.OnConnect()
	}

	ctx, end := context.WithCancelCause(ctx)
	var pinging sync.WaitGroup
	pinging.Go(func() { end(in.ping(ctx, socket)) })
	end(in.receive(ctx, socket))
	socket.Close()
	pinging.Wait()
	return context.Cause(ctx)
}

// ping returns when the relay fails to answer in time.
func (in *Inbox) ping(ctx context.Context, socket api.Socket) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pingEvery):
		case <-in.resumed:
			in.Wake(Wake{Reason: api.WakeResume})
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
		in.changeConnection(func(c *Connection) { c.LastContact = time.Now() })
	}
}

func (in *Inbox) changeConnection(change func(*Connection)) {
	in.connectionMu.Lock()
	defer in.connectionMu.Unlock()
	change(&in.connection)
	if in.OnConnection != nil {
		in.OnConnection(in.connection)
	}
}
