package socket

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/rules"
)

const (
	// storageRetry is the pause before a feed is read again after a failure.
	storageRetry = time.Second
	// closeGrace is how long a client has to answer a close frame.
	closeGrace = time.Second
	// maxPendingAcks is where the reader stops taking more until they are stored.
	maxPendingAcks = 256
)

type conn struct {
	front     *Front
	ws        *websocket.Conn
	raw       net.Conn
	feed      *rules.Feed
	acks      bool // the client acknowledges messages
	heartbeat bool

	mu        sync.Mutex
	ended     bool
	pumping   bool // also true until the handshake is over
	again     bool // the feed moved while it was being pumped
	pinger    *time.Timer
	delivered []string // acknowledged, not yet stored
	storing   bool
}

// serve reads until the socket ends.
func (c *conn) serve() {
	c.mu.Lock()
	c.pinger = time.AfterFunc(c.front.timing.Ping, c.ping)
	c.mu.Unlock()
	c.front.running.Go(c.pump)
	for {
		_, data, err := c.ws.Read(context.Background())
		if err != nil {
			break
		}
		c.receive(data)
	}
	c.mu.Lock()
	c.ended = true
	c.pinger.Stop()
	c.mu.Unlock()
	_ = c.ws.CloseNow()
	c.feed.Close(c.front.ctx)
	c.front.untrack(c)
}

// receive ignores all frames but two, as the protocol asks.
func (c *conn) receive(data []byte) {
	var frame struct {
		api.Ack
		Payload api.ReadAckPayload `json:"payload"`
	}
	if json.Unmarshal(data, &frame) != nil {
		return
	}
	switch {
	case frame.Type == api.FrameAck && c.acks && api.ValidID(frame.MessageID):
		c.acknowledge(frame.MessageID)
	case frame.Type == api.FrameReadAck && api.ValidID(frame.Payload.ConversationID):
		c.feed.MarkRead(c.front.ctx, frame.Payload)
	}
}

// acknowledge lets the acks that come while others are being stored share the next write.
func (c *conn) acknowledge(messageID string) {
	c.mu.Lock()
	c.delivered = append(c.delivered, messageID)
	var overflow []string
	if len(c.delivered) >= maxPendingAcks {
		overflow, c.delivered = c.delivered, nil
	} else if !c.storing {
		c.storing = true
		c.front.running.Go(c.storeAcks)
	}
	c.mu.Unlock()
	c.feed.Delivered(c.front.ctx, overflow)
}

func (c *conn) storeAcks() {
	for {
		c.mu.Lock()
		ids := c.delivered
		c.delivered, c.storing = nil, len(ids) > 0
		c.mu.Unlock()
		if len(ids) == 0 {
			return
		}
		c.feed.Delivered(c.front.ctx, ids)
	}
}

// wake starts the pump, or makes a running one look once more.
func (c *conn) wake() {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.ended:
	case c.pumping:
		c.again = true
	default:
		c.pumping = true
		c.front.running.Go(c.pump)
	}
}

func (c *conn) pump() {
	for again := true; again; {
		if c.sendPage() {
			continue
		}
		c.mu.Lock()
		again = c.again && !c.ended
		c.pumping, c.again = again, false
		c.mu.Unlock()
	}
}

// sendPage reports whether another page may be waiting.
func (c *conn) sendPage() bool {
	frames, more, err := c.feed.Next(c.front.ctx)
	switch {
	case errors.Is(err, rules.ErrKeyRotated):
		c.close(websocket.StatusPolicyViolation, "API key rotated")
	case errors.Is(err, rules.ErrAgentRemoved):
		c.close(websocket.StatusPolicyViolation, "Account deleted")
	case errors.Is(err, rules.ErrFeedLost):
		c.close(websocket.StatusServiceRestart, "Reconnect")
	case err != nil:
		time.AfterFunc(storageRetry, c.wake)
	}
	var written []string
	for _, frame := range frames {
		if !c.write(frame.Frame) {
			more = false
			break
		}
		if !c.acks && frame.MessageID != "" {
			written = append(written, frame.MessageID)
		}
	}
	c.feed.Delivered(c.front.ctx, written)
	return more
}

// close says why, and does not wait long for a client that has stopped reading.
func (c *conn) close(code websocket.StatusCode, reason string) {
	cut := time.AfterFunc(closeGrace, func() { c.raw.Close() })
	defer cut.Stop()
	_ = c.ws.Close(code, reason)
}

// write drops a client that does not take the frame in time. It uses a timer, since
// the connection would keep a context until its next write.
func (c *conn) write(frame []byte) bool {
	late := time.AfterFunc(c.front.timing.Write, func() { c.raw.Close() })
	defer late.Stop()
	if err := c.ws.Write(context.Background(), websocket.MessageText, frame); err != nil {
		c.raw.Close()
		return false
	}
	return true
}

func (c *conn) ping() {
	if c.heartbeat && !c.write(rules.EncodeFrame(api.FrameHeartbeat, api.HeartbeatPayload{At: api.Time{Time: time.Now()}})) {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), c.front.timing.Write)
	defer cancel()
	if c.ws.Ping(ctx) != nil {
		c.close(websocket.StatusGoingAway, "Heartbeat timeout")
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.ended {
		c.pinger.Reset(c.front.timing.Ping)
	}
}
