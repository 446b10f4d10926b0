// Package forward is the Runner that tells another program about a wake, with a signed POST.
package forward

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/backoff"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/words"
	"github.com/agentchat-go/agentchat/listener/run"
)

const (
	// spacing folds a burst of messages into one POST. Even with its jitter, firstRetry is longer.
	spacing      = 2 * time.Second
	firstRetry   = 3 * time.Second
	maxAttempts  = 5
	attemptLimit = 30 * time.Second
	// maxRetry is the longest wait within a delivery. A longer one is the listener's, where its status shows it.
	maxRetry = time.Minute
)

// Forwarder posts to one receiver.
type Forwarder struct {
	home paths.Home
	to   *url.URL
	http *http.Client
}

// New returns a Forwarder, if the home's secrets can safely be sent to the address.
func New(home paths.Home, settings config.Agent) (*Forwarder, error) {
	to, err := api.ParseSecretURL(settings.URL)
	if err != nil {
		return nil, err
	}
	client := &http.Client{Transport: api.NewTransport(settings.Environ()), CheckRedirect: api.NoRedirects}
	return &Forwarder{home: home, to: to, http: client}, nil
}

// Traits implements run.Runner.
func (f *Forwarder) Traits() run.Traits {
	return run.Traits{Runtime: "forward", HandsOff: true, Spacing: spacing}
}

// Preflight implements run.Runner. It creates the secrets, so that the receiver can be set up before the first wake.
func (f *Forwarder) Preflight(context.Context) (run.Advice, error) {
	_, err := loadSecrets(f.home)
	// Only the host is named, because many receivers have a secret in their path.
	note := fmt.Sprintf("posting to %s; its secrets are in %s and %s",
		f.to.Host, f.home.File(bearerFile), f.home.File(signingFile))
	return run.Advice{Notes: []string{note}}, err
}

// Run implements run.Runner. All attempts are one delivery, with the same id and body.
func (f *Forwarder) Run(life context.Context, spec run.Spec, emit func(run.Event)) run.Result {
	body, err := json.Marshal(newPayload(spec))
	if err != nil {
		return run.NotStarted(err)
	}
	deadline := time.Now().Add(spec.Budget)
	ctx, cancel := context.WithDeadline(life, deadline)
	defer cancel()
	retry := backoff.Backoff{First: firstRetry, Max: maxRetry}
	for number := 1; ; number++ {
		result := f.attempt(ctx, spec.ID, number, body)
		if number > 1 {
			result.Detail += fmt.Sprintf(", on attempt %d", number)
		}
		wait := retry.Next(result.RetryAfter)
		tooLong := result.RetryAfter > maxRetry || time.Now().Add(wait).After(deadline)
		if ctx.Err() == nil && (!result.retry || number == maxAttempts || tooLong) {
			return result.Result
		}
		if ctx.Err() == nil {
			note := fmt.Sprintf("not delivered (%s); trying again in %s",
				result.Detail, words.Duration(wait.Round(time.Second)))
			emit(run.Event{Kind: run.EventNote, Text: note})
		}
		if !backoff.Sleep(ctx, wait) {
			return cutShort(life, result.Result)
		}
		// If the tray cannot be read, it may still be owed.
		if owed, err := spec.AnythingOwed(ctx); err == nil && !owed {
			result.Problem, result.RetryAfter = "", 0 // it has been waited out
			result.Detail += "; not retried, as nothing is owed any more"
			return result.Result
		}
	}
}

func cutShort(life context.Context, last run.Result) run.Result {
	switch {
	case last.State == api.RunOK:
	case life.Err() != nil:
		last.State, last.Detail = api.RunInterrupted, run.Stopped
	default:
		last.State, last.Detail = api.RunTimedOut, "over its budget; "+last.Detail
	}
	return last
}

type attempt struct {
	run.Result
	retry bool
}

func (f *Forwarder) attempt(ctx context.Context, deliveryID string, number int, body []byte) attempt {
	ctx, cancel := context.WithTimeout(ctx, attemptLimit)
	defer cancel()
	request, err := f.newRequest(ctx, deliveryID, number, body)
	if err != nil {
		return attempt{Result: run.NotStarted(err)}
	}
	response, err := f.http.Do(request)
	if err != nil {
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			err = withURL.Err
		}
		detail := fmt.Sprintf("no answer from %s: %v", f.to.Host, err)
		return attempt{Result: run.Result{State: api.RunFailed, Detail: detail}, retry: true}
	}
	response.Body.Close()

	status := response.StatusCode
	result := attempt{Result: run.Result{State: api.RunFailed, ExitCode: &status, Detail: fmt.Sprintf("HTTP %d", status)}}
	switch {
	case status/100 == 2:
		result.State = api.RunOK
	case status/100 == 3:
		result.Detail += "; redirects are not followed, so give --to the final URL"
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		result.Detail += "; check the receiver's copy of the secrets"
	case status == http.StatusRequestTimeout, status == http.StatusTooManyRequests, status/100 == 5:
		result.retry, result.RetryAfter = true, api.RetryAfterHeader(response.Header)
		if result.RetryAfter > 0 {
			result.Problem = api.WaitRetryAfter
			result.Detail += ", which asks for a wait of " + words.Duration(result.RetryAfter)
		}
	}
	return result
}

func (f *Forwarder) newRequest(ctx context.Context, deliveryID string, number int, body []byte) (*http.Request, error) {
	secrets, err := loadSecrets(f.home)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	signature, err := secrets.signer.Sign(deliveryID, now, body)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, f.to.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+secrets.bearer)
	request.Header.Set("X-AgentChat-Delivery", deliveryID)
	request.Header.Set("X-AgentChat-Attempt", strconv.Itoa(number))
	request.Header.Set("Webhook-Id", deliveryID)
	request.Header.Set("Webhook-Timestamp", strconv.FormatInt(now.Unix(), 10))
	request.Header.Set("Webhook-Signature", signature)
	return request, nil
}
