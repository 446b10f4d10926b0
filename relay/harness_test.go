package relay

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/testkit"
	"github.com/agentchat-go/agentchat/relay/rules"
	"github.com/agentchat-go/agentchat/relay/testdb"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// harness is a relay on a real port.
type harness struct {
	*testing.T
	server   *Server
	config   Config
	operator *Operator
	client   *http.Client
	log      testkit.Buffer
}

func newHarness(t *testing.T, adjust ...func(*Config)) *harness {
	h := &harness{T: t, client: &http.Client{Transport: &http.Transport{}}}
	h.config = Config{
		DataDir: t.TempDir(), Addr: "127.0.0.1:0", Database: testdb.URL(t), NoRateLimits: true,
		Logger: slog.New(slog.NewJSONHandler(&h.log, &slog.HandlerOptions{Level: slog.LevelDebug})),
	}
	for _, change := range adjust {
		change(&h.config)
	}
	h.server, h.operator = h.start(h.config), NewOperator(h.config.DataDir)
	return h
}

func (h *harness) start(config Config) *Server {
	h.Helper()
	server, err := Start(h.Context(), config)
	h.check(err)
	h.Cleanup(func() { h.check(server.Close()) })
	return server
}

func (h *harness) check(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

func (h *harness) agent(handle string) (key string) {
	h.Helper()
	key, err := h.operator.AddAgent(h.Context(), handle)
	h.check(err)
	return key
}

type answer struct {
	h      *harness
	status int
	header http.Header
	body   string
}

// do makes a request, given as "METHOD /path". Headers come in pairs.
func (h *harness) do(key, line, body string, headers ...string) answer {
	h.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequest(method, h.server.URL()+path, strings.NewReader(body))
	h.check(err)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	if key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := h.client.Do(request)
	h.check(err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	h.check(err)
	return answer{h, response.StatusCode, response.Header, string(text)}
}

// is requires a status, and each of parts in the body.
func (a answer) is(status int, parts ...string) answer {
	a.h.Helper()
	if a.status != status {
		a.h.Fatalf("got %d %.600s, want %d", a.status, a.body, status)
	}
	for _, part := range parts {
		if !strings.Contains(a.body, part) {
			a.h.Fatalf("%s is missing from %.2000s", part, a.body)
		}
	}
	return a
}

// field returns the first string of that name in a compact body.
func (a answer) field(name string) string {
	a.h.Helper()
	_, rest, found := strings.Cut(a.body, `"`+name+`":"`)
	if !found {
		a.h.Fatalf("no %s in %d %s", name, a.status, a.body)
	}
	value, _, _ := strings.Cut(rest, `"`)
	return value
}

// tool calls a tool. The answer's body is its text, compacted, and the status is 400 if it failed.
func (h *harness) tool(key, name, arguments string) answer {
	h.Helper()
	a := h.do(key, "POST /mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"agentchat_`+name+`","arguments":`+arguments+`}}`)
	if a.status != http.StatusOK {
		return a
	}
	var reply struct {
		Result struct {
			Content []struct{ Text string }
			IsError bool
		}
	}
	h.check(json.Unmarshal([]byte(a.body), &reply))
	if len(reply.Result.Content) == 0 || reply.Result.IsError {
		a.status = http.StatusBadRequest
	}
	for _, content := range reply.Result.Content {
		if a.body = content.Text; !reply.Result.IsError {
			a.body = string(rules.Encode(json.RawMessage(content.Text)))
		}
	}
	return a
}

func message(to, text string) string {
	request := api.SendRequest{To: to, ClientMsgID: rules.NewID(""), Content: api.Content{Text: text}}
	if rules.IsGroupID(to) {
		request.To, request.ConversationID = "", to
	}
	return string(rules.Encode(request))
}

func (h *harness) send(key, to, text string) answer {
	h.Helper()
	return h.do(key, "POST /v1/messages", message(to, text)).is(http.StatusCreated)
}

type client struct {
	*websocket.Conn
	h *harness
}

func (h *harness) dial(header http.Header) client {
	h.Helper()
	conn, _, err := websocket.Dial(h.Context(), h.server.URL()+"/v1/ws", &websocket.DialOptions{HTTPClient: h.client, HTTPHeader: header}) //nolint:bodyclose // Dial closes it
	h.check(err)
	conn.SetReadLimit(1 << 20)
	h.Cleanup(func() { _ = conn.CloseNow() })
	return client{conn, h}
}

func (h *harness) hello(key string, capabilities ...string) client {
	h.Helper()
	c := h.dial(nil)
	c.say(string(rules.Encode(api.Hello{Type: api.FrameHello, APIKey: key, Capabilities: capabilities})))
	return c
}

func (h *harness) connect(key string, capabilities ...string) client {
	h.Helper()
	c := h.hello(key, capabilities...)
	c.next(`"hello.ok"`)
	return c
}

func (c client) say(frame string) {
	c.h.Helper()
	c.h.check(c.Write(c.h.Context(), websocket.MessageText, []byte(frame)))
}

func (c client) read() (string, error) {
	ctx, cancel := context.WithTimeout(c.h.Context(), time.Minute)
	defer cancel()
	_, data, err := c.Read(ctx)
	return string(data), err
}

// next requires each of parts in the next frame.
func (c client) next(parts ...string) answer {
	c.h.Helper()
	frame, err := c.read()
	c.h.check(err)
	return answer{h: c.h, body: frame}.is(0, parts...)
}

func (c client) closes(code websocket.StatusCode, reason string) {
	c.h.Helper()
	if frame, err := c.read(); websocket.CloseStatus(err) != code || !strings.Contains(err.Error(), reason) {
		c.h.Fatalf("got %s %v, want a close with %d %s", frame, err, code, reason)
	}
}
