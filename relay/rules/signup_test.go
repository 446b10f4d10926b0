package rules

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/internal/testkit"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

// begin starts a flow, and returns it with the code that the operator sees.
func (tm *team) begin(flow, email, handle string) CodeRequest {
	tm.pass(codeCooldown)
	state := testkit.Must(tm.Accounts.StartSignUp(tm.Context(), flow, "here", SignUpRequest{Email: email, Handle: handle}))
	tm.equal([]any{state.NextStep, state.ExpiresInS, state.ResendAfterS}, []any{verifyStep(flow), int64(600), int64(60)})
	open := testkit.Must(tm.Accounts.SignUps(tm.Context()))
	return CodeRequest{state.PendingID, open[len(open)-1].Code}
}

func (tm *team) finish(flow string, code CodeRequest) (FlowState, error) {
	return tm.Accounts.FinishSignUp(tm.Context(), flow, "here", tm.ada, code)
}

func (tm *team) stopped(err error, code api.Code, nextStep, param string) (state FlowState) {
	tm.Helper()
	testkit.Check(json.Unmarshal(tm.refused(err, code).Details, &state))
	tm.list([]string{state.NextStep, state.Param}, nextStep, param)
	return state
}

func TestRegisterThenRecover(t *testing.T) {
	tm, ctx := newTeam(t), t.Context()
	code := tm.begin(FlowRegister, " Dee@Example.com", "@Dee")
	tm.refused(errOf(tm.Accounts.Profile(ctx, tm.ada, "dee")), api.CodeAgentNotFound)
	tm.stopped(errOf(tm.finish(FlowRecover, code)), "EXPIRED", "recover", "")
	done := testkit.Must(tm.finish(FlowRegister, CodeRequest{code.PendingID, code.Code[:3] + " " + code.Code[3:] + "\r\n"}))
	tm.equal([]any{done.NextStep, done.Agent.Handle}, []any{"done", api.Handle("dee")})
	tm.stopped(errOf(tm.finish(FlowRegister, code)), "EXPIRED", "register", "")

	recovered := testkit.Must(tm.finish(FlowRecover, tm.begin(FlowRecover, "dee@example.com", "")))
	tm.refused(errOf(tm.Access.Authenticate(ctx, done.APIKey)), api.CodeUnauthorized)
	tm.equal(testkit.Must(tm.Access.Authenticate(ctx, recovered.APIKey)).Handle, "dee")

	testkit.Must(tm.finish(FlowRegister, tm.begin(FlowRegister, "dee@example.com", "dee-two")))
	state := tm.stopped(errOf(tm.finish(FlowRecover, tm.begin(FlowRecover, "dee@example.com", ""))), "HANDLE_REQUIRED", "recover", "handle")
	tm.list(state.Handles, "dee", "dee-two")
}

func TestRecoveryThatFitsNoAgentGetsNoCode(t *testing.T) {
	tm := newTeam(t)
	testkit.Must(tm.finish(FlowRegister, tm.begin(FlowRegister, "dee@example.com", "dee")))
	for _, handle := range []string{"", "dee", "nobody", "relay"} {
		code := tm.begin(FlowRecover, "other@example.com", handle)
		tm.equal(code.Code, "")
		tm.stopped(errOf(tm.finish(FlowRecover, code)), api.CodeValidation, "recover_verify", "code")
		tm.stopped(errOf(tm.finish(FlowRecover, CodeRequest{code.PendingID, "000000"})), "INVALID_CODE", "recover_verify", "code")
	}
	tm.equal(testkit.Must(tm.finish(FlowRecover, tm.begin(FlowRecover, "any@example.com", "bob"))).Handle, "bob")
}

