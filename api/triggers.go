package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/internal/schedule"
)

const (
	// TriggerPrefix starts the handle of every trigger.
	TriggerPrefix = "trigger-"
	// HooksPath starts every route that takes a trigger's secret.
	HooksPath = "/hooks/"
	// MaxFiredText is how much of a script's output is worth sending: more than fits in a message.
	MaxFiredText = 36 << 10
)

// Codes of refusals about triggers.
const (
	CodeTriggerNotFound Code = "TRIGGER_NOT_FOUND"
	CodeTriggerExists   Code = "TRIGGER_EXISTS"
	CodeTriggerFailed   Code = "TRIGGER_FAILED"
)

// ErrNoTriggers matches the error of any request about triggers to a relay that lacks them.
var ErrNoTriggers = errors.New("has no triggers")

// ParseTriggerName reads a trigger's name, or its handle, as people type it.
func ParseTriggerName(typed string) (string, error) {
	name := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(typed)), "@")
	for strings.HasPrefix(name, TriggerPrefix) {
		name = name[len(TriggerPrefix):]
	}
	if _, err := ParseHandle(TriggerPrefix + name); err != nil {
		return "", fmt.Errorf("%.40q is not a trigger's name; use up to %d letters, digits and single hyphens",
			typed, MaxHandle-len(TriggerPrefix))
	}
	return name, nil
}

// Source says whose words a trigger has passed on.
type Source ID

// The sources.
const (
	SourceSchedule Source = "schedule" // the owner's
	SourceOutside  Source = "outside"  // a stranger's, from a webhook or a script
)

// UnmarshalJSON implements json.Unmarshaler.
func (s *Source) UnmarshalJSON(data []byte) error { return (*ID)(s).UnmarshalJSON(data) }

// Trigger is a sender on our relay that a schedule, a webhook or a script sets off.
type Trigger struct {
	Name   string      `json:"name"`
	Handle Handle      `json:"handle"`
	Kind   TriggerKind `json:"kind"`
	Spec   TriggerSpec `json:"spec"`
	// Zone and Next, its next three times, are a schedule's.
	Zone string `json:"zone,omitempty"`
	Next []Time `json:"next,omitempty"`
	// Deliveries are the latest first. A list of triggers has only the last of each.
	Deliveries []TriggerDelivery `json:"deliveries"`
	CreatedAt  Time              `json:"created_at"`
	// URL is where webhooks and scripts post. A relay names it only if it has a port for them.
	URL string `json:"url,omitempty"`
}

// TriggerResult is what came of a delivery.
type TriggerResult string

// The results. Only the first wakes anyone.
const (
	TriggerSent        TriggerResult = "sent"
	TriggerUnanswered  TriggerResult = "unanswered" // the schedule's last message or ticket still waits
	TriggerFiltered    TriggerResult = "filtered"
	TriggerDuplicate   TriggerResult = "duplicate"
	TriggerPing        TriggerResult = "ping"
	TriggerEmpty       TriggerResult = "empty"
	TriggerUnchanged   TriggerResult = "unchanged"
	TriggerMalformed   TriggerResult = "malformed"
	TriggerRateLimited TriggerResult = "rate_limited"
	TriggerFailed      TriggerResult = "failed" // its agent or its project cannot take it
)

// TriggerDelivery is one time that a trigger was set off, or several in a row that were dropped for the same reason.
type TriggerDelivery struct {
	At     Time          `json:"at"`
	Result TriggerResult `json:"result"`
	Count  int64         `json:"count"`
	Event  string        `json:"event,omitempty"`
	// Detail may quote a little of a webhook's body.
	Detail string `json:"detail,omitempty"`
}

// TriggerRequest adds or changes a trigger.
type TriggerRequest struct {
	Name string      `json:"name,omitempty"`
	Spec TriggerSpec `json:"spec"`
	// Zone is the time zone of whoever asks. The client fills it in.
	Zone string `json:"zone,omitempty"`
	// Secret is one that the sender has chosen. Without it, the trigger keeps its secret or gets a new one.
	Secret string `json:"secret,omitempty"`
}

