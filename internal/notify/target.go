// Package notify tells a person, where they are, that something needs them.
//
// A Target sends one notice. A Notifier decides which to send, so that each cause is told once.
package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/environ"
	"github.com/agentchat-go/agentchat/internal/proc"
)

// Off is the address that asks for no notices.
const Off = "off"

const (
	title     = "agentchat"
	sendLimit = 10 * time.Second
)

type form string

const (
	ntfy    form = "ntfy"
	slack   form = "slack"
	discord form = "discord"
	command form = "command"
)

// Target is where notices go. Its address is a secret: neither it nor its errors ever show more than a host.
type Target struct {
	form   form
	url    *url.URL
	script string
}

// Notice is one line for a person. It holds no peer's words.
type Notice struct {
	Text string
	Link string // may be empty
}

// IsOff reports whether an address asks for no notices.
func IsOff(address string) bool {
	address = strings.TrimSpace(address)
	return address == "" || strings.EqualFold(address, Off)
}

// Parse reads an address: a URL, which may start with ntfy+, slack+ or discord+, or command: and a command line.
func Parse(address string) (Target, error) {
	address = strings.TrimSpace(address)
	scheme, rest, _ := strings.Cut(address, ":")
	if strings.EqualFold(scheme, string(command)) {
		if strings.TrimSpace(rest) == "" {
			return Target{}, errors.New(`put the command to run after "command:"`)
		}
		return Target{form: command, script: rest}, nil
	}
	named, scheme, hasForm := strings.Cut(strings.ToLower(scheme), "+")
	if !hasForm {
		named, scheme = "", named
	}
	parsed, err := url.Parse(scheme + ":" + rest)
	if err != nil || parsed.Hostname() == "" || scheme != "https" && scheme != "http" {
		return Target{}, errors.New("give an https URL of ntfy, Slack or Discord, or command:COMMAND, or off")
	}
	if scheme == "http" && !api.IsLoopback(parsed) {
		return Target{}, errors.New("plain http would expose the URL, which is a secret; " +
			"use https, or http to this machine")
	}
	target := Target{form: form(named), url: parsed}
	switch target.form {
	case "":
		target.form = formOf(parsed)
	case ntfy, slack, discord:
	default:
		return Target{}, errors.New("a URL may start with ntfy+, slack+ or discord+, and with nothing else")
	}
	if target.form == ntfy {
		if parsed.Path, parsed.RawPath = strings.TrimRight(parsed.Path, "/"), ""; parsed.Path == "" {
			return Target{}, errors.New("the URL names no topic; write it like https://ntfy.sh/TOPIC")
		}
	}
	return target, nil
}

func formOf(address *url.URL) form {
	under := func(domain string) bool {
		return strings.HasSuffix("."+strings.ToLower(address.Hostname()), "."+domain)
	}
	isDiscord := under("discord.com") || under("discordapp.com")
	switch {
	// Discord also takes Slack's form, at an address of its own.
	case under("slack.com"), isDiscord && strings.HasSuffix(address.Path, "/slack"):
		return slack
	case isDiscord:
		return discord
	}
	return ntfy
}

// String names the target without giving it away.
func (t Target) String() string {
	if t.form == command {
		return "the command"
	}
	return fmt.Sprintf("%s at %s", t.form, t.url.Host)
}

// Send delivers a notice, with the proxy and the variables of env.
func (t Target) Send(ctx context.Context, env environ.List, notice Notice) error {
	ctx, cancel := context.WithTimeout(ctx, sendLimit)
	defer cancel()
	if t.form == command {
		return t.run(ctx, env, notice)
	}
	request, err := t.request(ctx, notice)
	if err != nil {
		return fmt.Errorf("cannot make a request for %s", t)
	}
	client := &http.Client{Transport: api.NewTransport(env), CheckRedirect: api.NoRedirects}
	defer client.CloseIdleConnections()
	response, err := client.Do(request)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if err != nil {
		return fmt.Errorf("cannot reach %s: %w", t, err)
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 1<<16) // it may repeat the address
	if response.StatusCode/100 != 2 {
		return refusal{t, response.StatusCode, api.RetryAfterHeader(response.Header)}
	}
	return nil
}

type refusal struct {
	target     Target
	status     int
	retryAfter time.Duration
}

func (r refusal) Error() string { return fmt.Sprintf("%s answered HTTP %d", r.target, r.status) }

type slackMessage struct {
	Text string `json:"text"`
}

type discordMessage struct {
	Content string `json:"content"`
	// An empty list keeps a handle such as @everyone from pinging anybody.
	AllowedMentions struct {
		Parse [0]string `json:"parse"`
	} `json:"allowed_mentions"`
}

func (t Target) request(ctx context.Context, notice Notice) (*http.Request, error) {
	line := strings.TrimSpace(notice.Text + " " + notice.Link)
	header := http.Header{"Content-Type": {"application/json"}}
	var body []byte
	var err error
	switch t.form {
	case slack:
		body, err = json.Marshal(slackMessage{strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(line)})
	case discord:
		body, err = json.Marshal(discordMessage{Content: line})
	default:
		body, header = []byte(notice.Text), http.Header{"Content-Type": {"text/plain; charset=utf-8"}, "Title": {title}}
		if notice.Link != "" {
			header.Set("Click", notice.Link)
		}
	}
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.url.String(), bytes.NewReader(body))
	if err == nil {
		request.Header = header
	}
	return request, err
}

func (t Target) run(ctx context.Context, env environ.List, notice Notice) error {
	env = env.Without(credentials.KeyVariable).With("AGENTCHAT_NOTICE", notice.Text).With("AGENTCHAT_LINK", notice.Link)
	exit, err := proc.Run(ctx, proc.Command{
		Script: t.script, Env: env, Budget: sendLimit, Stdin: strings.TrimSpace(notice.Text+" "+notice.Link) + "\n",
	})
	switch {
	case err != nil:
		return fmt.Errorf("cannot start the command: %w", err)
	case exit.TimedOut || exit.Stopped:
		return fmt.Errorf("the command did not end within %s", sendLimit)
	case exit.ExitCode != 0:
		return fmt.Errorf("the command exited with %d", exit.ExitCode)
	}
	return nil
}
