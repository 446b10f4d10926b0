package rules

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/schedule"
	"github.com/agentchat-go/agentchat/relay/store"
)

const (
	// everything is what views watch, in place of one agent's feed.
	everything = "*"
	// A view rests between looks for lookSpacing, or for restFactor times what a look takes if
	// that is more. So on a busy relay it is the view that slows down, and not the wakes.
	lookSpacing = 200 * time.Millisecond
	restFactor  = 10
	// lookAnyway finds what no commit here announces: the passing of time, and other nodes' quiet writes.
	lookAnyway   = 2 * time.Second
	maxHours     = 7 * 24
	defaultDays  = 7
	maxDays      = 92
	maxSearch    = 200
	triggersPage = 25
)

// Overview describes the team as the caller may see it. It writes nothing, so it
// neither reads nor acknowledges a message, and does not count as presence.
func (s *Views) Overview(ctx context.Context, me Caller, query api.OverviewQuery) (api.Overview, error) {
	if err := validateOverview(&query); err != nil {
		return api.Overview{}, err
	}
	if query.After == "" || query.Wait == 0 {
		return s.buildOverview(ctx, me, query)
	}
	changed, wake := newWakeChannel()
	place := &watcher{agent: everything + me.Handle, held: true, wake: wake}
	onAll := &watcher{agent: everything, wake: wake}
	if !s.watchers.add(place) {
		return api.Overview{}, tooFast("open views", 10*time.Second)
	}
	defer s.watchers.remove(place)
	s.watchers.add(onAll)
	defer s.watchers.remove(onAll)

	held, release := context.WithTimeout(ctx, query.Wait)
	defer release()
	for first := true; ; first = false {
		var rested bool
		if err := idle(ctx, func() {
			if !first {
				s.pause(held, lookAnyway, changed)
			}
			rested = s.pause(held, max(lookSpacing, restFactor*time.Duration(s.lookTime.Load())), nil)
		}); err != nil {
			return api.Overview{}, err
		}
		overview, err := s.buildOverview(ctx, me, query)
		if err != nil || overview.Version != query.After || !rested {
			return overview, err
		}
	}
}

// pause waits for d or for early, and reports false if the request may be held no longer.
func (s *Views) pause(ctx context.Context, d time.Duration, early <-chan struct{}) bool {
	select {
	case <-time.After(d):
	case <-early:
	case <-s.draining:
		return false
	case <-ctx.Done():
		return false
	}
	return true
}

func validateOverview(query *api.OverviewQuery) error {
	if len(query.Parts) == 0 {
		query.Parts = api.OverviewParts()
	}
	for _, part := range query.Parts {
		if err := checkChoice("parts", part, api.OverviewParts()...); err != nil {
			return err
		}
	}
	query.Agent = strings.ToLower(strings.TrimPrefix(strings.TrimSpace(query.Agent), "@"))
	query.Hours = cmp.Or(query.Hours, 1)
	query.Days, query.State = cmp.Or(query.Days, defaultDays), api.TicketState(query.State)
	switch {
	case query.Days < 0 || query.Days > maxDays:
		return Invalid("days must be 1 to %d", maxDays)
	case query.Ticket < 0:
		return Invalid("ticket must be a ticket's number")
	case query.Hours < 0 || query.Hours > maxHours:
		return Invalid("hours must be 1 to %d", maxHours)
	}
	return cmp.Or(
		checkWait(query.Wait),
		checkOption("state", query.State, api.TicketStates()...),
		checkLength("search", query.Search, 0, maxSearch),
	)
}

// viewer builds one Overview from one snapshot.
type viewer struct {
	api.OverviewQuery
	views    *Views
	tx       *store.Tx
	me       Caller
	now      store.Millis
	zone     *time.Location
	whose    store.Whose // what the query's Agent picks
	team     roster
	unserved map[string]int // what is owed by the agents that nobody serves
	projects []viewedProject
	badPage  bool
}

type viewedProject struct {
	*projectTx
	store.ProjectCounts
}

// buildOverview builds one overview at a time on a node. So any number of views take one connection and one processor.
func (s *Views) buildOverview(ctx context.Context, me Caller, query api.OverviewQuery) (api.Overview, error) {
	leave, err := s.looks.Enter(ctx, me.account())
	if err != nil {
		return api.Overview{}, err
	}
	defer leave()
	started := time.Now()
	zone, unknown := schedule.Zone(query.Zone)
	if unknown != nil { // which a browser cannot help
		zone = time.UTC
	}
	overview, err := read(store.As(ctx, "(views)"), s.db, func(tx *store.Tx) (api.Overview, error) {
		if agent, _ := tx.Agent(me.Handle); me.keyHash != "" && agent.KeyHash != me.keyHash {
			return api.Overview{}, badKey()
		}
		return (&viewer{OverviewQuery: query, views: s, tx: tx, me: me, now: s.now(), zone: zone}).overview()
	})
	overview.Version = hashKey(string(Encode(overview)))[:20]
	overview.Now = at(s.now())
	s.lookTime.Store(int64(min(time.Since(started), time.Second)))
	return overview, err
}

