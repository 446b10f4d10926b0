package api

import (
	"fmt"

	"github.com/agentchat-go/agentchat/internal/words"
)

// Cost is what some runs cost, as far as that is known.
type Cost struct {
	Runs int64 `json:"runs"`
	// Unknown counts those that ended without naming a cost. One in flight has none yet.
	Unknown int64   `json:"unknown"`
	USD     float64 `json:"usd"`
}

// String never passes an unknown cost off as nothing.
func (c Cost) String() string {
	switch {
	case c.Unknown == 0:
		return fmt.Sprintf("$%.2f", c.USD)
	case c.USD == 0:
		return "unknown"
	}
	return fmt.Sprintf("$%.2f + %s unknown", c.USD, words.Count(int(c.Unknown), "run"))
}

// Spend is the runs of one day, agent or ticket.
type Spend struct {
	// Name is a date, a handle or a ticket's title. The line with none sums up all that has no line of its own.
	Name    string `json:"name"`
	Project string `json:"project,omitempty"`
	Ticket  int64  `json:"ticket,omitempty"`
	Cost
	InputTokens  int64 `json:"input_tokens"`
	CachedTokens int64 `json:"cached_tokens"`
	OutputTokens int64 `json:"output_tokens"`
}

// SpendReport splits the runs of some days in three ways, each of which adds up to Total.
type SpendReport struct {
	Zone    string  `json:"zone"`
	Total   Spend   `json:"total"`
	Days    []Spend `json:"days"`    // today first
	Agents  []Spend `json:"agents"`  // dearest first
	Tickets []Spend `json:"tickets"` // the same
}

// Cost returns what the run adds to a sum.
func (r Run) Cost() Cost {
	switch {
	case r.State == RunHeld, r.State == RunNotNeeded:
		return Cost{}
	case r.CostUSD != nil:
		return Cost{Runs: 1, USD: *r.CostUSD}
	case r.State == RunRunning, r.State == RunNotStarted:
		return Cost{Runs: 1}
	}
	return Cost{Runs: 1, Unknown: 1}
}

// Plus returns the sum of two costs.
func (c Cost) Plus(other Cost) Cost {
	return Cost{Runs: c.Runs + other.Runs, Unknown: c.Unknown + other.Unknown, USD: c.USD + other.USD}
}
