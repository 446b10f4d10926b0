package team

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/teamfile"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/words"
	"github.com/agentchat-go/agentchat/listener/budget"
	"github.com/agentchat-go/agentchat/listener/control"
	"github.com/agentchat-go/agentchat/listener/history"
)

// Status is how a team is doing on this machine.
type Status struct {
	Project string `json:"project"`
	File    string `json:"file"`
	// Changed says that the file, or a role file, is not the copy that runs.
	Changed    bool          `json:"changed"`
	Process    *Info         `json:"process"` // nil unless one is alive
	Installed  bool          `json:"installed"`
	Log        string        `json:"log"`
	CostUSD    float64       `json:"cost_usd_last_day"`
	MaxCostUSD float64       `json:"max_cost_usd,omitempty"`
	Agents     []AgentStatus `json:"agents"`
}

// AgentStatus is how one agent is doing.
type AgentStatus struct {
	Handle   api.Handle      `json:"handle"`
	RunsHere bool            `json:"runs_here"`
	Listener *control.Status `json:"listener"` // nil unless one is alive
	CostUSD  float64         `json:"cost_usd_last_day"`
	LastRun  *history.Record `json:"last_run"`
}

// Examine returns the status of the approved copy of a team. It changes nothing.
func Examine(ctx context.Context, dir Dir, approved teamfile.Team) (Status, error) {
	status := Status{Project: approved.Project, File: approved.Path, Log: dir.Log(), MaxCostUSD: approved.MaxCostUSD}
	var err error
	if status.Process, err = dir.Inspect(ctx); err != nil {
		return status, err
	}
	state, err := dir.Load()
	if err != nil {
		return status, err
	}
	spent, now := map[paths.Home]float64{}, time.Now()
	for home := range spenders(approved, state) {
		if ledger, err := budget.Open(home, config.Run, now); err == nil {
			spent[home] = ledger.Spend(now).Spent
			status.CostUSD += spent[home]
		}
	}
	for _, a := range approved.Agents {
		s := AgentStatus{Handle: a.Handle, RunsHere: RunsHere(approved, a), CostUSD: spent[a.Home]}
		if s.RunsHere {
			s.Listener, _ = control.Inspect(ctx, a.Home)
			if records, _ := history.Of(a.Home).Read(); len(records) > 0 {
				s.LastRun = &records[len(records)-1]
			}
		}
		status.Agents = append(status.Agents, s)
	}
	return status, nil
}

// Healthy reports whether the team is up, and each agent of this machine could answer.
func (s Status) Healthy() bool {
	return s.Process != nil && !slices.ContainsFunc(s.Agents, func(a AgentStatus) bool {
		l := a.Listener
		return a.RunsHere && (l == nil || !l.Phase.Runs() && l.Phase != control.Standby || l.Wait.Reason.IsFault())
	})
}

// Settled reports whether each agent of this machine has either connected or met a fault.
func (s Status) Settled() bool {
	return !slices.ContainsFunc(s.Agents, func(a AgentStatus) bool {
		l := a.Listener
		return a.RunsHere && (l == nil || l.Phase == control.Starting || l.Socket == control.Connecting)
	})
}

// InFlight counts the team's runs.
func (s Status) InFlight() (runs int) {
	for _, a := range s.Agents {
		if a.Listener != nil {
			runs += len(a.Listener.InFlight)
		}
	}
	return runs
}

// Table has a row for each agent.
func (s Status) Table() [][]string {
	rows := [][]string{{"AGENT", "LAST 24H", "LAST RUN", "NOW"}}
	for _, a := range s.Agents {
		lastRun := "-"
		if a.LastRun != nil {
			lastRun = api.Run{State: a.LastRun.State}.View("").Outcome + a.LastRun.StartedAt.Local().Format(", Jan 2 15:04")
		}
		cost := "-"
		if a.CostUSD > 0 {
			cost = fmt.Sprintf("$%.2f", a.CostUSD)
		}
		rows = append(rows, []string{a.Handle.At(), cost, lastRun, a.doing(s.Project)})
	}
	return rows
}

func (a AgentStatus) doing(project string) string {
	l := a.Listener
	switch {
	case !a.RunsHere:
		return "not on this machine"
	case l == nil:
		return "stopped"
	case l.Team != project && l.Phase != control.Unresponsive:
		return fmt.Sprintf("served by a listener outside the team (pid %d)", l.PID)
	case l.Phase != control.Serving || l.Socket != control.Ready:
		return cmp.Or(l.LastError, "starting")
	case len(l.InFlight) > 0:
		return "working: " + words.Count(len(l.InFlight), "run")
	case l.Wait.Reason == api.WaitIdle || l.Wait.Reason == "":
		return "idle"
	}
	return l.Wait.String()
}
