package presets

import (
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/rundir"
	"github.com/agentchat-go/agentchat/listener/run"
	"github.com/agentchat-go/agentchat/presets/claudecode"
)

// The real programs are in internal/integration/agents. These are the endings that are hard to stage there.
func TestARunIsJudgedByItsOwnReport(t *testing.T) {
	const (
		start    = `{"type":"system","subtype":"init","session_id":"s","mcp_servers":[{"name":"agentchat","status":"connected"}]}` + "\n"
		reply    = `{"type":"assistant","message":{"id":"m","model":"claude-sonnet-5","usage":{"input_tokens":500000,"cache_read_input_tokens":5000000}}}` + "\n"
		retry    = `{"type":"system","subtype":"api_retry","attempt":1,"error_status":null,"error":"unknown"}` + "\n"
		success  = `{"type":"result","subtype":"success","total_cost_usd":2}` + "\n"
		estimate = 3 // for reply, however many events it comes in
	)
	for name, c := range map[string]struct {
		output  string
		noTools bool
		exit    api.RunState
		state   api.RunState
		problem api.WaitReason
		cost    float64
	}{
		"a blip that passed":       {output: start + retry + reply + success, exit: api.RunOK, state: api.RunOK, cost: 2},
		"noise and a huge line":    {output: "warning\n" + start + strings.Repeat("x", 2*maxEvent) + "\n" + success, exit: api.RunOK, state: api.RunOK, cost: 2},
		"a wrapper's title":        {output: "\x1b]0;claude\a" + start + reply, noTools: true, exit: api.RunFailed, state: api.RunFailed, cost: estimate},
		"exit 0 with an error":     {output: start + `{"type":"result","subtype":"success","is_error":true,"result":"\u001b[1mthe-key","total_cost_usd":1}` + "\n", exit: api.RunOK, state: api.RunFailed, cost: 1},
		"exit 0 with no result":    {output: start + reply, exit: api.RunOK, state: api.RunFailed, cost: estimate},
		"tools never asked for":    {output: start + reply + success, noTools: true, exit: api.RunOK, state: api.RunFailed, cost: 2},
		"a crash before starting":  {noTools: true, exit: api.RunFailed, state: api.RunFailed},
		"killed without a report":  {output: start + reply + reply, exit: api.RunTimedOut, state: api.RunTimedOut, cost: estimate},
		"stopped during a blip":    {output: start + retry, exit: api.RunInterrupted, state: api.RunInterrupted},
		"told to wait for an hour": {output: start + `{"type":"system","subtype":"api_retry","attempt":1,"retry_delay_ms":3600000,"error":"rate_limit"}` + "\n", exit: api.RunInterrupted, state: api.RunFailed, problem: api.WaitUsageLimit},
		"out of credit":            {output: start + `{"type":"assistant","error":"billing_error"}` + "\n" + `{"type":"result","is_error":true,"total_cost_usd":0}` + "\n", exit: api.RunFailed, state: api.RunFailed, problem: api.WaitUsageLimit},
	} {
		seen := &report{agent: claudecode.Agent{}, stop: func() {}, toolsLoaded: !c.noTools, dir: rundir.Dir(t.TempDir())}
		seen.watcher = seen.agent.Watch(nil, func(run.Event) {})
		for rest := c.output; rest != ""; rest = rest[min(len(rest), 61):] {
			_, _ = seen.Write([]byte(rest[:min(len(rest), 61)]))
		}
		result := run.Result{State: c.exit}
		seen.judge(&result, run.Spec{Agent: agent.Agent{Key: "the-key"}})

		cost := *result.Usage.CostUSD
		if kept := run.LastUsage(seen.dir); result.Usage.Estimated != (c.cost == estimate) || c.cost == estimate && kept.Cost() != estimate {
			t.Errorf("%s: %+v, and %+v in its folder", name, result.Usage, kept)
		}
		if result.State != c.state || result.Problem != c.problem || cost != c.cost || strings.ContainsAny(result.Stderr, "\x1b-") {
			t.Errorf("%s: %+v, costing %v", name, result, cost)
		}
	}
}
