package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/termtext"
	"github.com/agentchat-go/agentchat/internal/words"
	"github.com/agentchat-go/agentchat/listener/history"
)

// chainsLimit keeps an unreachable relay from making a local history slow to list.
const chainsLimit = 2 * time.Second

// Run is a run with the chain that woke it, if our relay has said.
type Run struct {
	history.Record
	Chain *api.Chain `json:"chain,omitempty"`
	// Agent is set in a list of several homes' runs.
	Agent api.Handle `json:"agent,omitempty"`
}

// LatestRuns returns the latest in the histories of some homes, oldest first.
func LatestRuns(ctx context.Context, homes []paths.Home, limit int) ([]Run, error) {
	each, errs := make([][]Run, len(homes)), make([]error, len(homes))
	var reading sync.WaitGroup
	for i, home := range homes {
		reading.Go(func() {
			var records []history.Record
			records, errs[i] = history.Of(home).Read()
			each[i] = withChains(ctx, home, records[max(0, len(records)-limit):])
		})
	}
	reading.Wait()
	if len(homes) == 1 {
		return each[0], errs[0]
	}
	runs := []Run{}
	for i, home := range homes {
		identity, _ := credentials.Peek(home)
		for _, r := range each[i] {
			r.Agent, _ = api.ParseHandle(identity.Handle)
			runs = append(runs, r)
		}
	}
	slices.SortStableFunc(runs, func(a, b Run) int { return a.StartedAt.Compare(b.StartedAt) })
	return runs[max(0, len(runs)-limit):], errors.Join(errs...)
}

// withChains asks the relay about the chains of records. They are listed without if it cannot say.
func withChains(ctx context.Context, home paths.Home, records []history.Record) []Run {
	var chains api.RunChains
	// Only our relay has chains, and the hosted service is not asked.
	if self, err := agent.Open(home); err == nil && len(records) > 0 && self.Base() != api.HostedBase {
		ctx, cancel := context.WithTimeout(ctx, chainsLimit)
		defer cancel()
		chains, _ = self.RunChains(ctx)
	}
	runs := make([]Run, len(records))
	for i, record := range records {
		runs[i].Record = record
		if chain, known := chains.Runs[api.ID(record.ID)]; known {
			runs[i].Chain = &chain
		}
	}
	return runs
}

// DescribeRuns is a history for a person to read.
func DescribeRuns(runs ...Run) string {
	var text strings.Builder
	for _, r := range runs {
		fmt.Fprintf(&text, "%s  %s  ", r.StartedAt.Local().Format(time.DateTime), r.ShortID())
		if r.Agent != "" {
			text.WriteString(r.Agent.At() + "  ")
		}
		fmt.Fprintf(&text, "%s, woken by %s", r.Ending(), r.Why())
		if r.ConversationID != "" {
			fmt.Fprintf(&text, ", for %s", r.ConversationID)
		}
		if r.Usage != nil {
			text.WriteString("; " + r.Usage.String())
		}
		if r.Chain != nil {
			text.WriteString("; " + DescribeChain(*r.Chain))
		}
		text.WriteString("\n")
		for _, denial := range r.Denied {
			text.WriteString("    " + termtext.Line(denial.String()) + "\n")
		}
		if r.Stderr != "" {
			text.WriteString("    " + strings.ReplaceAll(r.Stderr, "\n", "\n    ") + "\n")
		}
	}
	return text.String()
}

// DescribeChain says what a request has come to, across all agents.
func DescribeChain(chain api.Chain) string {
	text := fmt.Sprintf("chain %s: %s", chain.ID, words.Count(int(chain.Runs), "run"))
	if chain.CostUSD > 0 {
		text += fmt.Sprintf(", $%.4f in all", chain.CostUSD)
	}
	if chain.Held {
		text += ", held"
	}
	return text
}
