package hosted

import (
	"context"
	"net/http"
	"slices"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

type clientFrame struct {
	Type         string   `json:"type"`
	APIKey       string   `json:"api_key"`
	Capabilities []string `json:"capabilities,omitzero"`
	MessageID    string   `json:"message_id"`
}

// CloseAfterHello returns a handler that answers the hello with a close frame.
func CloseAfterHello(code websocket.StatusCode, reason string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if conn, err := websocket.Accept(w, r, nil); err == nil {
			_, _, _ = conn.Read(r.Context())
			_ = conn.Close(code, reason)
		}
	}
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer conn.CloseNow() //nolint:errcheck // it is usually closed already
	var hello clientFrame
	if wsjson.Read(r.Context(), conn, &hello) != nil || hello.Type != "hello" {
		_ = conn.Close(websocket.StatusPolicyViolation, "HELLO frame required first")
		return
	}
	if !s.accepts(hello.APIKey) {
		_ = conn.Close(websocket.StatusPolicyViolation, "Invalid token")
		return
	}
	known := slices.DeleteFunc(hello.Capabilities, func(name string) bool { return name != "ack" && name != "heartbeat" && name != "rewake" })
	s.mu.Lock()
	_ = wsjson.Write(r.Context(), conn, clientFrame{Type: "hello.ok", Capabilities: known})
	s.sockets = append(s.sockets, conn)
	s.mu.Unlock()

	for frame := (clientFrame{}); wsjson.Read(r.Context(), conn, &frame) == nil; frame = (clientFrame{}) {
		if frame.Type == "ack" {
			s.mu.Lock()
			s.acks = append(s.acks, frame.MessageID)
			s.mu.Unlock()
		}
	}
}

// Send writes a frame to every socket.
func (s *Server) Send(frame string) {
	s.mu.Lock()
	sockets := slices.Clone(s.sockets)
	s.mu.Unlock()
	for _, conn := range sockets {
		_ = conn.Write(context.Background(), websocket.MessageText, []byte(frame))
	}
}

// CloseSockets closes every socket.
func (s *Server) CloseSockets(code websocket.StatusCode, reason string) {
	s.mu.Lock()
	sockets := s.sockets
	s.sockets = nil
	s.mu.Unlock()
	for _, conn := range sockets {
		_ = conn.Close(code, reason)
	}
}

// Acked reports whether a message has been acknowledged.
func (s *Server) Acked(id string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Contains(s.acks, id)
}
