package listener

import (
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/paths"
)

// leastAllowance is the smallest remainder of a cost cap that is worth starting a run for.
const leastAllowance = 0.01

// charge is one run, as the caps count it. It is written before the run starts, and again if its cost changes.
type charge struct {
	RunID   string    `json:"run_id"`
	At      time.Time `json:"at"`
	Causes  []api.ID  `json:"causes"`
	CostUSD float64   `json:"cost_usd,omitempty"`
}

// Ledger holds the runs of the last day, so that caps hold across restarts.
type Ledger struct {
	journal journal[charge]
	charges []charge // oldest first
}

func ledgerPath(home paths.Home) string { return home.File("spend.jsonl") }

// OpenLedger reads the home's ledger.
func OpenLedger(home paths.Home) (*Ledger, error) {
	l := &Ledger{journal: journal[charge]{path: ledgerPath(home)}}
	entries, err := l.journal.read()
	for _, entry := range entries {
		if last := len(l.charges) - 1; last >= 0 && l.charges[last].RunID == entry.RunID {
			l.charges = l.charges[:last]
		}
		l.charges = append(l.charges, entry)
	}
	l.expire()
	return l, err
}

// wallNow has no monotonic reading, which would leave out the time that the machine slept.
func wallNow() time.Time { return time.Now().Round(0) }

func (l *Ledger) expire() {
	now := wallNow()
	// After the clock is set back, a run dated in the future would count for longer than its window.
	for i := len(l.charges) - 1; i >= 0 && l.charges[i].At.After(now); i-- {
		l.charges[i].At = now
	}
	l.charges = l.within(day)
}

func (l *Ledger) within(window time.Duration) []charge {
	start := wallNow().Add(-window)
	return l.charges[sort.Search(len(l.charges), func(i int) bool { return l.charges[i].At.After(start) }):]
}

// Runs counts the runs that started within the window.
func (l *Ledger) Runs(window time.Duration) int { return len(l.within(window)) }

// CostUSD adds up what the runs of the last day were charged.
func (l *Ledger) CostUSD() float64 {
	var total float64
	for _, c := range l.within(day) {
		total += c.CostUSD
	}
	return total
}

// hold returns what keeps a run for causes from starting now, or nil.
func (l *Ledger) hold(caps Caps, maxCost float64, causes []api.ID) *Hold {
	l.expire()
	longest := Hold{Until: wallNow()}
	for _, c := range caps {
		if until := l.allowedAt(c, causes); until.After(longest.Until) {
			longest = Hold{Kind: HeldByRunCap, Detail: fmt.Sprintf("the cap of %s runs is reached", c), Until: until}
			if l.Runs(c.Window) < c.Runs {
				longest.Detail += ", but for the fifth kept for other conversations"
			}
			longest.Detail += "; --max-runs changes it"
		}
	}
	if until := l.affordableAt(maxCost); until.After(longest.Until) {
		longest = Hold{Kind: HeldByCostCap, Detail: fmt.Sprintf("the cap of $%.2f a day is reached; --max-cost changes it", maxCost), Until: until}
	}
	if longest.Kind == "" {
		return nil
	}
	return &longest
}

// allowedAt returns when c next allows a run for causes.
func (l *Ledger) allowedAt(c Cap, causes []api.ID) time.Time {
	recent := l.within(c.Window)
	fewerThan := func(limit int) time.Time {
		if len(recent) < limit {
			return time.Time{}
		}
		return recent[len(recent)-limit].At.Add(c.Window)
	}
	forAnyone := fewerThan(c.shared())
	if forAnyone.IsZero() || len(causes) == 0 {
		// A run without causes is the owner's, who may use the reserve too.
		return fewerThan(c.Runs)
	}
	lastCaused := map[api.ID]time.Time{}
	for _, past := range recent {
		for _, cause := range past.Causes {
			lastCaused[cause] = past.At
		}
	}
	quietest := slices.MinFunc(causes, func(a, b api.ID) int { return lastCaused[a].Compare(lastCaused[b]) })
	return earliest(forAnyone, latest(lastCaused[quietest].Add(c.Window), fewerThan(c.Runs)))
}

func (l *Ledger) affordableAt(maxCost float64) time.Time {
	if maxCost == 0 {
		return time.Time{}
	}
	var at time.Time
	left := maxCost - l.CostUSD()
	for _, c := range l.charges {
		if left >= min(leastAllowance, maxCost) {
			break
		}
		left, at = left+c.CostUSD, c.At.Add(day)
	}
	return at
}

// charge counts a run that is about to start. Until it is settled it costs its whole allowance,
// which is all that can be known of a run whose listener is killed.
func (l *Ledger) charge(runID string, causes []api.ID, allowance float64) error {
	entry := charge{RunID: runID, At: wallNow(), Causes: causes, CostUSD: allowance}
	l.charges = append(l.charges, entry)
	return l.journal.append(entry)
}

// settle gives the latest run its true cost, if that is known, and drops expired lines from the file.
func (l *Ledger) settle(outcome Outcome) error {
	last := &l.charges[len(l.charges)-1]
	charged := last.CostUSD
	if outcome.State == NotStarted {
		last.CostUSD = 0
	} else if outcome.Usage != nil && outcome.Usage.CostUSD != nil {
		last.CostUSD = *outcome.Usage.CostUSD
	}
	switch {
	case l.journal.lines > 3*len(l.charges)+100:
		return l.journal.rewrite(l.charges)
	case last.CostUSD != charged:
		return l.journal.append(*last)
	}
	return nil
}
