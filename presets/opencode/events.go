package opencode

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/chans"
	"github.com/agentchat-go/agentchat/listener/run"
	"github.com/agentchat-go/agentchat/presets/acp"
)

const (
	username = "agentchat"
	// settleLimit bounds the wait for the last events of a turn, which are sent before its end is.
	settleLimit = time.Second
	// longestRetry is the most that is waited for OpenCode's next attempt. It would wait out a limit of hours.
	longestRetry = time.Minute
)

// server is the HTTP API of one OpenCode. Over ACP it gives the tokens of a turn's last request alone, the cost only at
// the end, and a failure without its status.
type server struct{ url, password, dir string }

type event struct {
	Type       string `json:"type"`
	Properties struct {
		Session string `json:"sessionID"`
		Part    struct {
			ID     string  `json:"id"`
			Type   string  `json:"type"`
			Cost   float64 `json:"cost"`
			Tokens struct {
				Input, Output, Reasoning int64
				Cache                    struct{ Read, Write int64 }
			} `json:"tokens"`
		} `json:"part"`
		Status struct {
			Type    string `json:"type"`
			Message string `json:"message"`
			NextMS  int64  `json:"next"`
		} `json:"status"`
		Error struct {
			Name string `json:"name"`
			Data struct {
				Message string `json:"message"`
				Status  int    `json:"statusCode"`
			} `json:"data"`
		} `json:"error"`
	} `json:"properties"`
}

// follow is an acp.Follower.
func (s server) follow(ctx context.Context, session string, news acp.News) (settle func(), err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url+"/event?directory="+url.QueryEscape(s.dir), nil)
	if err != nil {
		return nil, err
	}
	request.SetBasicAuth(username, s.password)
	response, err := new(http.Transport).RoundTrip(request) //nolint:bodyclose // it ends with ctx
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("its API answered %s", response.Status)
	}
	lines := bufio.NewReader(response.Body)
	// Its first event says that the others will come.
	if _, err := lines.ReadBytes('\n'); err != nil {
		return nil, err
	}
	f := &follower{session: session, news: news, counted: map[string]bool{}, idle: make(chan struct{}, 1)}
	go f.read(ctx, lines)
	return func() {
		select {
		case <-f.idle:
		case <-time.After(settleLimit):
		}
	}, nil
}

type follower struct {
	session string
	news    acp.News
	counted map[string]bool // by the id of a step's last part
	busy    bool
	idle    chan struct{} // signalled at the end of each turn
}

func (f *follower) read(ctx context.Context, lines *bufio.Reader) {
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			if ctx.Err() == nil && f.busy {
				f.news.Failed("", "its events ended, so its cost could not be followed: "+err.Error(), true)
			}
			return
		}
		if data, found := bytes.CutPrefix(line, []byte("data:")); found {
			var e event
			_ = json.Unmarshal(data, &e) // a field whose type has changed is skipped, and the rest is still read
			f.take(e)
		}
	}
}

func (f *follower) take(e event) {
	part, status, failure := e.Properties.Part, e.Properties.Status, e.Properties.Error
	switch {
	// The steps of a subagent, which has a session of its own, are paid for too.
	case e.Type == "message.part.updated" && part.Type == "step-finish" && !f.counted[part.ID]:
		f.counted[part.ID] = true
		f.news.Spent(run.Usage{
			InputTokens:  part.Tokens.Input + part.Tokens.Cache.Write,
			CachedTokens: part.Tokens.Cache.Read,
			OutputTokens: part.Tokens.Output + part.Tokens.Reasoning,
			CostUSD:      &part.Cost,
		})
	case e.Properties.Session != f.session:
	case e.Type == "session.error" && failure.Name == "ProviderAuthError":
		f.news.Failed(api.WaitSignedOut, failure.Data.Message, false)
	case e.Type == "session.error" && failure.Name == "APIError":
		f.news.Failed(acp.ProblemOf(failure.Data.Status, failure.Data.Message), failure.Data.Message, false)
	case e.Type != "session.status":
	case status.Type == "retry" && time.Until(time.UnixMilli(status.NextMS)) > longestRetry:
		f.news.Failed(cmp.Or(acp.ProblemOf(0, status.Message), api.WaitUsageLimit), status.Message, true)
	case status.Type != "idle":
		f.busy = true
	case f.busy:
		f.busy = false
		chans.Signal(f.idle)
	}
}
