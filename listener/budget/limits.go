package budget

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/paths"
)

// leastAllowance is the smallest remainder of a cost cap that is worth starting a run for.
const leastAllowance = 0.01

// Limits are the owner's caps.
type Limits struct {
	Runs config.Caps
	// CostUSD caps what the runs of any 24 hours cost. Zero means no cap.
	CostUSD float64
}

// LimitsOf returns the limits in valid settings, for a runner that reports what its runs cost or one that does not.
func LimitsOf(settings config.Agent, reportsCost bool) Limits {
	maxCost := settings.MaxCostUSD
	if reportsCost {
		maxCost = cmp.Or(maxCost, config.DefaultMaxCost)
	}
	return Limits{Runs: settings.Caps(), CostUSD: max(0, float64(maxCost))}
}

// None reports whether nothing is capped.
func (l Limits) None() bool { return len(l.Runs) == 0 && l.CostUSD == 0 }

// Refusal says which cap keeps a run from starting, and until when.
type Refusal struct {
	Reason api.WaitReason
	Detail string
	Until  time.Time
}

// Check returns the longest refusal of a run for causes, or nil. A run without causes is the owner's.
// It does no I/O.
func (l *Ledger) Check(limits Limits, causes []api.ID, now time.Time) *Refusal {
	l.followClock(now)
	longest := Refusal{Until: now}
	for _, c := range limits.Runs {
		if until := l.allowedAt(c, causes, now); until.After(longest.Until) {
			longest = Refusal{api.WaitRunCap, describeCap(c, l.Runs(c.Window, now)), until}
		}
	}
	if until := l.affordableAt(limits.CostUSD, now); until.After(longest.Until) {
		detail := fmt.Sprintf("the cap of $%.2f a day is reached; --max-cost changes it", limits.CostUSD)
		longest = Refusal{api.WaitCostCap, detail, until}
	}
	if longest.Reason == "" {
		return nil
	}
	return &longest
}

func describeCap(c config.Cap, used int) string {
	if used < c.Runs {
		return fmt.Sprintf("the last %d runs of the cap of %s are reserved for other peers; --max-runs changes it",
			c.Runs-c.Shared(), c)
	}
	return fmt.Sprintf("the cap of %s runs is reached; --max-runs changes it", c)
}

// allowedAt returns when c next allows a run for causes.
func (l *Ledger) allowedAt(c config.Cap, causes []api.ID, now time.Time) time.Time {
	recent := l.within(c.Window, now)
	fewerThan := func(limit int) time.Time {
		if len(recent) < limit {
			return time.Time{}
		}
		return recent[len(recent)-limit].At.Add(c.Window)
	}
	shared, whole := fewerThan(c.Shared()), fewerThan(c.Runs)
	if shared.IsZero() || len(causes) == 0 {
		return whole
	}
	// The reserve opens to a peer once its own last run has left the window.
	quietest := slices.MinFunc(causes, func(a, b api.ID) int { return l.lastCaused[a].Compare(l.lastCaused[b]) })
	reserve := slices.MaxFunc([]time.Time{l.lastCaused[quietest].Add(c.Window), whole}, time.Time.Compare)
	return slices.MinFunc([]time.Time{shared, reserve}, time.Time.Compare)
}

// affordableAt returns when enough of the day's cost has expired for another run.
func (l *Ledger) affordableAt(maxCost float64, now time.Time) (at time.Time) {
	if maxCost == 0 {
		return at
	}
	left := l.left(maxCost, now)
	for _, c := range l.within(day, now) {
		if left >= min(leastAllowance, maxCost) {
			break
		}
		left += c.CostUSD
		at = c.At.Add(day)
	}
	return at
}

// Allowance returns what the next run may cost: its share of what is neither spent nor reserved, if it takes one of
// the free slots. Zero means that there is no cap.
func (l *Ledger) Allowance(limits Limits, freeSlots int, now time.Time) float64 {
	if limits.CostUSD == 0 {
		return 0
	}
	left := l.left(limits.CostUSD, now)
	return max(left/float64(freeSlots), min(left, leastAllowance))
}

// ChargeSession counts, as one run, a turn of an open session that mail starts or prolongs.
// If the caps forbid it, nothing is counted and the error says why.
func ChargeSession(home paths.Home, limits Limits, causes []api.ID) error {
	now := time.Now().Round(0)
	ledger, err := Open(home, config.Run, now)
	if err == nil {
		err = ledger.Refresh(now)
	}
	if err != nil {
		return err
	}
	if refusal := ledger.Check(limits, causes, now); refusal != nil {
		return errors.New(refusal.Detail)
	}
	id := uuid.NewString()
	if err := ledger.Reserve(id, causes, 0, now); err != nil {
		return err
	}
	return ledger.Settle(id, Cost{}, now)
}
