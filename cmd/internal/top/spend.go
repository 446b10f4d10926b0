package top

import (
	"cmp"
	"fmt"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/words"
)

// shortCost fits a column. A question mark stands for the runs that named no cost.
func shortCost(cost api.Cost) string {
	if cost.Unknown > 0 && cost.USD > 0 {
		return fmt.Sprintf("$%.2f + ?", cost.USD)
	}
	return cost.String()
}

func tokens(n int64) string {
	switch {
	case n >= 1e6:
		return fmt.Sprintf("%.1fM", float64(n)/1e6)
	case n >= 1e3:
		return fmt.Sprintf("%.1fK", float64(n)/1e3)
	}
	return fmt.Sprint(n)
}

// spendTable lists the total, and then its three splits.
func spendTable(s scene) table {
	if s.Spend == nil {
		return table{empty: []string{"This service keeps no record of spend. `agentchat runs` lists this home's."}}
	}
	t := table{columns: []column{{"BY", 6}, {"", 0}, {"RUNS", 7}, {"IN", 7}, {"CACHED", 7}, {"OUT", 7}, {"COST", 14}}}
	add := func(by string, name func(api.Spend) string, lines ...api.Spend) {
		for _, spend := range lines {
			t.rows = append(t.rows, row{by + name(spend), []line{
				toned(faint, by), plain(name(spend)), plain(fmt.Sprint(spend.Runs)), plain(tokens(spend.InputTokens)),
				plain(tokens(spend.CachedTokens)), plain(tokens(spend.OutputTokens)), plain(shortCost(spend.Cost)),
			}})
		}
	}
	add("all", func(api.Spend) string { return words.Count(len(s.Spend.Days), "day") + ", " + s.Spend.Zone }, s.Spend.Total)
	add("agent", func(spend api.Spend) string { return cmp.Or(spend.Name, "(all others)") }, s.Spend.Agents...)
	add("ticket", func(spend api.Spend) string {
		if spend.Ticket == 0 {
			return "(all other runs)"
		}
		return fmt.Sprintf("%s #%d %s", spend.Project, spend.Ticket, spend.Name)
	}, s.Spend.Tickets...)
	add("day", func(spend api.Spend) string { return spend.Name }, s.Spend.Days...)
	return t
}
