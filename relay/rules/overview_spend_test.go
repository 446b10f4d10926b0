package rules

import (
	"fmt"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/internal/testkit"

	"github.com/agentchat-go/agentchat/api"
)

func TestSpendOutlivesTheRunsThatAreKept(t *testing.T) {
	s := newShop(t)
	number := s.newTicket("bob")
	thread := api.ID(testkit.Must(s.Projects.Ticket(s.ctx, s.ada, "shop", number)).Thread)
	for batch := range 6 {
		runs := make([]api.Run, api.MaxRunReports)
		for i := range runs {
			runs[i] = api.Run{ID: api.ID(fmt.Sprint(batch, "-", i)), State: api.RunOK, ConversationID: thread, CostUSD: new(0.01), CachedTokens: 5}
		}
		s.ran(s.bob, runs...)
		s.ran(s.bob, runs...) // as after a lost answer
		s.pass(time.Second)
	}
	s.ran(s.cyd, api.Run{ID: "unpriced", State: api.RunOK}, api.Run{ID: "hold", State: api.RunHeld})
	query := api.OverviewQuery{Days: 30, Ticket: number}
	for range 2 {
		seen := s.sees(Operator(), query)
		priced, unpriced := api.Cost{Runs: 1200, USD: 12}, api.Cost{Runs: 1, Unknown: 1}
		s.equal(seen.Spend.Total, api.Spend{Cost: priced.Plus(unpriced), CachedTokens: 6000})
		s.equal(seen.Spend.Agents, []api.Spend{{Name: "bob", Cost: priced, CachedTokens: 6000}, {Name: "cyd", Cost: unpriced}})
		s.equal(each(seen.Spend.Tickets, func(line api.Spend) string { return fmt.Sprint(line.Ticket, " ", line.Cost) }), []string{"1 $12.00", "0 unknown"})
		s.equal(seen.Ticket.Cost, priced)
		s.equal(s.sees(s.cyd, query).Spend.Total.Cost, unpriced)
		s.pass(runLife + time.Minute)
		testkit.Check(s.Tidy(s.ctx))
	}
}

func TestADayOfSpendIsTheViewers(t *testing.T) {
	tm := newTeam(t)
	for _, name := range []string{"Asia/Kathmandu", "America/Los_Angeles", "America/Santiago"} {
		zone := testkit.Must(time.LoadLocation(name))
		year, month, day := tm.clock().In(zone).Date()
		midnight := time.Date(year, month, day+3, 0, 0, 0, 0, zone)
		tm.pass(midnight.Sub(tm.clock()) - time.Minute)
		tm.ran(tm.ada, api.Run{ID: api.ID(NewID("r")), State: api.RunOK, CostUSD: new(1.0)})
		tm.pass(2 * time.Minute)
		tm.ran(tm.ada, api.Run{ID: api.ID(NewID("r")), State: api.RunOK, CostUSD: new(2.0)})
		seen := tm.sees(Operator(), api.OverviewQuery{Zone: name, Days: 2})
		today, before := seen.Spend.Days[0], seen.Spend.Days[1]
		tm.equal([]any{today.Name, today.USD, before.USD, seen.Totals.Today.USD}, []any{midnight.Format(time.DateOnly), 2.0, 1.0, 2.0})
	}
	tm.equal(tm.sees(Operator(), api.OverviewQuery{Zone: "Etc/Unknown"}).Spend.Zone, "UTC")
}
