package rest

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/agentchat-go/agentchat/api"
)

func reportRuns(c *call, report api.RunReport) (any, error) {
	return ok("Noted", c.rules.Listeners.ReportRuns(c.ctx, c.me, report))
}

func giveOrder(c *call, order api.Order) (any, error) {
	return c.rules.Listeners.GiveOrder(c.ctx, c.me, order)
}

func getRunChains(c *call) (any, error) { return c.rules.Chains.OfRuns(c.ctx, c.me) }

func getProgress(c *call) (any, error) { return c.rules.Mail.Progress(c.ctx, c.me, c.id()) }

func getNeeds(c *call) (any, error) { return c.rules.Views.Needs(c.ctx, c.me) }

func continueChain(c *call) (any, error) { return c.rules.Chains.Continue(c.ctx, c.me, c.id()) }

func getOverview(c *call, q query) (any, error) {
	query := api.OverviewQuery{
		Parts: strings.FieldsFunc(q.get("parts"), func(r rune) bool { return r == ',' }), Page: q.get("page"),
		Agent: q.get("agent"), Trouble: q.flag("trouble"), Conversation: q.get("conversation"), Run: q.get("run"),
		Project: q.get("project"), Search: q.get("search"), State: q.get("state"), Ticket: int64(q.count("ticket")),
		Hours: q.count("hours"), Days: q.count("days"), Zone: q.get("zone"), After: q.get("after"), Wait: q.wait,
	}
	if q.beforeSeq != nil {
		query.BeforeSeq = *q.beforeSeq
	}
	return c.rules.Views.Overview(c.ctx, c.me, query)
}

// count is zero if absent. What is no number is negative, for the rules to refuse, naming the range.
func (q query) count(name string) int {
	n, err := strconv.Atoi(cmp.Or(q.get(name), "0"))
	if err != nil {
		return -1
	}
	return n
}
