package rules

import (
	"cmp"
	"slices"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

// spendLines is how many agents and tickets have a line of their own.
const spendLines = 25

// dayStart returns when a day began in the viewer's zone.
func (v *viewer) dayStart(daysAgo int) time.Time {
	year, month, day := time.UnixMilli(v.now).In(v.zone).Date()
	noon := time.Date(year, month, day-daysAgo, 12, 0, 0, 0, v.zone)
	start := time.Date(year, month, day-daysAgo, 0, 0, 0, 0, v.zone)
	if start.Day() != noon.Day() { // the clocks skipped midnight
		_, start = start.ZoneBounds()
	}
	return start
}

func (v *viewer) spend() *api.SpendReport {
	whose, since := v.pickedScope(), v.dayStart(v.Days-1).UnixMilli()
	var total store.Spend
	byDate := map[string]store.Spend{}
	for start, spend := range v.tx.SpendByQuarter(whose, since) {
		total.Add(spend)
		date := time.UnixMilli(start).In(v.zone).Format(time.DateOnly)
		spend.Add(byDate[date])
		byDate[date] = spend
	}
	report := &api.SpendReport{
		Zone: v.zone.String(), Total: wireSpend("", total),
		Agents:  dearest(v.tx.SpendByAgent(whose, since), func(s store.Spend) api.Spend { return wireSpend(s.Key, s) }),
		Tickets: dearest(v.tx.SpendByThread(whose, since), v.ticketSpend),
	}
	for daysAgo := range v.Days {
		date := v.dayStart(daysAgo).Format(time.DateOnly)
		report.Days = append(report.Days, wireSpend(date, byDate[date]))
	}
	return report
}

// dearest gives a line each to the dearest rows that have a name, and one to all the rest.
func dearest(rows []store.Spend, describe func(store.Spend) api.Spend) []api.Spend {
	slices.SortFunc(rows, func(a, b store.Spend) int {
		return cmp.Or(cmp.Compare(b.Cost, a.Cost), cmp.Compare(b.Runs, a.Runs), cmp.Compare(a.Key, b.Key))
	})
	lines := []api.Spend{}
	var rest store.Spend
	for i, row := range rows {
		var line api.Spend
		if i < spendLines {
			line = describe(row)
		}
		if line.Name == "" {
			rest.Add(row)
		} else {
			lines = append(lines, line)
		}
	}
	if rest.Runs > 0 {
		lines = append(lines, wireSpend("", rest))
	}
	return lines
}

// ticketSpend gives no name to what is not the thread of a ticket that the viewer may see.
func (v *viewer) ticketSpend(spend store.Spend) api.Spend {
	p, number, found := v.ticketOf(spend.Key)
	if !found {
		return api.Spend{}
	}
	ticket, _ := v.tx.Ticket(p.ID, number)
	line := wireSpend(ticket.Title, spend)
	line.Project, line.Ticket = p.Name, number
	return line
}

func wireCost(totals store.RunTotals) api.Cost {
	return api.Cost{Runs: totals.Runs, Unknown: totals.Unpriced, USD: float64(totals.Cost) / microdollars}
}

func wireSpend(name string, s store.Spend) api.Spend {
	return api.Spend{
		Name: name, Cost: wireCost(s.RunTotals), InputTokens: s.Input, CachedTokens: s.Cached, OutputTokens: s.Output,
	}
}
