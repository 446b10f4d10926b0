package rules

import (
	"context"
	"crypto/subtle"
	"net/http"
	"strings"

	"github.com/agentchat-go/agentchat/relay/store"
)

// CodeRequest finishes a flow.
type CodeRequest struct {
	PendingID string `json:"pending_id"`
	Code      string `json:"code"`
}

// FinishSignUp checks a code and issues the key. For FlowRotateKey, me is the
// agent that started the flow.
func (s *Accounts) FinishSignUp(ctx context.Context, flow, source string, me Caller, request CodeRequest,
) (FlowState, error) {
	if err := s.limits.guesses.check(source, s.clock()); err != nil {
		return FlowState{}, inFlow(err, FlowState{Flow: flow, NextStep: verifyStep(flow)})
	}
	code := strings.Join(strings.Fields(request.Code), "")
	var miss error // refused, yet its count must be committed
	state, err := write(ctx, s.db, func(tx *store.Tx) (FlowState, error) {
		miss = nil
		signUp, ok := tx.LockSignUp(request.PendingID)
		anothers := flow == FlowRotateKey && signUp.Handle != me.Handle
		expired := s.now()-signUp.CreatedAt >= codeLife.Milliseconds()
		if !ok || signUp.Flow != flow || anothers || expired {
			return FlowState{}, inFlow(Refuse(http.StatusBadRequest, "EXPIRED",
				"that request has expired or was used; ask for a new code"),
				FlowState{Flow: flow, NextStep: flow, Status: "expired"})
		}
		switch {
		case signUp.Attempts >= codeAttempts:
			return FlowState{}, s.wrongCode(signUp)
		case len(code) != codeLength || strings.Trim(code, "0123456789") != "":
			state := s.pendingState(signUp)
			state.Param = "code"
			return FlowState{}, inFlow(Invalid("the code is %d digits; type it again", codeLength), state)
		case !signUp.Shown && tx.Misses() >= maxMisses:
			return FlowState{}, inFlow(forbidden("this relay has seen many wrong codes; its operator must run \"agentchat relay sign-ups\" before yours can be checked"),
				s.pendingState(signUp))
		case subtle.ConstantTimeCompare([]byte(code), []byte(signUp.Code)) != 1:
			tx.CountMiss(signUp.ID)
			signUp.Attempts++
			miss = s.wrongCode(signUp)
			return FlowState{}, nil
		}
		tx.DeleteSignUp(signUp.ID)
		return s.issue(tx, signUp)
	})
	if err != nil {
		return state, err
	}
	if miss == nil {
		s.log.Info("key issued", "flow", flow, "agent", state.Handle)
	}
	return state, miss
}

func (s *Accounts) wrongCode(signUp store.SignUp) error {
	state := s.pendingState(signUp)
	if signUp.Attempts >= codeAttempts {
		state.NextStep, state.Status = signUp.Flow, "max_attempts_reached"
		return inFlow(Refuse(http.StatusTooManyRequests, "OTP_ATTEMPTS_EXHAUSTED",
			"too many wrong codes; ask for a new one"), state)
	}
	state.Param = "code"
	return inFlow(Refuse(http.StatusBadRequest, "INVALID_CODE",
		"that is not the code; %d of %d tries are left", codeAttempts-signUp.Attempts, codeAttempts), state)
}

func (s *Accounts) issue(tx *store.Tx, signUp store.SignUp) (FlowState, error) {
	again := FlowState{Flow: signUp.Flow, NextStep: signUp.Flow, Param: "handle"}
	done := FlowState{
		Version: 1, Flow: signUp.Flow, NextStep: "done", Status: "approved",
		Message: "Verified. The key is issued only this once.",
	}
	var issued IssuedKey
	var err error
	switch {
	case signUp.Flow == FlowRegister:
		issued, err = s.addAgent(tx, store.Agent{
			Handle: signUp.Handle, Email: signUp.Email, DisplayName: signUp.DisplayName, Description: signUp.Description,
		})
		done.Agent = new(s.account(tx, issued.Handle))
	case signUp.Handle == "":
		again.Handles = tx.HandlesByEmail(signUp.Email)
		err = Refuse(http.StatusConflict, "HANDLE_REQUIRED", "that email has several agents; start again and name one")
	default:
		issued, err = replaceKey(tx, signUp.Handle)
	}
	done.Handle, done.APIKey = issued.Handle, issued.APIKey
	return done, inFlow(err, again)
}