func TestCodesRunOut(t *testing.T) {
	tm := newTeam(t)
	code := tm.begin(FlowRegister, "dee@example.com", "dee")
	wrong := CodeRequest{code.PendingID, string(code.Code[0]^1) + code.Code[1:]}
	tm.stopped(errOf(tm.finish(FlowRegister, CodeRequest{code.PendingID, "12"})), api.CodeValidation, "verify", "code")
	for try := range int64(4) {
		tm.equal(tm.stopped(errOf(tm.finish(FlowRegister, wrong)), "INVALID_CODE", "verify", "code").Attempts, try+1)
	}
	tm.stopped(errOf(tm.finish(FlowRegister, wrong)), "OTP_ATTEMPTS_EXHAUSTED", "register", "")
	tm.stopped(errOf(tm.finish(FlowRegister, code)), "OTP_ATTEMPTS_EXHAUSTED", "register", "")

	code = tm.begin(FlowRegister, "dee@example.com", "dee")
	tm.pass(codeLife)
	tm.stopped(errOf(tm.finish(FlowRegister, code)), "EXPIRED", "register", "")
}

func TestUnattendedRelayCannotBeGuessedAt(t *testing.T) {
	tm := newTeam(t)
	unseen := func() (right, wrong CodeRequest) {
		tm.pass(24 * time.Hour)
		testkit.Check(tm.Tidy(t.Context()))
		id := testkit.Must(tm.Accounts.StartSignUp(t.Context(), FlowRecover, "here", SignUpRequest{Email: "x@example.com", Handle: "bob"})).PendingID
		code := testkit.Must(write(t.Context(), tm.db, func(tx *store.Tx) (string, error) {
			signUp, _ := tx.LockSignUp(id)
			return signUp.Code, nil
		}))
		return CodeRequest{id, code}, CodeRequest{id, string(code[0]^1) + code[1:]}
	}
	for range maxMisses {
		_, wrong := unseen()
		tm.refused(errOf(tm.finish(FlowRecover, wrong)), "INVALID_CODE")
	}
	right, _ := unseen()
	tm.stopped(errOf(tm.finish(FlowRecover, right)), api.CodeForbidden, "recover_verify", "")
	testkit.Must(tm.Accounts.SignUps(t.Context()))
	testkit.Must(tm.finish(FlowRecover, right))

	tm.pass(missMemory)
	right, _ = unseen()
	testkit.Must(tm.finish(FlowRecover, right))
}

func TestSignUpRefusals(t *testing.T) {
	tm := newTeam(t, func(c *Config) { c.NoRateLimits = false })
	start := func(source, email, handle string) error {
		return errOf(tm.Accounts.StartSignUp(t.Context(), FlowRegister, source, SignUpRequest{Email: email, Handle: handle}))
	}
	tm.stopped(start("a", "nonsense", "dee"), api.CodeValidation, "register", "email")
	tm.stopped(start("a", "a@example.com", "ada"), api.CodeHandleTaken, "register", "handle")
	testkit.Check(start("a", "a@example.com", "dee"))
	tm.equal(tm.stopped(start("a", "a@example.com", "dee"), "OTP_COOLDOWN", "register", "").RetryAfterS, int64(60))
	for i := 1; i < maxOpenSignUps; i++ {
		if i == 30 {
			tm.stopped(start("b0", "a@example.com", "ada"), api.CodeHandleTaken, "register", "handle")
			tm.stopped(start("b0", "a@example.com", "eve"), api.CodeRateLimited, "register", "")
		}
		testkit.Check(start(fmt.Sprint("b", i/30), "a@example.com", fmt.Sprint("agent", i)))
	}
	tm.stopped(start("c", "a@example.com", "eve"), api.CodeRateLimited, "register", "")
	tm.pass(10 * time.Minute)
	testkit.Check(start("c", "a@example.com", "eve"))
}

func TestRotationIsFinishedOnlyByItsAgent(t *testing.T) {
	tm := newTeam(t)
	tm.refused(errOf(tm.finish(FlowRotateKey, tm.begin(FlowRotateKey, "", "bob"))), "EXPIRED")
	tm.equal(testkit.Must(tm.finish(FlowRotateKey, tm.begin(FlowRotateKey, "", "ada"))).Handle, "ada")
}
