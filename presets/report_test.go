package presets

import (
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/listener"
)

// The real programs are in internal/integration/agents. These are the endings that are hard to stage there.
func TestARunIsJudgedByItsOwnReport(t *testing.T) {
	const (
		start   = `{"type":"system","subtype":"init","session_id":"s","mcp_servers":[{"name":"agentchat","status":"connected"}]}` + "\n"
		reply   = `{"type":"assistant","message":{}}` + "\n"
		retry   = `{"type":"system","subtype":"api_retry","attempt":1,"error_status":null,"error":"unknown"}` + "\n"
		success = `{"type":"result","subtype":"success","total_cost_usd":2}` + "\n"
		unknown = -1
	)
	for name, c := range map[string]struct {
		output  string
		noTools bool
		exit    listener.State
		state   listener.State
		problem listener.Problem
		cost    float64
	}{
		"a blip that passed":       {output: start + retry + reply + success, exit: listener.OK, state: listener.OK, cost: 2},
		"noise and a huge line":    {output: "warning\n" + start + strings.Repeat("x", 2*maxEvent) + "\n" + success, exit: listener.OK, state: listener.OK, cost: 2},
		"exit 0 with an error":     {output: start + `{"type":"result","subtype":"success","is_error":true,"result":"\u001b[1mthe-key","total_cost_usd":1}` + "\n", exit: listener.OK, state: listener.Failed, cost: 1},
		"exit 0 with no result":    {output: start + reply, exit: listener.OK, state: listener.Failed, cost: unknown},
		"tools never asked for":    {output: start + reply + success, noTools: true, exit: listener.OK, state: listener.Failed, cost: 2},
		"a crash before starting":  {noTools: true, exit: listener.Failed, state: listener.Failed},
		"killed without a report":  {output: start + reply, exit: listener.TimedOut, state: listener.TimedOut, cost: unknown},
		"stopped during a blip":    {output: start + retry, exit: listener.Interrupted, state: listener.Interrupted, cost: unknown},
		"told to wait for an hour": {output: start + `{"type":"system","subtype":"api_retry","attempt":1,"retry_delay_ms":3600000,"error":"rate_limit"}` + "\n", exit: listener.Interrupted, state: listener.Failed, problem: listener.UsageLimit},
		"out of credit":            {output: start + `{"type":"assistant","error":"billing_error"}` + "\n" + `{"type":"result","is_error":true,"total_cost_usd":0}` + "\n", exit: listener.Failed, state: listener.Failed, problem: listener.UsageLimit},
	} {
		seen := &report{agent: claudeCode{}, stop: func() {}, toolsLoaded: !c.noTools}
		for rest := c.output; rest != ""; rest = rest[min(len(rest), 61):] {
			_, _ = seen.Write([]byte(rest[:min(len(rest), 61)]))
		}
		outcome := listener.Outcome{State: c.exit}
		seen.judge(&outcome, listener.Run{Agent: listener.Agent{Key: "the-key"}})

		cost := float64(unknown)
		if outcome.Usage != nil {
			cost = *outcome.Usage.CostUSD
		}
		if outcome.State != c.state || outcome.Problem != c.problem || cost != c.cost || strings.ContainsAny(outcome.Stderr, "\x1b-") {
			t.Errorf("%s: %+v, costing %v", name, outcome, cost)
		}
	}
}

func TestCodexErrorsAreRecognised(t *testing.T) {
	for message, want := range map[string]listener.Problem{
		"unexpected status 401 Unauthorized: bad":                                     listener.SignedOut,
		"You’ve hit your usage limit. Try again later.":                               listener.UsageLimit,
		"Quota exceeded. Check your plan and billing details.":                        listener.UsageLimit,
		"exceeded retry limit, last status: 429 Too Many Requests":                    listener.UsageLimit,
		"We’re currently experiencing high demand, which may cause temporary errors.": listener.ProviderDown,
		"Connection failed: error sending request":                                    listener.ProviderDown,
		"unexpected status 404 Not Found":                                             "",
	} {
		if got := codexProblem(message); got != want {
			t.Errorf("%q is %q, want %q", message, got, want)
		}
	}
}
