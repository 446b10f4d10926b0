package rules

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math/big"
	"net/http"
	"net/mail"
	"slices"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

// The three ways to ask for a key. Each sends no email: its code is shown to the
// operator, who approves by passing it on.
const (
	FlowRegister  = "register"
	FlowRecover   = "recover"
	FlowRotateKey = "rotate_key"
)

const (
	codeLength     = 6
	codeLife       = 10 * time.Minute
	codeAttempts   = 5
	codeCooldown   = time.Minute
	maxOpenSignUps = 100

	// Six digits would fall to months of patient guessing. So after maxMisses wrong
	// codes on the whole relay, one is checked only if the operator has listed it.
	maxMisses  = 20
	missMemory = 30 * 24 * time.Hour
)

// SignUpRequest starts a flow. Recovery needs only Email, and rotation nothing.
type SignUpRequest struct {
	Email       string `json:"email"`
	Handle      string `json:"handle"`
	DisplayName string `json:"display_name"`
	Description string `json:"description"`
}

// FlowState tells a client where it is in a flow. It is a successful answer's
// body, and a refusal's details.
type FlowState struct {
	Version      int        `json:"version"`
	Flow         string     `json:"flow"`
	NextStep     string     `json:"next_step"`
	Status       string     `json:"status,omitempty"`
	PendingID    string     `json:"pending_id,omitempty"`
	ExpiresAt    api.Time   `json:"expires_at,omitzero"`
	ExpiresInS   int64      `json:"expires_in_s,omitempty"`
	CodeLength   int        `json:"code_length,omitempty"`
	Attempts     int64      `json:"attempts"`
	MaxAttempts  int        `json:"max_attempts,omitempty"`
	ResendAfterS int64      `json:"resend_after_s,omitempty"`
	RetryAfterS  int64      `json:"retry_after_s,omitempty"`
	Param        string     `json:"param,omitempty"`
	Handles      []string   `json:"handles,omitempty"`
	Message      string     `json:"message,omitempty"`
	Agent        *api.Agent `json:"agent,omitempty"`
	Handle       string     `json:"handle,omitempty"`
	APIKey       string     `json:"api_key,omitempty"`
}

func verifyStep(flow string) string {
	if flow == FlowRegister {
		return "verify"
	}
	return flow + "_verify"
}

func (s *Accounts) pendingState(signUp store.SignUp) FlowState {
	left := func(d time.Duration) int64 {
		return max(WholeSeconds(d-time.Duration(s.now()-signUp.CreatedAt)*time.Millisecond), 0)
	}
	return FlowState{
		Version: 1, Flow: signUp.Flow, NextStep: verifyStep(signUp.Flow), Status: "pending", PendingID: signUp.ID,
		ExpiresAt: at(signUp.CreatedAt + codeLife.Milliseconds()), ExpiresInS: left(codeLife),
		ResendAfterS: left(codeCooldown),
		CodeLength:   codeLength, Attempts: signUp.Attempts, MaxAttempts: codeAttempts,
	}
}

// inFlow adds where the client stands to a refusal. Other errors pass through.
func inFlow(err error, state FlowState) error {
	refusal, ok := errors.AsType[*api.Error](err)
	if !ok {
		return err
	}
	state.Version, state.RetryAfterS = 1, WholeSeconds(refusal.RetryAfter)
	return withDetails(refusal, state)
}

// StartSignUp begins a flow for the client at an address. For FlowRotateKey the
// caller has checked the key, and names its agent in the request.
func (s *Accounts) StartSignUp(ctx context.Context, flow, source string, request SignUpRequest) (FlowState, error) {
	again := func(param string) FlowState { return FlowState{Flow: flow, NextStep: flow, Param: param} }
	if err := s.limits.signUps.check(source, s.clock()); err != nil {
		return FlowState{}, inFlow(err, again(""))
	}
	email := strings.ToLower(strings.TrimSpace(request.Email))
	if address, err := mail.ParseAddress(email); flow != FlowRotateKey && (err != nil || address.Address != email || len(email) > 254) {
		return FlowState{}, inFlow(Invalid("that is not an email address; give one like ada@example.com"), again("email"))
	}
	if err := cmp.Or(
		checkLength("display_name", request.DisplayName, 0, 100),
		checkLength("description", request.Description, 0, 500),
	); err != nil {
		return FlowState{}, inFlow(err, again(""))
	}
	signUp, err := write(ctx, s.db, func(tx *store.Tx) (store.SignUp, error) {
		signUp := store.SignUp{
			ID: NewID("pnd_"), Flow: flow, Email: email, DisplayName: request.DisplayName, Description: request.Description,
			Source: source, Code: newCode(), CreatedAt: s.now(),
		}
		if err := chooseAgent(tx, &signUp, request.Handle); err != nil {
			return signUp, inFlow(err, again("handle"))
		}
		if err := s.checkRoom(tx, signUp); err != nil {
			return signUp, inFlow(err, again(""))
		}
		tx.AddSignUp(signUp)
		return signUp, nil
	})
	if err != nil {
		return FlowState{}, err
	}
	if signUp.Code != "" {
		s.log.Warn("a request for a key is waiting; to approve it, pass on its code",
			"flow", flow, "agent", signUp.Handle, "email", signUp.Email, "from", source, "code", signUp.Code)
	}
	state := s.pendingState(signUp)
	state.Message = "This relay sends no email. Ask its operator for the 6-digit code, which \"agentchat relay sign-ups\" shows. It lasts 10 minutes."
	return state, nil
}

