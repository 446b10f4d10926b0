package rules

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/store"
)

const (
	agentsPage   = 25
	timelineRuns = 100
)

// agents describes every agent briefly, with those that need their owner first.
func (v *viewer) agents() []api.AgentView {
	lastRuns := v.tx.LastRuns(v.scope())
	ordered := map[string]bool{}
	for _, handle := range v.tx.OrderedPauses(v.now) {
		ordered[handle] = v.sees(handle)
	}
	agents := each(v.team.agents, func(agent store.Agent) api.AgentView {
		return v.agent(agent, lastRuns[agent.Handle], ordered[agent.Handle])
	})
	// The operator is not one of its own agents, unless something acts as it.
	agents = slices.DeleteFunc(agents, func(a api.AgentView) bool {
		return a.Handle == api.OwnerHandle && v.me.operator && a.Activity == api.ActivityOffline && a.LastRun == nil
	})
	// Working or not makes no difference, or rows would change places with every run.
	rank := func(a api.AgentView) int {
		return slices.Index([]bool{a.Tone == api.ToneBad, a.Trouble != "", a.Activity != api.ActivityOffline, true}, true)
	}
	slices.SortStableFunc(agents, func(a, b api.AgentView) int { return cmp.Compare(rank(a), rank(b)) })
	return agents
}

// agent takes the zero Run if there is none, or none that the viewer may see.
func (v *viewer) agent(agent store.Agent, last store.Run, pauseOrdered bool) api.AgentView {
	handle := agent.Handle
	view := api.AgentView{
		Handle: handle, StatusLine: agent.StatusLine, Timeline: []api.RunView{},
		Activity: v.team.activity(handle), Listeners: v.team.listeners(handle), Paused: pauseOrdered,
	}
	if v.team.served(handle) { // whose listener knows better
		view.Paused = v.team.paused(handle, v.now)
	}
	if last.ID != "" {
		view.LastRun = new(v.run(last))
	}
	switch {
	case view.Activity == api.ActivityOffline && v.team.reconnecting(handle):
		view.Activity = api.ActivityReconnecting
	case view.Activity == api.ActivityOffline:
		view.LastSeen = at(agent.LastSeenAt)
	case view.LastRun != nil && view.LastRun.State == api.RunRunning && view.Activity != api.ActivityWaiting:
		view.Activity = api.ActivityWorking
	}
	v.addFaults(&view)
	v.addWaits(&view)
	return view
}

// addFaults notes what has gone wrong with an agent.
func (v *viewer) addFaults(agent *api.AgentView) {
	note := func(text string) { agent.AddTrouble(api.Trouble{Text: text, Tone: api.ToneBad}) }
	health := v.team.reports[agent.Handle]
	last := cmp.Or(agent.LastRun, &api.RunView{})
	switch {
	case health.State == "not_ready":
		note("listener not ready")
	case health.ReasonKind == "not_signed_in":
		note("runtime signed out")
	case last.State == api.RunLost:
		note("listener lost in a run")
	case health.State == "runs_failing" && last.State != api.RunOK:
		note("runs keep failing")
	case last.State.Bad():
		note("last run " + last.Outcome)
	}
	if v.unserved[agent.Handle] > 0 {
		note("nobody serves its mail")
	}
}

// addWaits notes what keeps an agent from working.
func (v *viewer) addWaits(agent *api.AgentView) {
	note := func(text string, until api.Time) {
		agent.AddTrouble(api.Trouble{Text: text, Tone: api.ToneWarning, Until: until})
	}
	var hold api.Hold
	if v.team.served(agent.Handle) {
		hold = v.team.hold(agent.Handle)
	}
	if agent.Paused {
		note("paused", hold.Until)
	} else if v.sees(agent.Handle) && hold.Reason.Holds() && hold.Until.UnixMilli() > v.now {
		note("held: "+hold.Reason.Words(), hold.Until)
	}
	if agent.Activity == api.ActivityWaiting {
		note(agent.Activity.Words(), api.Time{})
	}
}

// run is for a list. With its listener gone, a run that never ended is lost, and a hold has no end to count down to.
func (v *viewer) run(row store.Run) api.RunView {
	run := wireRun(row)
	run.Detail = ""
	switch {
	case v.team.served(row.Agent):
	case run.State == api.RunRunning:
		run.State = api.RunLost
	case run.State == api.RunHeld && row.StartedAt+row.Duration > v.now:
		run.DurationMS = 0
	}
	return run.View(row.Agent)
}

// runPage is nil for a run that is not there to be seen.
func (v *viewer) runPage() *api.RunPage {
	agent, id, _ := strings.Cut(v.Run, "/")
	if !v.sees(agent) || id == "" {
		return nil
	}
	row, found := v.tx.Run(agent, id)
	if !found {
		return nil
	}
	page := &api.RunPage{RunView: v.run(row), Machine: v.team.leases[agent].Machine}
	page.Detail = row.Detail
	if chain, found := v.tx.Chain(cmp.Or(v.tx.WakingChain(agent, id), chainStartedBy(id))); found {
		page.Chain = new(wireChain(chain))
	}
	if p, number, found := v.ticketOf(row.Scope); found {
		page.Project, page.Ticket = p.Name, number
	}
	return page
}

func (v *viewer) agentsPage(agents []api.AgentView, offset int) *api.Part[api.AgentView] {
	part := pageOfAll(filter(agents, func(a api.AgentView) bool { return v.whose.Picks(a.Handle) }), offset, agentsPage)
	shown := each(part.Items, func(a api.AgentView) string { return a.Handle })
	owed := v.views.trays.countOwed(v.tx, filter(shown, v.sees))
	for i, handle := range shown {
		if agent := &part.Items[i]; v.sees(handle) {
			agent.Owed = new(owed[handle])
			agent.Timeline, agent.TimelineCut = v.timeline(handle)
		}
	}
	return part
}

func (v *viewer) timeline(handle string) (runs []api.RunView, cut bool) {
	since := v.now - int64(v.Hours)*time.Hour.Milliseconds()
	rows := v.tx.Timeline(handle, since, timelineRuns+1)
	if len(rows) > timelineRuns {
		return each(rows[:timelineRuns], v.run), true
	}
	runs = each(rows, v.run)
	// One that started earlier may reach into the window.
	for _, row := range v.tx.Runs(store.RunFilter{Whose: store.Only(handle), Before: since + 1}, v.now, 1) {
		if run := v.run(row); run.State == api.RunRunning || row.StartedAt+run.DurationMS > since {
			runs = append(runs, run)
		}
	}
	return runs, false
}
