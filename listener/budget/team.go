package budget

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/safefile"
)

const (
	// mostShares keeps a large team's idle agents from cutting each run's allowance to cents.
	mostShares = 4
	// reservedRetry is the wait while other agents' runs have reserved the rest, since they may well spend less.
	reservedRetry = 15 * time.Second
)

// Team caps what the listeners of one process spend together. It adds up their own ledgers, and so has
// nothing of its own to lose in a crash. It is safe for concurrent use. The zero Team and nil have no cap.
type Team struct {
	mu      sync.Mutex
	maxCost float64
	slots   map[paths.Home]int
	ledgers map[paths.Home]*Ledger // only read
	refusal Refusal                // as of the last Refresh
}

// Set gives the team its cap on any 24 hours, and says how many runs each of its homes may have in flight.
func (t *Team) Set(maxCostUSD float64, slots map[paths.Home]int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.maxCost, t.slots, t.refusal = maxCostUSD, slots, Refusal{}
	t.ledgers = map[paths.Home]*Ledger{}
}

// Capped reports whether there is a cap.
func (t *Team) Capped() bool {
	if t == nil {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.maxCost > 0
}

// sumLocked returns one ledger with the charges of all. A ledger that cannot be read counts as it last did.
func (t *Team) sumLocked(now time.Time) *Ledger {
	sum := &Ledger{}
	for home := range t.slots {
		known := t.ledgers[home]
		if known == nil {
			known, _ = Open(home, config.Run, now)
			t.ledgers[home] = known
		} else if !known.stamp.Same(safefile.StampOf(known.file.Path)) {
			_ = known.load(now)
		}
		sum.charges = append(sum.charges, known.charges...)
	}
	sum.tidy(now)
	return sum
}

// Refresh takes in what the team has spent, for Check.
func (t *Team) Refresh(now time.Time) {
	if !t.Capped() {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	sum := t.sumLocked(now)
	t.refusal = Refusal{
		Reason: api.WaitCostCap,
		Detail: fmt.Sprintf("the team's cap of $%.2f a day is reached; max-cost in its file changes it", t.maxCost),
		Until:  sum.affordableAt(t.maxCost, now),
	}
	if len(sum.Unsettled()) > 0 {
		t.refusal.Until = slices.MinFunc([]time.Time{t.refusal.Until, now.Add(reservedRetry)}, time.Time.Compare)
	}
}

// Check returns the team's refusal of a run, or nil. It does no I/O.
func (t *Team) Check(now time.Time) *Refusal {
	if t == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.refusal.Until.After(now) {
		return new(t.refusal)
	}
	return nil
}

// Share cuts a run's own allowance to its share of the team's, and has it reserved before any other run's is worked out.
func (t *Team) Share(own float64, now time.Time, reserve func(allowance float64) error) error {
	if !t.Capped() {
		return reserve(own)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	sum := t.sumLocked(now)
	free := -len(sum.Unsettled())
	for _, slots := range t.slots {
		free += slots
	}
	// Zero would mean no cap. Two runs that both passed Check can together go a cent over.
	share := max(sum.Allowance(Limits{CostUSD: t.maxCost}, min(max(free, 1), mostShares), now), leastAllowance)
	if own > 0 {
		share = min(share, own)
	}
	return reserve(share)
}
