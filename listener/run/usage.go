package run

import (
	"fmt"

	"github.com/agentchat-go/agentchat/internal/journal"
	"github.com/agentchat-go/agentchat/internal/rundir"
)

// Usage is what one run of a coding agent consumed.
type Usage struct {
	InputTokens  int64 `json:"input_tokens"`
	CachedTokens int64 `json:"cached_tokens"`
	OutputTokens int64 `json:"output_tokens"`
	// CostUSD is nil if the coding agent reports none.
	CostUSD *float64 `json:"cost_usd,omitempty"`
	// Estimated says that the run died without a report, so all this is reckoned from what it had shown.
	Estimated bool `json:"estimated,omitempty"`
}

// Cost returns CostUSD, or zero.
func (u Usage) Cost() float64 {
	if u.CostUSD == nil {
		return 0
	}
	return *u.CostUSD
}

func (u Usage) String() string {
	text := fmt.Sprintf("%d tokens in, %d cached, %d out", u.InputTokens, u.CachedTokens, u.OutputTokens)
	if u.CostUSD != nil {
		text += fmt.Sprintf(", $%.4f", *u.CostUSD)
	}
	if u.Estimated {
		text += " (estimated)"
	}
	return text
}

// Keep leaves the usage so far in a run's folder, in case its listener is killed. Lines are only added, so a kill
// in the middle of one loses no other.
func (u Usage) Keep(dir rundir.Dir) error {
	return usageFile(dir).Append(u)
}

// LastUsage returns what Keep last left, or nil.
func LastUsage(dir rundir.Dir) *Usage {
	kept, _ := usageFile(dir).Read()
	if len(kept) == 0 {
		return nil
	}
	return &kept[len(kept)-1]
}

func usageFile(dir rundir.Dir) *journal.File[Usage] {
	return &journal.File[Usage]{Path: dir.File("usage.jsonl")}
}