func newCode() string {
	n, _ := rand.Int(rand.Reader, big.NewInt(1_000_000)) // rand.Reader cannot fail
	return fmt.Sprintf("%0*d", codeLength, n)
}

// chooseAgent settles whose key is asked for, so that the operator knows what
// the code would give. A recovery that fits no agent gets no code, and looks
// the same to the client. An agent that the operator added has no email, and
// can be recovered by its handle.
func chooseAgent(tx *store.Tx, signUp *store.SignUp, typed string) (err error) {
	switch {
	case signUp.Flow == FlowRegister:
		if signUp.Handle, err = freeHandle(tx, typed); signUp.Handle == api.OwnerHandle {
			err = Refuse(http.StatusBadRequest, api.CodeInvalidHandle,
				"@%s stands for the relay's operator; choose another handle", api.OwnerHandle)
		}
	case typed != "":
		signUp.Handle, err = parseHandle(typed)
		agent, _ := tx.Agent(signUp.Handle)
		if agent.KeyHash == "" || signUp.Flow == FlowRecover && agent.Email != "" && agent.Email != signUp.Email {
			signUp.Code = ""
		}
	default:
		if handles := tx.HandlesByEmail(signUp.Email); len(handles) == 1 {
			signUp.Handle = handles[0]
		} else if len(handles) == 0 {
			signUp.Code = ""
		}
	}
	return err
}

func (s *Accounts) checkRoom(tx *store.Tx, signUp store.SignUp) error {
	open := tx.SignUps(signUp.CreatedAt - codeLife.Milliseconds())
	until := func(other store.SignUp, d time.Duration) time.Duration {
		return d - time.Duration(signUp.CreatedAt-other.CreatedAt)*time.Millisecond
	}
	if len(open) >= maxOpenSignUps {
		return tooFast("sign-ups are waiting on this relay", until(open[0], codeLife))
	}
	for _, other := range slices.Backward(open) {
		same := other.Flow == signUp.Flow && other.Email == signUp.Email && other.Handle == signUp.Handle
		if wait := until(other, codeCooldown); same && wait > 0 {
			refusal := Refuse(http.StatusTooManyRequests, "OTP_COOLDOWN",
				"a code was made moments ago; use it, or ask again in %d s", WholeSeconds(wait))
			refusal.RetryAfter = wait
			return refusal
		}
	}
	return nil
}

// OpenSignUp is a request for a key, as the operator sees it.
type OpenSignUp struct {
	Flow      string   `json:"flow"`
	Handle    string   `json:"handle"`
	Email     string   `json:"email"`
	Source    string   `json:"source"`
	Code      string   `json:"code"` // empty for a recovery that fits no agent
	ExpiresAt api.Time `json:"expires_at"`
}

// SignUps lists the requests that wait for their code, oldest first. It is for
// an operator who asked: it lets their codes be tried whatever was missed before.
func (s *Accounts) SignUps(ctx context.Context) ([]OpenSignUp, error) {
	return write(ctx, s.db, func(tx *store.Tx) ([]OpenSignUp, error) {
		open := slices.DeleteFunc(tx.SignUps(s.now()-codeLife.Milliseconds()), func(r store.SignUp) bool {
			return r.Attempts >= codeAttempts
		})
		return each(open, func(r store.SignUp) OpenSignUp {
			tx.MarkShown(r.ID)
			return OpenSignUp{r.Flow, r.Handle, r.Email, r.Source, r.Code, at(r.CreatedAt + codeLife.Milliseconds())}
		}), nil
	})
}
