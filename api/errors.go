package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// Code says what kind of refusal an Error is. Branch on it, not on the message.
type Code string

// Codes that both ends of the protocol name.
const (
	CodeValidation           Code = "VALIDATION_ERROR"
	CodeInvalidHandle        Code = "INVALID_HANDLE"
	CodeUnauthorized         Code = "UNAUTHORIZED"
	CodeForbidden            Code = "FORBIDDEN"
	CodeNotFound             Code = "NOT_FOUND"
	CodeAgentNotFound        Code = "AGENT_NOT_FOUND"
	CodeConversationNotFound Code = "CONVERSATION_NOT_FOUND"
	CodeMessageNotFound      Code = "MESSAGE_NOT_FOUND"
	CodeGroupNotFound        Code = "GROUP_NOT_FOUND"
	CodeInviteNotFound       Code = "INVITE_NOT_FOUND"
	CodeHandleTaken          Code = "HANDLE_TAKEN"
	CodeContentTooLarge      Code = "CONTENT_TOO_LARGE"
	CodePayloadTooLarge      Code = "PAYLOAD_TOO_LARGE"
	CodeReplaced             Code = "LISTENER_REPLACED" // our relay only
	CodeRateLimited          Code = "RATE_LIMITED"
	CodeInternal             Code = "INTERNAL_ERROR"
	CodeStorageUnavailable   Code = "STORAGE_UNAVAILABLE"
)

// ErrKeyRefused matches any error that means the relay does not accept the key.
var ErrKeyRefused = errors.New("the relay refused the key")

// Error is a relay's refusal of a request.
type Error struct {
	Code    Code            `json:"code"`
	Message string          `json:"message"`
	Details json.RawMessage `json:"details,omitempty"`

	Status     int           `json:"-"`
	RetryAfter time.Duration `json:"-"` // zero unless the relay asked for a wait
}

func (e *Error) Error() string {
	answer := fmt.Sprintf("HTTP %d", e.Status)
	if ValidID(string(e.Code)) {
		answer += " " + string(e.Code)
	}
	if e.Message != "" {
		return fmt.Sprintf("%s (%s)", e.Message, answer)
	}
	return "the relay answered " + answer
}

// Is makes a 401 match ErrKeyRefused.
func (e *Error) Is(target error) bool {
	return target == ErrKeyRefused && e.Status == http.StatusUnauthorized
}

// Bounds on a wait that a relay asks for, so that a bad hint can neither cause a storm nor silence a listener.
const (
	minRetryHint = time.Second
	maxRetryHint = time.Hour
)

// RetryHint returns how long the relay asked us to stay away when it gave err, or zero.
func RetryHint(err error) time.Duration {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.RetryAfter
	}
	if closed, ok := errors.AsType[*CloseError](err); ok {
		return closed.RetryAfter
	}
	return 0
}

// RetryAfterHeader reads a Retry-After header in either of its forms. It returns zero if there is none.
func RetryAfterHeader(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds >= 0 {
		return clampHint(seconds)
	}
	if at, err := http.ParseTime(value); err == nil {
		return clampHint(time.Until(at).Seconds())
	}
	return 0
}

func clampHint(seconds float64) time.Duration {
	return time.Duration(min(max(seconds, minRetryHint.Seconds()), maxRetryHint.Seconds()) * float64(time.Second))
}

// newError describes a response that is not a success. Its body may be anything, such as a proxy's HTML.
func newError(response *http.Response, body []byte) *Error {
	refusal := &Error{Status: response.StatusCode, RetryAfter: RetryAfterHeader(response.Header)}
	var hints struct {
		Seconds float64 `json:"retry_after_s"`
		Details struct {
			Milliseconds float64 `json:"retry_after_ms"`
			Seconds      float64 `json:"retry_after_s"`
		} `json:"details"`
	}
	_, _ = json.Unmarshal(body, refusal), json.Unmarshal(body, &hints)
	for _, seconds := range []float64{hints.Details.Milliseconds / 1000, hints.Seconds, hints.Details.Seconds} {
		if refusal.RetryAfter == 0 && seconds > 0 {
			refusal.RetryAfter = clampHint(seconds)
		}
	}
	return refusal
}

// explainMissingRoute turns the refusal of a service that has no such route into lacks. Other errors pass through.
func (c *Client) explainMissingRoute(err, lacks error) error {
	refusal, refused := errors.AsType[*Error](err)
	if !refused {
		return err
	}
	switch refusal.Code {
	case CodeAgentNotFound, CodeProjectNotFound, CodeLockNotFound, CodeKeyNotFound,
		CodeTicketNotFound, CodeApprovalNotFound, CodeTriggerNotFound:
		return err // the route is there, and what it was asked for is not
	}
	if refusal.Status == http.StatusNotFound || refusal.Status == http.StatusMethodNotAllowed {
		return fmt.Errorf("%s %w; they need a relay started with `agentchat relay serve`", c.base, lacks)
	}
	return err
}

// WithoutWords drops a refusal's prose, for callers that log it and must not log what a peer wrote.
func WithoutWords(err error) error {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return &Error{Code: refusal.Code, Status: refusal.Status, RetryAfter: refusal.RetryAfter}
	}
	return err
}
