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
	return m.source.Act(m.ctx, http.MethodPost, path, body, nil)
}

const yesOrNo = "? Enter for yes, Esc for no"

// confirm opens a prompt that needs no text.
func (m *model) confirm(question, done, path string, body any) {
	m.askThen(question+yesOrNo, done, func(string) error { return m.post(path, body) })
}

// confirmOrder reports done only if a listener is there to hear the order.
func (m *model) confirmOrder(question, done string, order api.Order) {
	m.askAndReport(question+yesOrNo, func(string) (string, error) {
		var given api.GivenOrder
		if err := m.source.Act(m.ctx, http.MethodPost, "/orders", order, &given); err != nil || given.Heard {
			return done, err
		}
		waits := "five minutes for one"
		if order.Action == api.OrderPause || order.Action == api.OrderResume {
			waits = "until one connects"
		}
		return order.Agent.At() + " has no listener connected. The order waits " + waits + ".", nil
	})
}

func (m *model) actOnAgent(key string, i int) {
	agent := m.overview.Agents.Items[i]
	order := func(verb, done string, action api.OrderAction) {
		m.confirmOrder(verb+" @"+agent.Handle, done, api.Order{Agent: api.Handle(agent.Handle), Action: action})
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
		m.confirmOrder("Cancel this run of @"+run.Agent, "Asked @"+run.Agent+" to end its run.",
			api.Order{Agent: api.Handle(run.Agent), Action: api.OrderCancel, Run: run.ID})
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
	update := func(change api.TicketChange) error { return m.source.Act(m.ctx, http.MethodPatch, path, change, nil) }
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
	switch {
	case key != "F":
	case trigger.Kind == api.TriggerSchedule:
		m.askAndReport("Fire "+trigger.Name+" now"+yesOrNo, func(string) (string, error) {
			return m.fire(trigger.Name, api.Firing{Now: true})
		})
	default:
		m.askAndReport("Fire "+trigger.Name+" with", func(text string) (string, error) {
			return m.fire(trigger.Name, api.Firing{Text: text})
		})
	}
}

func (m *model) fire(trigger string, firing api.Firing) (report string, err error) {
	var delivery api.TriggerDelivery
	err = m.source.Act(m.ctx, http.MethodPost, "/triggers/"+trigger+"/fire", firing, &delivery)
	if delivery.Result == api.TriggerSent {
		return "Fired " + trigger + ".", err
	}
	why := strings.TrimSuffix(strings.ReplaceAll(string(delivery.Result), "_", " ")+", "+delivery.Detail, ", ")
	return "Nothing was sent: " + why + ".", err
}

func (m *model) actOnNeed(key string, i int) {
	if need := m.overview.Needs.Items[i]; key == "c" && need.Cause == api.NeedChain {
		m.confirm("Let this chain go on", "The chain goes on.", "/chains/"+need.Subject+"/continue", struct{}{})
	}
}