func (v *viewer) overview() (api.Overview, error) {
	_, isHandle := v.tx.Agent(v.Agent)
	v.whose = store.Whose{Text: v.Agent, Whole: isHandle}
	v.findProjects()
	v.team = v.views.roster(v.tx)
	v.unserved = v.views.trays.countOwed(v.tx, filter(v.team.unserved(), v.sees))
	agents := v.agents()
	o := api.Overview{
		You: v.me.Handle, Operator: v.me.operator, Totals: v.totals(agents),
		Projects: each(v.projects, func(p viewedProject) string { return p.Name }),
		HasRun:   slices.ContainsFunc(agents, func(a api.AgentView) bool { return a.LastRun != nil }),
	}
	for _, part := range api.OverviewParts() {
		page := ""
		if part == v.Parts[0] {
			page = v.Page
		} else if !slices.Contains(v.Parts, part) {
			continue
		}
		switch part {
		case api.PartAgents:
			o.Agents = v.agentsPage(agents, v.offset(page))
		case api.PartRuns:
			o.Runs = v.runs(v.place(page))
		case api.PartConversations:
			o.Conversations = v.conversations(v.offset(page))
		case api.PartLocks:
			o.Locks = v.locks(v.offset(page))
		case api.PartTickets:
			o.Tickets = v.board(v.offset(page))
		case api.PartApprovals:
			o.Approvals = v.approvals(v.offset(page))
		case api.PartActivity:
			o.Activity = v.activity(v.place(page))
		case api.PartDecisions:
			o.Decisions = v.decisions()
		case api.PartSpend:
			o.Spend = v.spend()
		case api.PartNeeds:
			o.Needs = v.needs()
		case api.PartTriggers:
			o.Triggers = v.triggers(v.offset(page))
		}
	}
	o.Run = v.runPage()
	if o.Ticket = v.ticketPage(); o.Ticket != nil {
		o.Thread = v.ticketThread(o.Ticket)
	} else if v.Conversation != "" {
		o.Thread = v.thread(v.Conversation)
	}
	if v.badPage {
		return api.Overview{}, Invalid("page must be the next of an earlier answer, for the first of parts")
	}
	return o, nil
}

func (v *viewer) needs() *api.Needs {
	if !v.me.operator {
		return nil
	}
	return new(v.views.needs(v.tx, v.team, v.unserved))
}

func (v *viewer) triggers(offset int) *api.Part[api.Trigger] {
	if !v.me.operator {
		return nil
	}
	triggers := filter(v.views.triggers.triggers(v.tx), func(t api.Trigger) bool {
		return v.whose.Picks(t.Spec.To) || v.whose.Picks(string(t.Handle))
	})
	return pageOfAll(triggers, offset, triggersPage)
}

// scope is the agents whose runs the viewer may see.
func (v *viewer) scope() store.Whose {
	if v.me.operator {
		return store.Whose{}
	}
	return store.Only(v.me.Handle)
}

// pickedScope is those of scope that the query picks.
func (v *viewer) pickedScope() store.Whose {
	switch {
	case v.me.operator:
		return v.whose
	case v.whose.Picks(v.me.Handle):
		return v.scope()
	}
	return store.Only("@") // which is no handle
}

func (v *viewer) sees(handle string) bool { return v.me.operator || handle == v.me.Handle }

func (v *viewer) findProjects() {
	projects := projectsOf(v.tx, v.me)
	counts := v.tx.ProjectCounts(each(projects, func(p store.Project) string { return p.ID }), store.Whose{})
	v.projects = each(projects, func(p store.Project) viewedProject {
		return viewedProject{
			&projectTx{Project: p, projects: v.views.projects, tx: v.tx, me: v.me.Handle, now: v.now}, counts[p.ID],
		}
	})
}

func (v *viewer) totals(agents []api.AgentView) api.Totals {
	dayAgo := v.now - 24*time.Hour.Milliseconds()
	runs := v.tx.RunTotals(v.scope(), dayAgo)
	totals := api.Totals{
		Runs: runs.Runs, FailedRuns: runs.Failed + v.tx.CountOrphans(v.scope(), v.now, dayAgo), CostUSD: wireCost(runs).USD,
		Today:  wireCost(v.tx.RunTotals(v.scope(), v.dayStart(0).UnixMilli())),
		Agents: len(agents), Unread: len(v.views.trays.owed(v.tx, v.me.Handle).cards),
	}
	for _, agent := range agents {
		if agent.Activity != api.ActivityOffline && agent.Activity != api.ActivityReconnecting {
			totals.Reachable++
		}
		if agent.Activity == api.ActivityWorking {
			totals.Working++
		}
		if agent.Trouble != "" {
			totals.InTrouble++
		}
	}
	for _, p := range v.projects {
		totals.Locks += p.Locks
		totals.Waiters += p.Waiters
		totals.Approvals += p.Approvals
	}
	return totals
}

// offset reads the page of a list that is paged by position.
func (v *viewer) offset(page string) int {
	n, err := strconv.ParseUint(cmp.Or(page, "0"), 10, 30)
	v.badPage = v.badPage || err != nil
	return int(n)
}

// pageAt makes a page of rows, of which there is one more than size if another page follows.
func pageAt[Row, Item any](rows []Row, offset, size int, convert func(Row) Item) *api.Part[Item] {
	part := &api.Part[Item]{Items: each(rows[:min(len(rows), size)], convert)}
	if len(rows) > size {
		part.Next = strconv.Itoa(offset + size)
	}
	return part
}

// pageOfAll makes a page of a list that is there whole.
func pageOfAll[Item any](items []Item, offset, size int) *api.Part[Item] {
	part := pageAt(items[min(offset, len(items)):], offset, size, func(item Item) Item { return item })
	part.Total = len(items)
	return part
}
