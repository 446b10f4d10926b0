package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"
)

// SignUpForm asks for a code to be sent. Recovery takes only the first two fields.
type SignUpForm struct {
	Email       string `json:"email"`
	Handle      string `json:"handle,omitempty"`
	DisplayName string `json:"display_name,omitempty"`
	Description string `json:"description,omitempty"`
}

// SignUpStep is where a sign-up or a recovery stands, and what the relay wants next.
type SignUpStep struct {
	NextStep  string `json:"next_step"` // empty on an older relay
	Status    string `json:"status"`
	Param     string `json:"param"` // the input that was wrong: email, handle or code
	PendingID string `json:"pending_id"`
	Message   string `json:"message"`
	// Handles are the agents to choose from, when an email has several.
	Handles      []Handle `json:"handles"`
	ResendAfterS float64  `json:"resend_after_s"`

	APIKey string `json:"api_key"`
	Handle Handle `json:"handle"`
	Agent  struct {
		Handle Handle `json:"handle"`
	} `json:"agent"`
}

// ResendAfter is how long the relay refuses to send another code.
func (s SignUpStep) ResendAfter() time.Duration {
	return time.Duration(s.ResendAfterS * float64(time.Second))
}

func signUpPath(recovery bool) string {
	if recovery {
		return "/v1/agents/recover"
	}
	return "/v1/register"
}

// RequestCode starts a sign-up or a recovery. A refusal comes with its step too.
func (c *Client) RequestCode(ctx context.Context, recovery bool, form SignUpForm) (SignUpStep, error) {
	step, err := c.signUp(ctx, signUpPath(recovery), form)
	if err == nil && step.PendingID == "" {
		err = c.notARelay(signUpPath(recovery))
	}
	return step, err
}

// VerifyCode trades a code for a key, which is shown only this once. A refusal comes with its step too.
func (c *Client) VerifyCode(ctx context.Context, recovery bool, pendingID, code string) (SignUpStep, error) {
	step, err := c.signUp(ctx, signUpPath(recovery)+"/verify", struct {
		PendingID string `json:"pending_id"`
		Code      string `json:"code"`
	}{pendingID, code})
	step.Handle = cmp.Or(step.Agent.Handle, step.Handle)
	if err == nil && step.APIKey == "" {
		err = c.notARelay(signUpPath(recovery) + "/verify")
	}
	return step, err
}

func (c *Client) signUp(ctx context.Context, path string, body any) (step SignUpStep, err error) {
	var answer json.RawMessage
	err = c.Do(ctx, http.MethodPost, path, body, &answer)
	if refusal, ok := errors.AsType[*Error](err); ok {
		answer = refusal.Details
	}
	// A field of an unexpected kind must not cost the key beside it.
	_ = json.Unmarshal(answer, &step)
	return step, err
}
