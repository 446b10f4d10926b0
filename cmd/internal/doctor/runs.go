package doctor

import (
	"fmt"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/listener/history"
)

// DescribeRuns is a history for a person to read.
func DescribeRuns(records ...history.Record) string {
	var text strings.Builder
	for _, r := range records {
		fmt.Fprintf(&text, "%s  %s  %s, woken by %s", r.StartedAt.Local().Format(time.DateTime), r.ShortID(), r.Ending(), r.Why())
		if r.ConversationID != "" {
			fmt.Fprintf(&text, ", for %s", r.ConversationID)
		}
		if r.Usage != nil {
			fmt.Fprintf(&text, "; %d tokens in, %d cached, %d out", r.Usage.InputTokens, r.Usage.CachedTokens, r.Usage.OutputTokens)
		}
		if r.Usage != nil && r.Usage.CostUSD != nil {
			fmt.Fprintf(&text, ", $%.4f", *r.Usage.CostUSD)
		}
		text.WriteString("\n")
		if r.Stderr != "" {
			text.WriteString("    " + strings.ReplaceAll(r.Stderr, "\n", "\n    ") + "\n")
		}
	}
	return text.String()
}
