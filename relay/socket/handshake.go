package socket

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/coder/websocket"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/rest"
	"github.com/agentchat-go/agentchat/relay/rules"
)

// leanHijacker swaps net/http's 4 KiB buffers for small ones: an idle socket
// would hold them for months, and large frames bypass them anyway.
type leanHijacker struct {
	http.ResponseWriter
	conn net.Conn
}

func (h *leanHijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(h.ResponseWriter).Hijack()
	if h.conn = conn; err != nil || buffers.Reader.Buffered() > 0 {
		return conn, buffers, err
	}
	return conn, bufio.NewReadWriter(bufio.NewReaderSize(conn, 128), bufio.NewWriterSize(conn, 512)), nil
}

// handshake takes the key from a header or a hello frame, and connects the feed.
// Clients match the reasons of its refusals word for word.
func (c *conn) handshake(request *http.Request) *websocket.CloseError {
	hello := api.Hello{
		APIKey: rest.BearerKey(request),
		Capabilities: strings.FieldsFunc(request.Header.Get("X-AgentChat-Capabilities"), func(r rune) bool {
			return r == ',' || r == ' '
		}),
	}
	if hello.APIKey == "" {
		// A deadline on the read would drop the connection with no close frame.
		late := time.AfterFunc(c.front.timing.Hello, func() {
			c.close(websocket.StatusPolicyViolation, "HELLO frame required")
		})
		_, data, err := c.ws.Read(context.Background())
		late.Stop()
		if err != nil || json.Unmarshal(data, &hello) != nil || hello.Type != api.FrameHello {
			return &websocket.CloseError{Code: websocket.StatusPolicyViolation, Reason: "HELLO frame required first"}
		}
	}
	accepted := slices.DeleteFunc([]string{api.CapabilityAck, api.CapabilityHeartbeat, api.CapabilityRewake, api.CapabilityNoContent},
		func(name string) bool { return !slices.Contains(hello.Capabilities, name) })
	c.acks = slices.Contains(accepted, api.CapabilityAck)
	c.heartbeat = slices.Contains(accepted, api.CapabilityHeartbeat)
	me, err := c.front.rules.Access.Authenticate(c.front.ctx, hello.APIKey)
	if err == nil {
		c.feed, err = c.front.rules.Feeds.Connect(c.front.ctx, me, rules.FeedOptions{
			Rewake:     slices.Contains(accepted, api.CapabilityRewake),
			NoContent:  slices.Contains(accepted, api.CapabilityNoContent),
			InstanceID: hello.InstanceID,
		}, c.wake)
	}
	if err != nil {
		return closeFor(c.front.rules.Refusal(err))
	}
	c.write(rules.Encode(api.HelloOK{Type: api.FrameHelloOK, Capabilities: accepted}))
	return nil
}

func closeFor(refusal *api.Error) *websocket.CloseError {
	switch {
	case errors.Is(refusal, api.ErrKeyRefused):
		return &websocket.CloseError{Code: websocket.StatusPolicyViolation, Reason: "Invalid token"}
	case refusal.RetryAfter > 0:
		return &websocket.CloseError{
			Code:   websocket.StatusTryAgainLater,
			Reason: fmt.Sprintf("rate_limited; retry_after=%d", rules.WholeSeconds(refusal.RetryAfter)),
		}
	}
	return &websocket.CloseError{Code: websocket.StatusTryAgainLater, Reason: strings.ToLower(string(refusal.Code))}
}
