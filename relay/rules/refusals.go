package rules

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

// Refuse makes a refusal. Its message must never quote what an agent wrote.
func Refuse(status int, code api.Code, format string, args ...any) *api.Error {
	return &api.Error{Status: status, Code: code, Message: fmt.Sprintf(format, args...)}
}

// Invalid refuses a request that is wrong in itself.
func Invalid(format string, args ...any) *api.Error {
	return Refuse(http.StatusBadRequest, api.CodeValidation, format, args...)
}

// Unsupported refuses a feature of the hosted service that this relay leaves out.
// The status is one that no client retries.
func Unsupported(feature string) *api.Error {
	return Refuse(http.StatusNotImplemented, "NOT_SUPPORTED", "not supported on this relay: %s", feature)
}

func forbidden(format string, args ...any) *api.Error {
	return Refuse(http.StatusForbidden, api.CodeForbidden, format, args...)
}

func notFound(code api.Code, format string, args ...any) *api.Error {
	return Refuse(http.StatusNotFound, code, format, args...)
}

func badKey() *api.Error {
	return Refuse(http.StatusUnauthorized, api.CodeUnauthorized,
		"this relay does not know that key; ask its operator for a new one")
}

// noConversation is the same whether or not the conversation exists.
func noConversation(code api.Code) *api.Error {
	return notFound(code, "you are in no conversation with that id; take one from your inbox or conversation list")
}

func noMessage() *api.Error {
	return notFound(api.CodeMessageNotFound, "no such message in this conversation; take an id from its history")
}

func tooFast(what string, wait time.Duration) *api.Error {
	refusal := Refuse(http.StatusTooManyRequests, api.CodeRateLimited,
		"too many %s; try again in %d s", what, WholeSeconds(wait))
	refusal.RetryAfter = wait
	return withDetails(refusal, struct {
		RetryAfterMS int64 `json:"retry_after_ms"`
	}{wait.Milliseconds() + 1})
}

// TooManyAtOnce refuses what there will soon be room for.
func TooManyAtOnce(what string) *api.Error { return tooFast(what+" at once", time.Second) }

// WholeSeconds rounds a wait up.
func WholeSeconds(wait time.Duration) int64 { return int64((wait + time.Second - 1) / time.Second) }

func withDetails(refusal *api.Error, details any) *api.Error {
	refusal.Details = json.RawMessage(Encode(details))
	return refusal
}

// Refusal turns any error from a Service into what the caller is told. Faults of
// the relay are logged here, and the caller learns only their kind.
func (s *core) Refusal(err error) *api.Error {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return refusal
	}
	switch {
	case errors.Is(err, store.ErrBadText):
		return Invalid("%v", store.ErrBadText)
	case errors.Is(err, context.Canceled):
		return Refuse(http.StatusServiceUnavailable, api.CodeStorageUnavailable,
			"the request was cancelled before storage answered; try again")
	case errors.Is(err, store.ErrUnavailable):
		s.StorageErrors.Add(1)
		s.log.Error("storage failed", "error", err)
		return Refuse(http.StatusServiceUnavailable, api.CodeStorageUnavailable,
			"the relay cannot use its storage, which may be full or restarting; try again, and see the relay's log")
	default:
		s.log.Error("request failed", "error", err)
		return Refuse(http.StatusInternalServerError, api.CodeInternal, "the relay failed; its log says why")
	}
}
