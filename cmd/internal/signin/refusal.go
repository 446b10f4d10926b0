package signin

import (
	"errors"
	"strings"

	"github.com/agentchat-go/agentchat/api"
)

// A refusal names the next step. An older relay names none, and then its code decides.

func statusOf(err error) int {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return refusal.Status
	}
	return 0
}

func codeOf(err error) api.Code {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return refusal.Code
	}
	return ""
}

// wrongInput returns "email" or "handle" if the flow must start again with another one.
func wrongInput(step api.SignUpStep, err error) string {
	if step.Param == "email" || step.Param == "handle" {
		return step.Param
	}
	switch codeOf(err) {
	case api.CodeHandleTaken, api.CodeInvalidHandle, "HANDLE_REQUIRED":
		return "handle"
	case "EMAIL_LIMIT_REACHED", "EMAIL_EXHAUSTED":
		return "email"
	}
	return ""
}

// codeIsSpent reports whether the code that was sent can no longer work.
func codeIsSpent(step api.SignUpStep, err error) bool {
	if strings.HasSuffix(step.NextStep, "verify") {
		return false
	}
	return step.Status == "expired" || step.Status == "max_attempts_reached" || codeOf(err) == "EXPIRED" || codeOf(err) == "OTP_ATTEMPTS_EXHAUSTED"
}
