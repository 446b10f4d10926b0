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
	agents := each(v.team.agents, func(agent store.Agent) api.AgentView { return v.agent(agent, lastRuns[agent.Handle]) })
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
func (v *viewer) agent(agent store.Agent, last store.Run) api.AgentView {
	view := api.AgentView{
		Handle: agent.Handle, StatusLine: agent.StatusLine, Timeline: []api.RunView{},
		Activity: v.team.activity(agent.Handle), Listeners: v.team.listeners(agent.Handle),
	}
	if last.ID != "" {
		view.LastRun = new(v.run(last))
	}
	if view.LastRun != nil && view.LastRun.State == api.RunRunning && view.Activity != api.ActivityWaiting {
		view.Activity = api.ActivityWorking
	}
	if view.Activity == api.ActivityOffline {
		view.LastSeen = at(agent.LastSeenAt)
	}
	view.Trouble, view.Tone = v.trouble(view)
	return view
}

func (v *viewer) trouble(agent api.AgentView) (string, api.Tone) {
	health := v.team.reports[agent.Handle]
	last := cmp.Or(agent.LastRun, &api.RunView{})
	switch {
	case agent.Listeners > 0 && v.team.paused(agent.Handle, v.now):
		return "paused", api.ToneWarning
	case health.State == "not_ready":
		return "listener not ready", api.ToneBad
	case health.ReasonKind == "not_signed_in":
		return "runtime signed out", api.ToneBad
	case last.State == api.RunHeld && last.StartedAt.UnixMilli()+last.DurationMS > v.now:
		return last.Outcome, api.ToneWarning
	case health.State == "runs_failing" && last.State != api.RunOK:
		return "runs keep failing", api.ToneBad
	case last.State.Bad():
		return "last run " + last.Outcome, api.ToneBad
	case last.State == api.RunLost:
		return "listener lost in a run", api.ToneWarning
	case agent.Activity == api.ActivityWaiting:
		return agent.Activity.Words(), api.ToneWarning
	}
	return "", ""
}

// run counts one that never ended as lost while its agent has no listener.
func (v *viewer) run(row store.Run) api.RunView {
	run := wireRun(row)
	if run.State == api.RunRunning && v.team.listeners(row.Agent) == 0 {
		run.State = api.RunLost
	}
	return run.View(row.Agent)
}

func (v *viewer) agentsPage(agents []api.AgentView, offset int) *api.Part[api.AgentView] {
	agents = filter(agents, func(a api.AgentView) bool { return strings.HasPrefix(a.Handle, v.Agent) })
	since := v.now - int64(v.Hours)*time.Hour.Milliseconds()
	agents = agents[min(offset, len(agents)):]
	shown := each(agents[:min(len(agents), agentsPage)], func(a api.AgentView) string { return a.Handle })
	owed := v.service.countOwed(v.tx, filter(shown, v.sees))
	return pageAt(agents, offset, agentsPage, func(agent api.AgentView) api.AgentView {
		if !v.sees(agent.Handle) {
			return agent
		}
		agent.Owed = new(owed[agent.Handle])
		runs := v.tx.Timeline(agent.Handle, since, timelineRuns+1)
		agent.Timeline, agent.TimelineCut = each(runs[:min(len(runs), timelineRuns)], v.run), len(runs) > timelineRuns
		if !agent.TimelineCut { // one that started earlier may reach into the window
			for _, row := range v.tx.Runs(store.RunFilter{Agent: agent.Handle, Before: since + 1}, 1) {
				if run := v.run(row); run.State == api.RunRunning || row.StartedAt+row.Duration > since {
					agent.Timeline = append(agent.Timeline, run)
				}
			}
		}
		return agent
	})
}
