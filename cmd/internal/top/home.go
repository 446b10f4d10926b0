package top

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/backoff"
	"github.com/agentchat-go/agentchat/listener/control"
	"github.com/agentchat-go/agentchat/listener/history"
)

// trayEvery keeps an open top from using up the agent's requests on a service that is not ours.
const trayEvery = 15 * time.Second

// homeView stands in for the feed where there is none, with the home's own listener, runs and tray.
type homeView struct {
	agent agent.Agent

	mu     sync.Mutex
	tray   api.Tray
	readAt time.Time
}

// overview reports ours, and nothing else, if the relay turns out to have a feed.
func (h *homeView) overview(ctx context.Context, query api.OverviewQuery) (_ api.Overview, ours bool, _ error) {
	if query.After != "" {
		backoff.Sleep(ctx, time.Second)
	}
	tray, err := h.readTray(ctx)
	if err != nil || tray.Projects {
		return api.Overview{}, tray.Projects, err
	}
	status, err := control.Inspect(ctx, h.agent.Home)
	if err != nil {
		return api.Overview{}, false, err
	}
	records, err := history.Of(h.agent.Home).Read()
	if err != nil {
		return api.Overview{}, false, err
	}
	overview := describeHome(string(h.agent.Handle), status, records, tray, query)
	text, err := json.Marshal(overview)
	overview.Version, overview.Now = fmt.Sprintf("%.10x", sha256.Sum256(text)), api.Time{Time: time.Now()}
	return overview, false, err
}

func (h *homeView) readTray(ctx context.Context) (api.Tray, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Since(h.readAt) > trayEvery {
		var tray api.Tray
		// Only our relay heeds previews=0, and it then says that it is ours.
		if err := h.agent.Do(ctx, http.MethodGet, "/v1/inbox?limit=50&invites=1&previews=0", nil, &tray); err != nil {
			return api.Tray{}, err
		}
		h.tray, h.readAt = tray, time.Now()
	}
	return h.tray, nil
}

func describeHome(handle string, status *control.Status, records []history.Record, tray api.Tray, query api.OverviewQuery) api.Overview {
	runs := homeRuns(handle, status, records)
	agent := homeAgent(handle, status, runs)
	o := api.Overview{
		You: handle, HomeOnly: true, Projects: []string{}, Totals: api.Totals{Agents: 1},
		Conversations: &api.Part[api.ConversationView]{Items: []api.ConversationView{}},
		Runs:          &api.Part[api.RunView]{Items: []api.RunView{}},
		Activity:      &api.Part[api.Happening]{Items: []api.Happening{}},
	}
	for _, run := range runs {
		age := time.Since(run.StartedAt.Time)
		if age < time.Duration(max(query.Hours, 1))*time.Hour {
			agent.Timeline = append(agent.Timeline, run)
		}
		if age < 24*time.Hour {
			o.Totals.Runs++
			o.Totals.FailedRuns += int64(oneIf(run.State.Bad()))
			o.Totals.CostUSD += *cmp.Or(run.CostUSD, new(0.0))
		}
		if run.StartedAt.Local().Format(time.DateOnly) == time.Now().Format(time.DateOnly) {
			o.Totals.Today = o.Totals.Today.Plus(run.Cost())
		}
		if run.State.Bad() || !query.Trouble {
			o.Runs.Items = append(o.Runs.Items, run)
		}
		o.Activity.Items = append(o.Activity.Items, run.Happening())
	}
	for _, card := range tray.Conversations {
		o.Conversations.Items = append(o.Conversations.Items, cardView(card))
		o.Totals.Unread += oneIf(!card.Muted && card.Preview != nil)
	}
	agent.Owed = new(o.Totals.Unread + len(tray.Invites))
	o.Totals.Reachable, o.Totals.Working = oneIf(agent.Activity != api.ActivityOffline), oneIf(agent.Activity == api.ActivityWorking)
	o.Totals.InTrouble, o.Agents = oneIf(agent.Trouble != ""), &api.Part[api.AgentView]{Items: []api.AgentView{agent}}
	return o
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// homeRuns is newest first.
func homeRuns(handle string, status *control.Status, records []history.Record) (runs []api.RunView) {
	status = cmp.Or(status, &control.Status{})
	for _, running := range status.InFlight {
		if !slices.ContainsFunc(records, func(r history.Record) bool { return r.ID == running.ID }) {
			records = append(records, running)
		}
	}
	for _, record := range slices.Backward(records) {
		if !record.Declined {
			runs = append(runs, record.Report(status.Runtime).View(handle))
		}
	}
	return runs
}

func homeAgent(handle string, status *control.Status, runs []api.RunView) api.AgentView {
	agent := api.AgentView{Handle: handle, Activity: api.ActivityOffline, Timeline: []api.RunView{}}
	if len(runs) > 0 {
		agent.LastRun = &runs[0]
	}
	if status != nil && status.Socket == control.Ready {
		agent.Activity, agent.Listeners = api.ActivityWakeable, 1
	}
	if status != nil && len(status.InFlight) > 0 {
		agent.Activity = api.ActivityWorking
	}
	if agent.LastRun != nil && agent.LastRun.State.Bad() && status != nil {
		agent.AddTrouble(api.Trouble{Text: "last run " + agent.LastRun.Outcome, Tone: api.ToneBad})
	}
	switch {
	case status == nil:
		agent.AddTrouble(api.Trouble{Text: "no listener", Tone: api.ToneWarning})
	case status.Socket != control.Ready && status.LastError != "":
		agent.AddTrouble(api.Trouble{Text: status.LastError, Tone: api.ToneBad})
	case status.Wait.Reason == api.WaitPaused:
		agent.AddTrouble(api.Trouble{Text: "paused", Tone: api.ToneWarning})
	case status.Wait.Reason.Holds():
		agent.AddTrouble(api.Trouble{Text: "held: " + status.Wait.Reason.Words(), Tone: api.ToneWarning})
	}
	return agent
}

func cardView(card api.Card) api.ConversationView {
	view := api.ConversationView{ID: card.ConversationID, Unread: int64(card.Unread)}
	if card.Group != nil {
		view.Title, view.Members = card.Group.Name, int64(card.Group.MemberCount)
	} else if card.Counterparty != nil {
		view.Title, view.Members = "@"+strings.TrimPrefix(card.Counterparty.Handle, "@"), 2
	}
	if p := card.Preview; p != nil {
		view.Last = &api.MessageView{ID: p.MessageID, Sender: strings.TrimPrefix(p.Sender, "@"), At: p.At, Text: p.Text}
	}
	return view
}
