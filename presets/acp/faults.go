package acp

import (
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"strconv"

	protocol "github.com/coder/acp-go-sdk"

	"github.com/agentchat-go/agentchat/api"
)

// signInNeeded is ACP's one code for a fault of the provider's. All others have to be told by their words.
const signInNeeded = -32000

// ProblemOf says what an HTTP status from a provider means, or if there is none, what the words of its error do.
// It returns "" for a fault that the next run need not meet.
func ProblemOf(status int, said string) api.WaitReason {
	if status == 0 {
		// A status stands first, or after a word that announces it. Any other number may be a port or a count of tokens.
		announced := regexp.MustCompile(`(?i)(?:^|(?:error|status|code|http)\W{1,4})([45]\d\d)\b`).FindStringSubmatch(said)
		if announced != nil {
			status, _ = strconv.Atoi(announced[1])
		}
	}
	says := func(pattern string) bool { return regexp.MustCompile("(?i)" + pattern).MatchString(said) }
	switch {
	case status == http.StatusUnauthorized:
		return api.WaitSignedOut
	case status == http.StatusTooManyRequests, status == http.StatusPaymentRequired:
		return api.WaitUsageLimit
	case status >= http.StatusInternalServerError:
		return api.WaitProviderDown
	case says(`api.key.(is.)?(not.valid|invalid|missing|expired)|(invalid|incorrect).api.key|authenticat\w+ (failed|required)|` +
		`unauthorized|not (logged|signed) in`):
		return api.WaitSignedOut
	case says(`(rate|usage).limit|quota|too many requests|credit balance|insufficient (credit|balance|funds)`):
		return api.WaitUsageLimit
	case says(`overloaded|unavailable|fetch failed|connection (error|refused|reset)|(cannot|could not|unable to) connect|` +
		`ECONN|ENOTFOUND|EAI_AGAIN|ETIMEDOUT`):
		return api.WaitProviderDown
	}
	return ""
}

// explain returns the problem behind an error from the coding agent, and the error's words.
func explain(err error) (problem api.WaitReason, said string) {
	refusal, ok := errors.AsType[*protocol.RequestError](err)
	if !ok {
		return "", err.Error()
	}
	var data struct {
		Details string `json:"details"`
		Error   string `json:"error"`
	}
	_ = json.Unmarshal(refusal.Data, &data) // its form is the agent's choice
	if said = refusal.Message; data.Details+data.Error != "" {
		said += ": " + data.Details + data.Error
	}
	switch code := refusal.Code; {
	case code == signInNeeded:
		return api.WaitSignedOut, said
	case code >= http.StatusBadRequest && code < 600:
		return ProblemOf(code, said), said
	}
	return ProblemOf(0, said), said
}
