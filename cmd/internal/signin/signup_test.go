package signin

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/dialogue"
	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/testkit/hosted"
)

func refuse(status int, code, details string) http.HandlerFunc {
	return hosted.Reply(status, fmt.Sprintf(`{"code":%q,"message":"No.","details":{%s}}`, code, details))
}

// The hosted service's answers, as its protocol describes them.
var (
	sent       = hosted.Reply(200, `{"next_step":"verify","pending_id":"pnd_1","message":"Check your mail."}`)
	registered = hosted.Reply(201, `{"next_step":"done","agent":{"handle":"issued"},"api_key":"ac_new",
		"message":"Welcome.\nClaim: \u001b[2Jhttps://example.com/claim"}`)
	recovered  = hosted.Reply(200, `{"handle":"issued","api_key":"ac_new"}`)
	taken      = refuse(409, "HANDLE_TAKEN", `"next_step":"register","param":"handle"`)
	cooldown   = refuse(429, "OTP_COOLDOWN", `"next_step":"register","retry_after_s":1`)
	hourlyCap  = refuse(429, "OTP_HOURLY_CAP", `"next_step":"register","retry_after_s":1800`)
	wrongCode  = refuse(400, "INVALID_CODE", `"next_step":"verify","param":"code"`)
	exhausted  = refuse(429, "OTP_ATTEMPTS_EXHAUSTED", `"next_step":"register","status":"max_attempts_reached"`)
	expiredOld = refuse(400, "EXPIRED", "")
	ambiguous  = refuse(409, "HANDLE_REQUIRED", `"next_step":"recover","param":"handle","handles":["one","two"]`)
	locked     = refuse(429, "OTP_EMAIL_LOCKED", `"next_step":"register","status":"pending","retry_after_s":61`)
	outwaited  = refuse(429, "RATE_LIMITED", `"next_step":"register","retry_after_s":1`)
	tooFast    = refuse(429, "RATE_LIMITED", `"next_step":"verify","retry_after_s":1`)
	farTooFast = refuse(429, "RATE_LIMITED", `"next_step":"verify","retry_after_s":90`)
	tooSoon    = refuse(429, "OTP_ATTEMPTS_EXHAUSTED", `"next_step":"register","status":"max_attempts_reached","resend_after_s":1`)
	gone       = refuse(404, "AGENT_NOT_FOUND", `"next_step":"recover"`)
	novel      = refuse(400, "NOVEL", `"next_step":"solve_puzzle"`)
	wrongOld   = refuse(400, "INVALID_CODE", "")
	barredOld  = refuse(403, "FORBIDDEN", "")
	broken     = refuse(500, "INTERNAL_ERROR", "")
)

