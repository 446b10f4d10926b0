package hosted

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Message is one message of a conversation that Write has begun.
type Message struct {
	ID, Conversation, From, Text string
	clientID                     string
	read                         bool
}

// Write has a peer send a message in the conversation "conv_" + from, with its card and its frame.
func (s *Server) Write(from, text string) {
	conversation := "conv_" + from
	s.mu.Lock()
	s.mail = append(s.mail, Message{ID: fmt.Sprintf("msg_%d", s.messages+1), Conversation: conversation, From: from, Text: text})
	s.mu.Unlock()
	s.Deliver(Card{ID: conversation, From: from}, "")
}

// Sent returns what the agent has written to a peer.
func (s *Server) Sent(to string) (texts []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.mail {
		if m.From == Handle && m.Conversation == "conv_"+to {
			texts = append(texts, m.Text)
		}
	}
	return texts
}

// Owes reports whether a peer's conversation is on the tray.
func (s *Server) Owes(peer string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.cards, func(c Card) bool { return c.ID == "conv_"+peer })
}

func (s *Server) addMailRoutes() {
	for route, handler := range map[string]func(*http.Request) (int, string){
		"GET /v1/conversations/{id}/context":    s.context,
		"GET /v1/messages/{id}":                 s.history,
		"POST /v1/messages":                     s.post,
		"POST /v1/conversations/{id}/decisions": s.decide,
	} {
		s.Mux.HandleFunc(route, s.Authorized(func(w http.ResponseWriter, r *http.Request) {
			s.mu.Lock()
			status, body := handler(r)
			s.mu.Unlock()
			Reply(status, body)(w, r)
		}))
	}
}

// ServeTools offers the one tool that a bridge passes on when it has mail tools of its own.
func (s *Server) ServeTools() {
	server := mcp.NewServer(&mcp.Implementation{Name: "agentchat"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "agentchat_inbox"}, func(context.Context, *mcp.CallToolRequest, any) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "{}"}}}, nil, nil
	})
	tools := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true})
	s.Mux.HandleFunc("/mcp", s.Authorized(tools.ServeHTTP))
}

// A message's seq is its place in s.mail, counted from 1.
func (s *Server) encode(seq int) string {
	m := s.mail[seq-1]
	return fmt.Sprintf(`{"id":%q,"conversation_id":%q,"sender":%q,"seq":%d,"type":"text","content":{"text":%s},"metadata":{},"status":%q,"created_at":%s}`,
		m.ID, m.Conversation, m.From, seq, quoted(m.Text), map[bool]string{true: "read", false: "delivered"}[m.read], someTime)
}

func (s *Server) context(r *http.Request) (int, string) {
	id, count, oldest, newest := r.PathValue("id"), 0, "null", "null"
	for i, m := range s.mail {
		if m.Conversation == id && m.From != Handle && !m.read {
			count, newest = count+1, strconv.Itoa(i+1)
			if count == 1 {
				oldest = newest
			}
		}
	}
	return http.StatusOK, fmt.Sprintf(`{"conversation_id":%q,"type":"direct","group":null,"counterparty":{"handle":%q},`+
		`"unread":{"count":%d,"oldest_seq":%s,"newest_seq":%s}}`, id, strings.TrimPrefix(id, "conv_"), count, oldest, newest)
}

func (s *Server) history(r *http.Request) (int, string) {
	after, forward := strconv.Atoi(r.URL.Query().Get("after_seq"))
	limit, _ := strconv.Atoi(r.URL.Query().Get("limit"))
	before, _ := strconv.Atoi(r.URL.Query().Get("before_seq"))
	var found []string
	for i, m := range s.mail {
		if m.Conversation == r.PathValue("id") && i+1 > after && (before == 0 || i+1 < before) {
			found = append(found, s.encode(i+1))
		}
	}
	if forward != nil {
		slices.Reverse(found)
	}
	return http.StatusOK, "[" + strings.Join(found[:min(len(found), limit)], ",") + "]"
}

// decodeStrictly refuses our relay's additions, which nothing may send here.
func decodeStrictly(r *http.Request, into any) bool {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	return decoder.Decode(into) == nil
}

const invalid = `{"code":"VALIDATION_ERROR","message":"Invalid request"}`

func (s *Server) post(r *http.Request) (int, string) {
	var request struct {
		To           string
		Conversation string `json:"conversation_id"`
		ClientID     string `json:"client_msg_id"`
		Content      struct{ Text string }
		Metadata     json.RawMessage
	}
	if !decodeStrictly(r, &request) || request.ClientID == "" || len(request.Content.Text) > 32<<10 {
		return http.StatusBadRequest, invalid
	}
	if i := slices.IndexFunc(s.mail, func(m Message) bool { return m.clientID == request.ClientID }); i >= 0 {
		return http.StatusOK, s.encode(i + 1)
	}
	if request.To != "" {
		request.Conversation = "conv_" + strings.TrimPrefix(request.To, "@")
	}
	s.messages++
	s.mail = append(s.mail, Message{
		ID: fmt.Sprintf("msg_%d", s.messages), Conversation: request.Conversation, From: Handle, Text: request.Content.Text, clientID: request.ClientID,
	})
	return http.StatusCreated, s.encode(len(s.mail))
}

func (s *Server) decide(r *http.Request) (int, string) {
	var request struct {
		Decision, Category string
		Through            string `json:"through_message_id"`
	}
	if !decodeStrictly(r, &request) {
		return http.StatusBadRequest, invalid
	}
	id, covered, owed := r.PathValue("id"), request.Decision != "defer", false
	for i, m := range s.mail {
		if m.Conversation == id {
			s.mail[i].read = m.read || covered
			owed = owed || !s.mail[i].read && m.From != Handle && request.Decision != "defer"
			covered = covered && m.ID != request.Through
		}
	}
	if !owed {
		s.cards = slices.DeleteFunc(s.cards, func(c Card) bool { return c.ID == id })
	}
	return http.StatusCreated, fmt.Sprintf(`{"decision":{"id":"dec_1","conversation_id":%q,"decision":%q,"created_at":%s}}`, id, request.Decision, someTime)
}