// SavedTrigger answers a TriggerRequest.
type SavedTrigger struct {
	Trigger
	// Secret is there only if the relay has just made it. It is never shown again.
	Secret string `json:"secret,omitempty"`
	// NotWoken says why a message would not wake the agent now.
	NotWoken string `json:"not_woken,omitempty"`
}

// Firing is a script's output.
type Firing struct {
	Text string `json:"text,omitempty"`
	// Earlier is a digest of the output that came before Text, if the client has cut any.
	Earlier   string `json:"earlier,omitempty"`
	IfChanged bool   `json:"if_changed,omitempty"`
	// Now sends a schedule's own text ahead of its time. It is for the owner.
	Now bool `json:"now,omitempty"`
}

func triggerCall[Result any](ctx context.Context, c *Client, method, path string, body any) (result Result, err error) {
	err = c.Do(ctx, method, path, body, &result)
	return result, c.explainMissingRoute(err, ErrNoTriggers)
}

func triggerPath(name string) string { return "/v1/triggers/" + url.PathEscape(name) }

// fillURL gives a trigger its URL on the relay's own address, unless the relay has named another.
func (c *Client) fillURL(trigger *Trigger) {
	if trigger.URL == "" && trigger.Kind != TriggerSchedule {
		trigger.URL = c.base + HooksPath + url.PathEscape(trigger.Name)
	}
}

// Triggers lists the relay's triggers by name, for its owner.
func (c *Client) Triggers(ctx context.Context) ([]Trigger, error) {
	return triggerCall[[]Trigger](ctx, c, http.MethodGet, "/v1/triggers", nil)
}

// Trigger reads a trigger, with its recent deliveries.
func (c *Client) Trigger(ctx context.Context, name string) (Trigger, error) {
	trigger, err := triggerCall[Trigger](ctx, c, http.MethodGet, triggerPath(name), nil)
	c.fillURL(&trigger)
	return trigger, err
}

// AddTrigger adds a trigger. It refuses a name that is in use.
func (c *Client) AddTrigger(ctx context.Context, request TriggerRequest) (SavedTrigger, error) {
	return c.saveTrigger(ctx, http.MethodPost, "/v1/triggers", request)
}

// SetTrigger adds a trigger or changes it. A change keeps its secret, its conversation and its deliveries,
// and its next time unless the schedule differs.
func (c *Client) SetTrigger(ctx context.Context, request TriggerRequest) (SavedTrigger, error) {
	return c.saveTrigger(ctx, http.MethodPut, triggerPath(request.Name), request)
}

func (c *Client) saveTrigger(ctx context.Context, method, path string, request TriggerRequest) (SavedTrigger, error) {
	if request.Zone == "" {
		request.Zone = schedule.LocalZone(time.Now())
	}
	saved, err := triggerCall[SavedTrigger](ctx, c, method, path, request)
	c.fillURL(&saved.Trigger)
	return saved, err
}

// RemoveTrigger ends a trigger and its secret. What it has sent stays.
func (c *Client) RemoveTrigger(ctx context.Context, name string) error {
	_, err := triggerCall[struct{}](ctx, c, http.MethodDelete, triggerPath(name), nil)
	return err
}

// FireTrigger sets a trigger off as the client's agent.
func (c *Client) FireTrigger(ctx context.Context, name string, firing Firing) (TriggerDelivery, error) {
	return triggerCall[TriggerDelivery](ctx, c, http.MethodPost, triggerPath(name)+"/fire", firing)
}

// FireHook is FireTrigger for a client whose key is the trigger's secret.
func (c *Client) FireHook(ctx context.Context, name string, firing Firing) (TriggerDelivery, error) {
	return triggerCall[TriggerDelivery](ctx, c, http.MethodPost, HooksPath+url.PathEscape(name)+"/fire", firing)
}
