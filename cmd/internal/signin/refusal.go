package signin

import (
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/api"
)

// patience is the longest wait that is sat out rather than handed back to the user.
const patience = time.Minute

// A stage is one of the two requests of a sign-up or a recovery.
type stage int

const (
	unknownStage stage = iota
	sendCode
	checkCode
)

// A reaction is what to do about a refusal.
type reaction int

const (
	stop reaction = iota
	askForCode
	askForInput
	offerNewCode
	waitAndRepeat
)

// A refusal is a request that failed, with what the relay said should come next.
type refusal struct {
	error
	status int // zero if no relay answered
	called stage
	next   stage
	input  string // "email" or "handle", if that was wrong
	spent  bool   // the code that was sent can no longer work
	wait   time.Duration
	step   api.SignUpStep
}

func (r *refusal) Unwrap() error { return r.error }

func newRefusal(called stage, step api.SignUpStep, err error) *refusal {
	r := &refusal{error: err, called: called, wait: api.RetryHint(err), step: step}
	answer, answered := errors.AsType[*api.Error](err)
	if !answered {
		return r
	}
	r.status = answer.Status
	if step.NextStep == "" {
		r.inferNext(answer.Code)
		return r
	}
	switch {
	case strings.HasSuffix(step.NextStep, "verify"):
		r.next = checkCode
	case step.NextStep == "register", step.NextStep == "recover":
		r.next = sendCode
	}
	if step.Param == "email" || step.Param == "handle" {
		r.input = step.Param
	}
	r.spent = step.Status == "expired" || step.Status == "max_attempts_reached"
	return r
}

// inferNext goes by the error's code, for a relay that names no next step.
func (r *refusal) inferNext(code api.Code) {
	switch code {
	case api.CodeHandleTaken, api.CodeInvalidHandle, "HANDLE_REQUIRED":
		r.next, r.input = sendCode, "handle"
	case "EMAIL_LIMIT_REACHED", "EMAIL_EXHAUSTED":
		r.next, r.input = sendCode, "email"
	case "EXPIRED", "OTP_ATTEMPTS_EXHAUSTED":
		r.next, r.spent = sendCode, true
	default:
		if r.status == http.StatusBadRequest || r.status == http.StatusTooManyRequests {
			r.next = r.called
		}
	}
}

// undecided reports whether the request may have taken effect all the same.
func (r *refusal) undecided() bool {
	return r.status == 0 || r.status >= http.StatusInternalServerError
}

// reaction follows the protocol's rules, of which the first that fits decides.
func (r *refusal) reaction() reaction {
	limited := r.status == http.StatusTooManyRequests
	switch {
	case r.undecided():
		return stop
	case r.next == checkCode && r.wait == 0 && !limited:
		return askForCode
	case r.next == sendCode && r.input != "":
		return askForInput
	case r.wait > patience:
		return stop
	case r.next == sendCode && r.called == checkCode && (r.spent || limited):
		return offerNewCode
	case limited && r.next == r.called && r.wait > 0:
		return waitAndRepeat
	}
	return stop
}
