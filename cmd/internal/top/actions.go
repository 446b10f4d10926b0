package top

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/projectcli"
)

// Each of these opens a prompt for the selected row, so that no one key changes anything.

func (m *model) post(path string, body any) error {
	return m.source.Act(m.ctx, http.MethodPost, path, body)
}

// confirm opens a prompt that needs no text.
func (m *model) confirm(question, done, path string, body any) {
	m.askThen(question+"? Enter for yes, Esc for no", done, func(string) error { return m.post(path, body) })
}

func (m *model) actOnAgent(key string, i int) {
	agent := m.overview.Agents.Items[i]
	order := func(verb, done string, action api.OrderAction) {
		m.confirm(verb+" @"+agent.Handle, done, "/orders", api.Order{Agent: api.Handle(agent.Handle), Action: action})
	}
	switch {
	case key == "s" && agent.Paused:
		order("Resume", "Resumed @"+agent.Handle+".", api.OrderResume)
	case key == "s":
		order("Pause", "Paused @"+agent.Handle+". Runs in flight finish.", api.OrderPause)
	case key == "W":
		order("Wake", "Asked @"+agent.Handle+" to run for all that is owed.", api.OrderLook)
	case key == "x":
		order("Cancel the run of", "Asked @"+agent.Handle+" to end its run.", api.OrderCancel)
	}
}

func (m *model) actOnRun(key string, i int) {
	if run := m.overview.Runs.Items[i]; key == "x" {
		m.confirm("Cancel this run of @"+run.Agent, "Asked @"+run.Agent+" to end its run.",
			"/orders", api.Order{Agent: api.Handle(run.Agent), Action: api.OrderCancel, Run: run.ID})
	}
}

func (m *model) actOnLock(key string, i int) {
	if lock := m.overview.Locks.Items[i]; key == "x" {
		m.confirm("Release this lock of @"+lock.Agent, "Released the lock of @"+lock.Agent+".",
			"/projects/"+lock.Project+"/locks/release", api.UnlockRequest{ID: lock.ID, Force: true})
	}
}

func (m *model) actOnApproval(key string, i int) {
	if key == "a" || key == "r" {
		m.startRuling(m.overview.Approvals.Items[i], key == "a")
	}
}

func (m *model) startTicket(project string) {
	m.askThen("Title of a new ticket", "Created the ticket.", func(title string) error {
		return m.post("/projects/"+project+"/tickets", api.TicketChange{Title: api.Change{Set: true, Text: title}})
	})
}

func (m *model) actOnTicket(key string, i int) {
	ticket := boardTickets(m.overview.Tickets).Items[i]
	name := fmt.Sprint("#", ticket.Number)
	path := fmt.Sprint("/projects/", m.overview.Tickets.Project, "/tickets/", ticket.Number)
	update := func(change api.TicketChange) error { return m.source.Act(m.ctx, http.MethodPatch, path, change) }
	switch key {
	case "o":
		m.askThen("Owner of "+name+" (empty for none)", "Changed the owner of "+name+".", func(owner string) error {
			return update(api.TicketChange{Owner: api.Change{Set: true, Text: owner}})
		})
	case "d":
		m.askThen(name+" depends on", "Changed what "+name+" depends on.", func(typed string) error {
			after, err := parseNumbers(typed)
			if err != nil {
				return err
			}
			return update(api.TicketChange{DependsOn: after})
		})
		m.prompt.text = numbers(ticket.DependsOn)
	case "x":
		m.askThen("Cancel "+name+" (reason optional)", "Cancelled "+name+".", func(reason string) error {
			return update(api.TicketChange{State: api.TicketCancelled, Reason: reason})
		})
	}
}

// parseNumbers never returns nil, which would leave a ticket's dependencies as they are.
func parseNumbers(typed string) ([]int64, error) {
	list := []int64{}
	for word := range strings.FieldsSeq(strings.ReplaceAll(typed, ",", " ")) {
		number, err := projectcli.ParseNumber(word)
		if err != nil {
			return nil, err
		}
		list = append(list, number)
	}
	return list, nil
}

func (m *model) actOnTrigger(key string, i int) {
	trigger := m.overview.Triggers.Items[i]
	// Only the list says whether it was sent, or dropped and why.
	path, done := "/triggers/"+trigger.Name+"/fire", "Fired "+trigger.Name+". LAST says what came of it."
	switch {
	case key != "F":
	case trigger.Kind == api.TriggerSchedule:
		m.confirm("Fire "+trigger.Name+" now", done, path, api.Firing{Now: true})
	default:
		m.askThen("Fire "+trigger.Name+" with", done, func(text string) error { return m.post(path, api.Firing{Text: text}) })
	}
}

func (m *model) actOnNeed(key string, i int) {
	if need := m.overview.Needs.Items[i]; key == "c" && need.Cause == api.NeedChain {
		m.confirm("Let this chain go on", "The chain goes on.", "/chains/"+need.Subject+"/continue", struct{}{})
	}
}
