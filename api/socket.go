package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/agentchat-go/agentchat/internal/version"
)

const (
	handshakeTimeout = 15 * time.Second
	// maxFrame holds a 32 KiB message even if every byte of it is escaped. A larger frame is
	// skipped rather than fatal: the relay would offer it again on every connect.
	maxFrame = 1 << 20
	// maxSkippedFrame ends a connection whose frame does not end.
	maxSkippedFrame = 64 << 20
)

// Socket is a connection on which a relay says that something happened.
type Socket interface {
	// Next waits for a frame. Pings are answered only while a call is waiting. Ending ctx closes the socket.
	Next(ctx context.Context) (Signal, error)
	// Ack marks a message delivered, if the relay asked for that. It does not take it off the tray.
	Ack(ctx context.Context, message ID) error
	// Ping waits for the relay to answer. It needs a concurrent call of Next.
	Ping(ctx context.Context) error
	// Close drops the connection without waiting for a relay that may be gone.
	Close()
}

type webSocket struct {
	conn *websocket.Conn
	acks bool
}

// Dial opens a socket and completes the handshake. A listener names its instance; an onlooker passes "".
func (c *Client) Dial(ctx context.Context, instanceID string) (Socket, error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	header := http.Header{}
	c.identify(header)
	header.Del("Authorization") // with it, the relay would skip the hello and its capabilities

	conn, response, err := websocket.Dial(ctx, c.base+"/v1/ws", &websocket.DialOptions{HTTPClient: c.http, HTTPHeader: header}) //nolint:bodyclose // the library closes it
	if err != nil {
		if response != nil {
			// No key was sent yet, so not even a 401 says anything about it.
			return nil, &CloseError{Status: response.StatusCode, RetryAfter: RetryAfterHeader(response.Header)}
		}
		return nil, c.unreachable(err)
	}
	conn.SetReadLimit(maxSkippedFrame)
	socket := &webSocket{conn: conn}
	hello := Hello{
		Type: FrameHello, APIKey: c.key, Client: clientName, ClientVersion: version.String(), InstanceID: instanceID,
		Capabilities: []string{CapabilityAck, CapabilityHeartbeat, CapabilityRewake, CapabilityNoContent},
	}
	if err := socket.greet(ctx, hello); err != nil {
		_ = conn.CloseNow()
		if closed := asCloseError(err, true); closed != nil {
			return nil, closed
		}
		return nil, c.unreachable(err)
	}
	return socket, nil
}

func (s *webSocket) greet(ctx context.Context, hello Hello) error {
	// A relay that refuses at once may close before this write. Its reason is then still there to read.
	_ = wsjson.Write(ctx, s.conn, hello)
	for {
		data, err := s.read(ctx)
		if err != nil {
			return err
		}
		var answer HelloOK
		if _ = json.Unmarshal(data, &answer); answer.Type == FrameHelloOK {
			s.acks = slices.Contains(answer.Capabilities, CapabilityAck)
			return nil
		}
	}
}

func (s *webSocket) Next(ctx context.Context) (Signal, error) {
	data, err := s.read(ctx)
	if closed := asCloseError(err, false); closed != nil {
		return Signal{}, closed
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return Signal{}, errors.New("the connection dropped")
	}
	if err != nil {
		return Signal{}, err
	}
	if len(data) > maxFrame {
		return Signal{Unreadable: fmt.Sprintf("it is over the limit of %d MiB", maxFrame>>20)}, nil
	}
	return parseSignal(data), nil
}

// read returns a frame, cut one byte past maxFrame.
func (s *webSocket) read(ctx context.Context) ([]byte, error) {
	_, frame, err := s.conn.Reader(ctx)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(frame, maxFrame+1))
	if err == nil && len(data) > maxFrame {
		_, err = io.Copy(io.Discard, frame)
	}
	return data, err
}

func (s *webSocket) Ack(ctx context.Context, message ID) error {
	if !s.acks {
		return nil
	}
	return wsjson.Write(ctx, s.conn, Ack{Type: FrameAck, MessageID: string(message)})
}

func (s *webSocket) Ping(ctx context.Context) error { return s.conn.Ping(ctx) }

func (s *webSocket) Close() { _ = s.conn.CloseNow() }

// CloseError says that the relay refused or closed a socket.
type CloseError struct {
	Status     int // of a refused upgrade, else zero
	Code       websocket.StatusCode
	RetryAfter time.Duration
	keyRefused bool
}

func (e *CloseError) Error() string {
	if e.Status != 0 {
		return fmt.Sprintf("the relay answered HTTP %d instead of opening a socket", e.Status)
	}
	return fmt.Sprintf("the relay closed the socket with code %d", e.Code)
}

// Is makes a refused hello match ErrKeyRefused.
func (e *CloseError) Is(target error) bool { return target == ErrKeyRefused && e.keyRefused }

// Close codes, beyond the standard's, that refuse a key.
const (
	closeUnauthorized websocket.StatusCode = 4401
	closeForbidden    websocket.StatusCode = 4403
)

// asCloseError returns nil unless err is a close frame. Only one that answers the hello judges the key.
func asCloseError(err error, answersHello bool) *CloseError {
	frame, ok := errors.AsType[websocket.CloseError](err)
	if !ok {
		return nil
	}
	closed := &CloseError{Code: frame.Code}
	reason := strings.ToLower(frame.Reason)
	switch frame.Code {
	case closeUnauthorized, closeForbidden:
		closed.keyRefused = answersHello
	case websocket.StatusPolicyViolation:
		closed.keyRefused = answersHello && strings.Contains(reason, "invalid token")
	case websocket.StatusTryAgainLater:
		_, hint, _ := strings.Cut(strings.ReplaceAll(reason, "retry-after", "retry_after"), "retry_after")
		hint = strings.TrimLeft(hint, "=: ")
		if seconds, err := strconv.ParseFloat(strings.TrimSuffix(hint, strings.TrimLeft(hint, digits)), 64); err == nil {
			closed.RetryAfter = clampHint(seconds)
		}
	}
	return closed
}
