// Package hosted is a scripted stand-in for the hosted AgentChat service.
//
// It shares no type with the client, so that a mistake in those cannot cancel out. Like the real one it knows
// nothing of our extensions: frames and trays carry the peers' words, each marked with Words.
package hosted

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/coder/websocket"
)

// What the stand-in knows.
const (
	Key    = "ac_live_standin0123456789abcdefghijklmnopqrstuvw"
	Handle = "ada"
	// Words is in everything that a peer wrote. It must turn up nowhere on the listener's side.
	Words = "PEER WORDS"

	WakeInstruction = "Look at your tray."
	InvitePrompt    = "Answer your invites."
)

// Card is one conversation on the tray.
type Card struct {
	ID, From     string
	Group, Muted bool
	NoticesOnly  bool
	newest       string
}

// Server is the stand-in. Its methods are safe for concurrent use.
type Server struct {
	URL string
	// Mux takes further routes that a test needs.
	Mux *http.ServeMux

	mu        sync.Mutex
	key       string
	cards     []Card
	invites   map[string]string // inviters by id
	messages  int
	scripts   map[string][]http.HandlerFunc
	requests  []string
	sockets   []*websocket.Conn
	acks      []string
	dismissed []string
	mail      []Message
}

// Start starts a stand-in that stops with the test.
func Start(t testing.TB) *Server {
	s := &Server{Mux: http.NewServeMux(), key: Key, invites: map[string]string{}, scripts: map[string][]http.HandlerFunc{}}
	s.Mux.HandleFunc("GET /v1/ws", s.serveSocket)
	s.Mux.HandleFunc("GET /v1/inbox", s.Authorized(s.serveTray))
	s.Mux.HandleFunc("GET /v1/agents/me", s.Authorized(Reply(http.StatusOK,
		`{"handle":"`+Handle+`","status":"active","paused_by_owner":"none","email_masked":"a***@example.com","settings":{}}`)))
	s.Mux.HandleFunc("GET /v1/texts", s.Authorized(Reply(http.StatusOK,
		`{"version":"1","manual":{"url":"unused"},"wake_instruction":" `+WakeInstruction+`\n","invite_prompt":"`+InvitePrompt+`",`+
			`"conversation_run_template":"Read <conversation_id>, then decide on <conversation_id>."}`)))
	s.Mux.HandleFunc("POST /v1/groups/invites/{id}/dismiss", s.Authorized(s.serveDismiss))
	s.addMailRoutes()
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	s.URL = server.URL
	t.Cleanup(func() {
		s.CloseSockets(websocket.StatusGoingAway, "Server shutting down")
		server.CloseClientConnections()
		server.Close()
	})
	return s
}

// Credentials returns a credentials file for key, as the Node CLI writes it.
func (s *Server) Credentials(key string) string {
	return fmt.Sprintf("{\n  \"api_key\": %q,\n  \"handle\": %q,\n  \"api_base\": %q\n}\n", key, Handle, s.URL)
}

// Reply returns a handler with a fixed answer. Headers are pairs of name and value.
func Reply(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

// Script has the next requests for path answered by these handlers, one each.
func (s *Server) Script(path string, handlers ...http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scripts[path] = append(s.scripts[path], handlers...)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.requests = append(s.requests, r.URL.Path)
	handler := http.Handler(s.Mux)
	if script := s.scripts[r.URL.Path]; len(script) > 0 {
		handler, s.scripts[r.URL.Path] = script[0], script[1:]
	}
	s.mu.Unlock()
	handler.ServeHTTP(w, r)
}

// Requests counts the requests so far whose path starts with prefix.
func (s *Server) Requests(prefix string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(s.requests), func(path string) bool { return !strings.HasPrefix(path, prefix) }))
}

func (s *Server) accepts(key string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return key == s.key
}

// Authorized refuses a request without the key.
func (s *Server) Authorized(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if s.accepts(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")) {
			next(w, r)
		} else {
			Reply(http.StatusUnauthorized, `{"code":"UNAUTHORIZED","message":"Invalid API key"}`)(w, r)
		}
	}
}

// RotateKey makes key the only one that works.
func (s *Server) RotateKey(key string) {
	s.mu.Lock()
	s.key = key
	s.mu.Unlock()
	s.CloseSockets(websocket.StatusPolicyViolation, "API key rotated")
}

func quoted(text string) string {
	encoded, _ := json.Marshal(text)
	return string(encoded)
}
