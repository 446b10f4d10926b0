package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/agentchat-go/agentchat/internal/testkit/hosted"
)

func standIn(t *testing.T) (*hosted.Server, *Client) {
	server := hosted.Start(t)
	client, err := New(Config{Base: server.URL, Key: hosted.Key})
	if err != nil {
		t.Fatal(err)
	}
	return server, client
}

func TestParseBase(t *testing.T) {
	for text, want := range map[string]string{
		"HTTPS://API.AgentChat.me:443/\r\n": HostedBase,
		"https://relay.test/team/v1/":       "https://relay.test/team",
		"http://LOCALHOST:7717/mcp":         "http://localhost:7717",
		"http://[::1]:80":                   "http://[::1]",
		"http://127.0.0.2":                  "",
		"http://x.localhost":                "",
		"http://127.0.0.1.relay.test":       "",
		"https://ada:secret@relay.test":     "",
		"https://relay.test?x=1":            "",
		"ftp://relay.test":                  "",
		"relay.test:443":                    "",
		"":                                  "",
	} {
		got, err := ParseBase(text)
		if got != want || (err != nil) != (want == "") || strings.Contains(fmt.Sprint(err), "ada:secret") {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestOnlyWellFormedNamesDecode(t *testing.T) {
	for text, want := range map[string]struct {
		handle Handle
		id     ID
	}{
		`" @Ada-2 "`: {handle: "ada-2"}, `"conv_A-b_9"`: {id: "conv_A-b_9"}, `"bob"`: {"bob", "bob"}, `"a--b"`: {id: "a--b"}, `"9lives"`: {id: "9lives"},
		`"-rf"`: {}, `"../x"`: {}, `"two words"`: {}, `"a\nb"`: {}, `"$(id)"`: {}, `"@@a"`: {}, `""`: {}, `7`: {}, `{"handle":"x"}`: {}, `null`: {},
		`"` + strings.Repeat("a", 129) + `"`: {},
	} {
		var handle Handle
		var id ID
		if err := errors.Join(json.Unmarshal([]byte(text), &handle), json.Unmarshal([]byte(text), &id)); err != nil || handle != want.handle || id != want.id {
			t.Errorf("%s: got %q, %q, %v", text, handle, id, err)
		}
	}
}

func TestWhatIsNotATrayIsAnError(t *testing.T) {
	server, client := standIn(t)
	for body, want := range map[string]string{
		`{}`: "not what a relay sends", `null`: "not what a relay sends", `{"conversations":null}`: "not what a relay sends",
		`{"conversations":{}}`: "not what a relay sends", "<html>" + hosted.Words: "not what a relay sends",
		strings.Repeat(" ", maxReply+1): "over the limit of 16 MiB",
	} {
		server.Script("/v1/inbox", hosted.Reply(http.StatusOK, body))
		if _, err := client.TrayCounts(t.Context()); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), hosted.Words) {
			t.Errorf("%.30q: got %v", body, err)
		}
	}
}

func TestRefusalsCarryTheirWaitAndNoProse(t *testing.T) {
	server, client := standIn(t)
	prose := `{"code":"RATE_LIMITED","message":"` + hosted.Words + `"`
	for _, c := range []struct {
		answer http.HandlerFunc
		wait   time.Duration
	}{
		{hosted.Reply(429, prose+`,"retry_after_s":9}`, "Retry-After", "7"), 7 * time.Second},
		{hosted.Reply(429, prose+`}`, "Retry-After", "Fri, 01 Jan 2900 00:00:00 GMT"), time.Hour},
		{hosted.Reply(429, prose+`,"retry_after_s":9,"details":{"retry_after_ms":2500}}`), 2500 * time.Millisecond},
		{hosted.Reply(429, prose+`,"details":{"retry_after_s":9}}`), 9 * time.Second},
		{hosted.Reply(503, "<html>"+hosted.Words, "Retry-After", "0"), time.Second},
		{hosted.Reply(500, `{"code":"`+hosted.Words+`"}`, "Retry-After", "NaN"), 0},
	} {
		server.Script("/v1/inbox", c.answer)
		if _, err := client.TrayCounts(t.Context()); err == nil || RetryHint(err) != c.wait || strings.Contains(err.Error(), hosted.Words) {
			t.Errorf("got %v with a wait of %v, want %v", err, RetryHint(err), c.wait)
		}
	}
}

func TestTheKeyFollowsNoRedirect(t *testing.T) {
	server, client := standIn(t)
	elsewhere := hosted.Start(t)
	for _, path := range []string{"/v1/inbox", "/v1/ws", "/mcp"} {
		server.Script(path, hosted.Reply(http.StatusTemporaryRedirect, "", "Location", elsewhere.URL+path))
	}
	_, trayErr := client.TrayCounts(t.Context())
	_, dialErr := client.Dial(t.Context(), "")
	_, toolsErr := client.Tools(t.Context())
	for _, err := range []error{trayErr, dialErr, toolsErr} {
		if err == nil || !strings.Contains(err.Error(), "307") {
			t.Errorf("got %v", err)
		}
	}
	if n := elsewhere.Requests("/"); n != 0 {
		t.Errorf("%d requests followed", n)
	}
}

func TestEveryCloseCode(t *testing.T) {
	server, client := standIn(t)
	for _, c := range []struct {
		code    websocket.StatusCode
		reason  string
		refused bool
		wait    time.Duration
	}{
		{1008, "Invalid token", true, 0}, {1008, "auth: INVALID TOKEN.", true, 0}, {4401, "", true, 0}, {4403, "", true, 0},
		{1008, "HELLO frame required", false, 0}, {1008, "HELLO frame required first", false, 0},
		{1008, "API key rotated", false, 0}, {1008, "Account suspended", false, 0}, {1011, "Invalid token", false, 0},
		{1013, "rate_limited; retry_after=42", false, 42 * time.Second}, {1013, "Retry-After: 5s", false, 5 * time.Second},
		{1013, "retry_after 0", false, time.Second}, {1013, "retry_after=99999999999999999999", false, time.Hour},
		{1013, "overload", false, 0}, {1001, "retry_after=42", false, 0}, {1000, "", false, 0}, {4999, "", false, 0},
	} {
		server.Script("/v1/ws", hosted.CloseAfterHello(c.code, c.reason))
		_, err := client.Dial(t.Context(), "")
		if err == nil || errors.Is(err, ErrKeyRefused) != c.refused || RetryHint(err) != c.wait {
			t.Errorf("%d %q at the hello: got %v, wait %v", c.code, c.reason, err, RetryHint(err))
		}

		socket, err := client.Dial(t.Context(), "")
		if err != nil {
			t.Fatal(err)
		}
		closed := make(chan error)
		go func() { _, err := socket.Next(t.Context()); closed <- err }()
		server.CloseSockets(c.code, c.reason)
		if err := <-closed; err == nil || errors.Is(err, ErrKeyRefused) || RetryHint(err) != c.wait {
			t.Errorf("%d %q after the hello: got %v, wait %v", c.code, c.reason, err, RetryHint(err))
		}
	}
}

func TestARefusedUpgradeSaysNothingAboutTheKey(t *testing.T) {
	server, client := standIn(t)
	server.Script("/v1/ws", hosted.Reply(http.StatusUnauthorized, "", "Retry-After", "3"))
	if _, err := client.Dial(t.Context(), ""); err == nil || errors.Is(err, ErrKeyRefused) || RetryHint(err) != 3*time.Second {
		t.Errorf("got %v", err)
	}
}

func TestParseSignal(t *testing.T) {
	for frame, want := range map[string]Signal{
		`{"type":"message.new","payload":{"id":"msg_1","conversation_id":"c","from":"@Bob","step":"x"}}`: {Type: FrameMessage, MessageID: "msg_1", ConversationID: "c", From: "bob"},
		`{"payload":{"sender":{},"sender_handle":"bob","type":"system"},"type":"message.new"}`:           {Type: FrameMessage, From: "bob", System: true},
		`{"type":"message.new","payload":"a b"}`:                                                         {Type: FrameMessage},
		`{"type":"group.invite.received","payload":{"invite_id":"gri_1"}}`:                               {Type: FrameInvite, InviteID: "gri_1"},
		`{"type":"wake","payload":{"reason":"unanswered","conversation_ids":null,"step":2}}`:             {Type: FrameWake, Reason: ReasonUnanswered, Step: 2},
		`{"type":"wake","payload":{"reason":"a b"}}`:                                                     {Type: FrameWake},
		`{"type":"typing.start","payload":[{"id":"x"}]}`:                                                 {Type: "typing.start"},
		`{"type":"a b"}`: {},
		`a b`:            {Unreadable: "it is not a JSON object"},
	} {
		if got := parseSignal([]byte(frame)); got != want {
			t.Errorf("%s: got %+v", frame, got)
		}
	}
}