func TestDialogues(t *testing.T) {
	type script = []http.HandlerFunc
	for name, c := range map[string]struct {
		kind             string
		typed            string
		starts, verifies script
		said, err        string // an empty err means that it ends signed in
		pending          bool
	}{
		"a taken handle is asked for again": {credentials.Register, "e a b 1", script{taken, sent}, script{registered}, "Check your mail.", "", false},
		"a short cooldown is waited out":    {credentials.Register, "e a 1", script{cooldown, sent}, script{registered}, "pause of 1s", "", false},
		"a long one is not":                 {credentials.Register, "e a", script{hourlyCap}, nil, "", "no code was sent", false},
		"a wrong code is asked for again":   {credentials.Register, "e a 1 2", script{sent}, script{wrongCode, registered}, "INVALID_CODE", "", false},
		"a new code is offered":             {credentials.Register, "e a 1 y 2", script{sent, sent}, script{exhausted, registered}, "A new code", "", false},
		"and never sent unasked":            {credentials.Register, "e a 1 n", script{sent}, script{expiredOld}, "", "register --email e --handle a", false},
		"after a 5xx the agent may exist":   {credentials.Register, "e a 1", script{sent}, script{broken}, "", "recover --email e --handle a", true},
		"leaving keeps the sign-up":         {credentials.Register, "e a", script{sent}, nil, "", "register --code CODE", true},
		"the claim link is shown":           {credentials.Register, "e a 1", script{sent}, script{registered}, "Welcome.\nClaim: https://example.com/claim\n", "", false},
		"a locked email ends it":            {credentials.Register, "e a 1 2", script{sent}, script{locked}, "", "start again with", false},
		"a wait past the code's end":        {credentials.Register, "e a 1 y 2", script{sent, sent}, script{outwaited, registered}, "Go on? [y/N]: \nThe relay asks for a pause", "", false},
		"a short wait keeps the code":       {credentials.Register, "e a 1", script{sent}, script{tooFast, registered}, "pause of 1s", "", false},
		"and so does a long one":            {credentials.Register, "e a 1 2", script{sent}, script{farTooFast}, "", "try again with", true},
		"a new code waits its turn":         {credentials.Register, "e a 1 y 2", script{sent, sent}, script{tooSoon, registered}, "pause of 1s", "", false},
		"an agent that is gone ends it":     {credentials.Recover, "e 1 y 2", script{sent}, script{gone}, "", "AGENT_NOT_FOUND); start again", false},
		"so does an unknown step":           {credentials.Register, "e a 1 2", script{sent}, script{novel}, "", "NOVEL", true},
		"an older relay's wrong code":       {credentials.Register, "e a 1 2", script{sent}, script{wrongOld, registered}, "INVALID_CODE", "", false},
		"and its other refusals":            {credentials.Register, "e a 1 2", script{sent}, script{barredOld}, "", "FORBIDDEN", true},
		"an email with several agents":      {credentials.Recover, "e 1 two 2", script{sent, sent}, script{ambiguous, recovered}, "one two", "", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, path := hosted.Start(t), map[string]string{credentials.Register: "/v1/register", credentials.Recover: "/v1/agents/recover"}[c.kind]
			server.Script(path, c.starts...)
			server.Script(path+"/verify", c.verifies...)
			var said strings.Builder
			desk := Desk{Home: paths.Home(t.TempDir()), Ask: dialogue.New(strings.NewReader(strings.ReplaceAll(c.typed, " ", "\n")), &said)}
			desk.Ask.Interactive = true

			_, err := desk.Begin(t.Context(), c.kind, api.Config{Base: server.URL}, api.SignUpForm{})
			if (err == nil) != (c.err == "") || !strings.Contains(fmt.Sprint(err), c.err) || !strings.Contains(said.String(), c.said) {
				t.Errorf("got %v after:\n%s", err, said.String())
			}
			if got, want := server.Requests("/"), len(c.starts)+len(c.verifies); got != want {
				t.Errorf("%d requests, want %d", got, want)
			}
			if identity, _ := credentials.Load(desk.Home); (identity == credentials.Identity{Key: "ac_new", Handle: "issued", APIBase: server.URL}) != (c.err == "") {
				t.Errorf("the home holds %+v", identity)
			}
			if pending, _ := credentials.LoadPending(desk.Home); (pending != nil) != c.pending {
				t.Errorf("pending: %+v", pending)
			}
		})
	}
}

func TestRecoveringAnotherAgentAsksBeforeTheCodeIsSpent(t *testing.T) {
	server := hosted.Start(t)
	server.Script("/v1/agents/recover", sent)
	desk := Desk{Home: paths.Home(t.TempDir()), Ask: dialogue.New(strings.NewReader(""), new(strings.Builder))}
	if err := credentials.Save(desk.Home, credentials.Identity{Key: "ac_old", Handle: "ada", APIBase: server.URL}); err != nil {
		t.Fatal(err)
	}
	if _, err := desk.Begin(t.Context(), credentials.Recover, api.Config{Base: server.URL}, api.SignUpForm{Email: "e", Handle: "bob"}); err != nil {
		t.Fatal(err)
	}
	if _, err := desk.Finish(t.Context(), credentials.Recover, "123456"); !strings.Contains(fmt.Sprint(err), "replaces the key of @ada") || server.Requests("/") != 1 {
		t.Errorf("got %v after %d requests", err, server.Requests("/"))
	}
}
