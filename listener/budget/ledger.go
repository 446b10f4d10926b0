// Package budget keeps runs within their owner's caps, across restarts. A run is reserved before it starts,
// and settled when its cost is known.
package budget

import (
	"slices"
	"sort"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/journal"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/safefile"
)

const day = 24 * time.Hour

// charge is one run, as the caps count it. A later line with the same id replaces an earlier one.
type charge struct {
	RunID   string    `json:"run_id"`
	At      time.Time `json:"at"`
	Causes  []api.ID  `json:"causes"`
	CostUSD float64   `json:"cost_usd,omitempty"`
}

// Ledger holds the runs of the last day. Only the process that has the home's claim.Mail may change it.
type Ledger struct {
	file  journal.File[charge]
	stamp safefile.Stamp // of the file, as last read or written

	charges    []charge // oldest first
	lastCaused map[api.ID]time.Time
	redated    bool // some charges have a date that the file does not have yet
}

// Open reads a home's ledger. It writes nothing.
func Open(home paths.Home, now time.Time) (*Ledger, error) {
	l := &Ledger{file: journal.File[charge]{Path: home.File("spend.jsonl")}}
	return l, l.load(now)
}

func (l *Ledger) load(now time.Time) error {
	stamp := safefile.StampOf(l.file.Path)
	entries, err := l.file.Read()
	if err != nil {
		return err
	}
	l.stamp, l.charges = stamp, nil
	position := map[string]int{}
	for _, entry := range entries {
		if i, seen := position[entry.RunID]; seen {
			l.charges[i] = entry
		} else {
			position[entry.RunID] = len(l.charges)
			l.charges = append(l.charges, entry)
		}
	}
	l.tidy(now)
	return nil
}

// tidy orders the charges and drops those that have expired. One that a wrong clock dated in the future
// would count for longer than its window, so it is dated now.
func (l *Ledger) tidy(now time.Time) {
	for i, c := range l.charges {
		if c.At.After(now) {
			l.charges[i].At, l.redated = now, true
		}
	}
	slices.SortStableFunc(l.charges, func(a, b charge) int { return a.At.Compare(b.At) })
	l.charges = l.within(day, now)
	l.lastCaused = map[api.ID]time.Time{}
	for _, c := range l.charges {
		l.noteCauses(c)
	}
}

func (l *Ledger) noteCauses(c charge) {
	for _, cause := range c.Causes {
		l.lastCaused[cause] = c.At
	}
}

// Refresh takes in what another process has charged, and a clock that was set back.
func (l *Ledger) Refresh(now time.Time) error {
	if !l.stamp.Same(safefile.StampOf(l.file.Path)) {
		if err := l.load(now); err != nil {
			return err
		}
	}
	l.followClock(now)
	if l.redated {
		// Unless the new dates are kept, every restart would begin their window again.
		return l.rewrite()
	}
	return nil
}

// followClock allows for a clock that has been set back.
func (l *Ledger) followClock(now time.Time) {
	if n := len(l.charges); n > 0 && l.charges[n-1].At.After(now) {
		l.tidy(now)
	}
}

func (l *Ledger) within(window time.Duration, now time.Time) []charge {
	start := now.Add(-window)
	return l.charges[sort.Search(len(l.charges), func(i int) bool { return l.charges[i].At.After(start) }):]
}

// Runs counts the runs that started within the window.
func (l *Ledger) Runs(window time.Duration, now time.Time) int { return len(l.within(window, now)) }

// CostUSD adds up what the runs of the last day were charged.
func (l *Ledger) CostUSD(now time.Time) (total float64) {
	for _, c := range l.within(day, now) {
		total += c.CostUSD
	}
	return total
}

// Reserve counts a run that is about to start. Until it is settled it costs its whole allowance, which is
// all that can be known of a run whose listener is killed. After an error the run is not counted.
func (l *Ledger) Reserve(runID string, causes []api.ID, allowance float64, now time.Time) error {
	entry := charge{RunID: runID, At: now, Causes: causes, CostUSD: allowance}
	if err := l.append(entry); err != nil {
		return err
	}
	l.charges = append(l.charges, entry)
	l.noteCauses(entry)
	return nil
}

// Settle gives a run its true cost, unless that is nil for unknown, and drops expired lines from the file.
func (l *Ledger) Settle(runID string, cost *float64, now time.Time) error {
	l.tidy(now)
	i := slices.IndexFunc(l.charges, func(c charge) bool { return c.RunID == runID })
	if i >= 0 && cost != nil && *cost != l.charges[i].CostUSD {
		l.charges[i].CostUSD = *cost
		if err := l.append(l.charges[i]); err != nil {
			return err
		}
	}
	if l.file.Lines > 3*len(l.charges)+100 {
		return l.rewrite()
	}
	return nil
}

func (l *Ledger) append(entry charge) error {
	err := l.file.Append(entry)
	l.stamp = safefile.StampOf(l.file.Path)
	return err
}

func (l *Ledger) rewrite() error {
	if err := l.file.Rewrite(l.charges); err != nil {
		return err
	}
	l.stamp, l.redated = safefile.StampOf(l.file.Path), false
	return nil
}
