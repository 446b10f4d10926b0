// Package budget keeps runs within their owner's caps, across restarts. A run is reserved before it starts,
// and settled when its cost is known.
package budget

import (
	"slices"
	"sort"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/config"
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
	// Reserved says that the run is in flight, and CostUSD is what it may spend.
	Reserved  bool `json:"reserved,omitempty"`
	Estimated bool `json:"estimated,omitempty"`
}

// Cost is what a run that has ended is charged.
type Cost struct {
	USD       float64
	Estimated bool
}

// Spend is what the runs of the last day count for, in US dollars.
type Spend struct {
	Spent     float64
	Estimated float64 // the part of Spent that no coding agent reported
	Reserved  float64 // for the runs in flight
}

// Ledger holds the runs of the last day. Only the process that has the home's claim.Mail may change it.
type Ledger struct {
	file  journal.File[charge]
	stamp safefile.Stamp // of the file, as last read or written

	charges    []charge // oldest first
	lastCaused map[api.ID]time.Time
	redated    bool // some charges have a date that the file does not have yet
}

// Open reads a home's ledger for a mode. It writes nothing. Open sessions share that of runs, while
// deliveries have their own, since they cost nothing here.
func Open(home paths.Home, mode config.Mode, now time.Time) (*Ledger, error) {
	name := "spend.jsonl"
	if mode == config.Forward {
		name = "deliveries.jsonl"
	}
	l := &Ledger{file: journal.File[charge]{Path: home.File(name)}}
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

// Spend adds up the last day.
func (l *Ledger) Spend(now time.Time) (spend Spend) {
	for _, c := range l.within(day, now) {
		if c.Reserved {
			spend.Reserved += c.CostUSD
			continue
		}
		spend.Spent += c.CostUSD
		if c.Estimated {
			spend.Estimated += c.CostUSD
		}
	}
	return spend
}

// left returns what remains of a cap.
func (l *Ledger) left(maxCost float64, now time.Time) float64 {
	spend := l.Spend(now)
	return maxCost - spend.Spent - spend.Reserved
}

// Reserve counts a run that is about to start, and sets its allowance aside until it is settled.
// After an error the run is not counted.
func (l *Ledger) Reserve(runID string, causes []api.ID, allowance float64, now time.Time) error {
	entry := charge{RunID: runID, At: now, Causes: causes, CostUSD: allowance, Reserved: allowance > 0}
	if err := l.append(entry); err != nil {
		return err
	}
	l.charges = append(l.charges, entry)
	l.noteCauses(entry)
	return nil
}

// Settle gives a run its cost, and drops expired lines from the file.
func (l *Ledger) Settle(runID string, cost Cost, now time.Time) error {
	l.tidy(now)
	if err := l.setCost(runID, cost); err != nil || l.file.Lines <= 3*len(l.charges)+100 {
		return err
	}
	return l.rewrite()
}

// Unsettled lists the runs that still have an allowance set aside.
func (l *Ledger) Unsettled() (runIDs []string) {
	for _, c := range l.charges {
		if c.Reserved {
			runIDs = append(runIDs, c.RunID)
		}
	}
	return runIDs
}

// SettleKilled gives its cost to the run of a killed listener, unless that had settled it.
// It only adds a line, so it needs no claim.Mail.
func (l *Ledger) SettleKilled(runID string, cost Cost, now time.Time) error {
	if err := l.load(now); err != nil {
		return err
	}
	settled := func(c charge) bool { return c.RunID == runID && !c.Reserved && c.CostUSD > 0 }
	if slices.ContainsFunc(l.charges, settled) {
		return nil
	}
	return l.setCost(runID, cost)
}

func (l *Ledger) setCost(runID string, cost Cost) error {
	i := slices.IndexFunc(l.charges, func(c charge) bool { return c.RunID == runID })
	if i < 0 || !l.charges[i].Reserved && l.charges[i].CostUSD == cost.USD {
		return nil
	}
	l.charges[i].CostUSD, l.charges[i].Estimated, l.charges[i].Reserved = cost.USD, cost.Estimated, false
	return l.append(l.charges[i])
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
