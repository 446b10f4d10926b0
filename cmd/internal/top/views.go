package top

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/agentchat-go/agentchat/api"
)

// scene is what a view is drawn from.
type scene struct {
	api.Overview
	now   time.Time
	hours int
	width int
}

// view is one of the numbered screens.
type view struct {
	title, part, keys string
	table             func(scene) table
	// detail describes the row at an index, for views that have more to say of one.
	detail func(scene, int) []line
}

func (v view) parts() []string {
	if v.part == api.PartAgents {
		return []string{v.part, api.PartActivity}
	}
	return []string{v.part}
}

func views() []view {
	return []view{
		{"Agents", api.PartAgents, "enter runs  w write  t time  / find", agentsTable, nil},
		{"Runs", api.PartRuns, "f failed only  / agent", runsTable, nil},
		{"Mail", api.PartConversations, "enter open  w write", mailTable, threadDetail},
		{"Locks", api.PartLocks, "enter details", locksTable, lockDetail},
		{"Tickets", api.PartTickets, "enter details  P project", ticketsTable, ticketDetail},
		{"Approvals", api.PartApprovals, "enter paths  a approve  r reject", approvalsTable, approvalDetail},
		{"Activity", api.PartActivity, "enter details", activityTable, func(s scene, i int) []line {
			return paragraph("@"+s.Activity.Items[i].Actor+" "+s.Activity.Items[i].Text, s.width)
		}},
	}
}

// tableOf makes a row of each item. A part is missing only on a relay that is not ours.
func tableOf[Item any](part *api.Part[Item], columns []column, convert func(Item) row, empty ...string) table {
	if part == nil {
		return table{empty: []string{"This service has no locks, tickets or approvals.", "They need a relay of your own:", "", "agentchat relay serve"}}
	}
	t := table{columns: columns, next: part.Next, empty: empty}
	for _, item := range part.Items {
		t.rows = append(t.rows, convert(item))
	}
	return t
}

func agentsTable(s scene) table {
	tones := map[api.Activity]api.Tone{
		api.ActivityWorking: api.ToneBusy, api.ActivityWaiting: api.ToneWarning, api.ActivityIdle: api.ToneGood,
		api.ActivityWakeable: api.ToneGood, api.ActivityOffline: faint,
	}
	columns := []column{{"AGENT", 14}, {"STATE", 8}, {"OWED", 4}, {"LAST RUN", 25}, {"", 0}}
	empty := []string{"No such agent."}
	if s.Totals.Agents == 0 {
		empty = []string{"No agents yet. Add one, and start its listener:", "",
			"agentchat relay add-agent ada --login ~/ada", "agentchat --home ~/ada listen --preset claude-code"}
	}
	t := tableOf(s.Agents, columns, func(a api.AgentView) row {
		var health line
		switch {
		case a.Trouble != "":
			health = toned(a.Tone, strings.TrimPrefix(a.Trouble, "last run "))
		case a.LastRun != nil && a.LastRun.State == api.RunRunning:
			health = plain("running for " + lasted(*a.LastRun, s.now))
		case a.LastRun != nil:
			health = line{{a.LastRun.Outcome, ""}, {" " + brief(s.now.Sub(a.LastRun.StartedAt.Time)) + " ago", faint}}
		}
		return row{a.Handle, []line{plain("@" + a.Handle), toned(tones[a.Activity], string(a.Activity)), plain(blankIfZero(a.Owed)), health, nil}}
	}, empty...)
	width := t.widths(s.width)[4]
	start := "-" + brief(time.Duration(s.hours)*time.Hour)
	t.columns[4].title = start + strings.Repeat(" ", max(width-len(start)-3, 1)) + "now"
	for i := range t.rows {
		if agent := s.Agents.Items[i]; agent.Owed != nil { // or its runs are not the viewer's to see
			t.rows[i].cells[4] = timeline(agent, s.now, time.Duration(s.hours)*time.Hour, width)
		}
	}
	return t
}

func lasted(run api.RunView, now time.Time) string {
	length := time.Duration(run.DurationMS) * time.Millisecond
	switch {
	case run.State == api.RunRunning:
		return brief(now.Sub(run.StartedAt.Time))
	case run.State == api.RunHeld && run.StartedAt.Add(length).After(now):
		return brief(run.StartedAt.Add(length).Sub(now)) + " left"
	case length == 0:
		return ""
	case length < time.Second:
		return length.String()
	}
	return brief(length)
}

func runsTable(s scene) table {
	columns := []column{{"STARTED", 9}, {"AGENT", 12}, {"OUTCOME", 21}, {"TOOK", 10}, {"COST", 7}, {"WOKEN BY", 0}}
	return tableOf(s.Runs, columns, func(r api.RunView) row {
		cost := ""
		if r.CostUSD != nil {
			cost = fmt.Sprintf("$%.2f", *r.CostUSD)
		}
		return row{r.Agent + " " + string(r.ID), []line{
			toned(faint, clock(r.StartedAt, s.now)), plain("@" + r.Agent), toned(r.Tone, r.Outcome), plain(lasted(r, s.now)), plain(cost),
			plain(strings.TrimPrefix(r.WokenBy, "a message from ")),
		}}
	}, "No runs to show.")
}

func mailTable(s scene) table {
	columns := []column{{"CONVERSATION", 24}, {"NEW", 4}, {"AGO", 5}, {"LAST MESSAGE", 0}}
	return tableOf(s.Conversations, columns, func(c api.ConversationView) row {
		cells := []line{plain(c.Title), toned(api.ToneBusy, blankIfZero(&c.Unread)), nil, nil}
		if c.Last != nil {
			cells[2], cells[3] = toned(faint, brief(s.now.Sub(c.Last.At.Time))), line{{"@" + c.Last.Sender + " ", faint}, {c.Last.Text, ""}}
		}
		return row{c.ID, cells}
	}, "No mail.")
}

func timeLeft(lock api.LockView, now time.Time) string {
	if lock.ExpiresAt.IsZero() {
		return ""
	}
	return brief(lock.ExpiresAt.Sub(now))
}

func locksTable(s scene) table {
	columns := []column{{"PATHS", 0}, {"AGENT", 12}, {"STATE", 7}, {"LEFT", 6}, {"QUEUE", 22}}
	return tableOf(s.Locks, columns, func(l api.LockView) row {
		state, queue := toned(api.ToneGood, l.State), ""
		if len(l.Behind) > 0 {
			state, queue = toned(api.ToneWarning, l.State), "behind "+handles(l.Behind)
		} else if len(l.Waiters) > 0 {
			queue = handles(l.Waiters) + " waiting"
		}
		return row{l.ID, []line{{{l.Project + " ", faint}, {strings.Join(l.Paths, ", "), ""}}, plain("@" + l.Agent), state, plain(timeLeft(l, s.now)), plain(queue)}}
	}, "Nothing is locked.")
}

// boardTickets lists a board's tickets with what is under way first.
func boardTickets(board *api.Board) *api.Part[api.Ticket] {
	if board == nil {
		return nil
	}
	part := &api.Part[api.Ticket]{Next: board.Next}
	for _, state := range []string{
		api.TicketInProgress, api.TicketInReview, api.TicketBlocked, api.TicketTodo, api.TicketDone, api.TicketCancelled,
	} {
		for _, column := range board.Columns {
			if column.State == state {
				part.Items = append(part.Items, column.Tickets...)
			}
		}
	}
	return part
}

func ticketState(t api.Ticket) span {
	if t.Ready {
		return span{"ready", api.ToneGood}
	}
	tones := map[string]api.Tone{
		api.TicketInProgress: api.ToneBusy, api.TicketInReview: api.ToneBusy, api.TicketBlocked: api.ToneBad,
		api.TicketDone: faint, api.TicketCancelled: faint,
	}
	return span{strings.ReplaceAll(t.State, "_", " "), tones[t.State]}
}

func ticketsTable(s scene) table {
	project := cmp.Or(s.Tickets, &api.Board{}).Project
	empty := []string{"No tickets in " + project + "."}
	if project == "" {
		empty = []string{"No projects yet. In a checkout, run:", "", "agentchat project init shop"}
	}
	columns := []column{{"#", 7}, {"STATE", 11}, {"TICKET IN " + project, 0}, {"OWNER", 12}, {"WAITS ON", 12}}
	return tableOf(boardTickets(s.Tickets), columns, func(t api.Ticket) row {
		owner := ""
		if t.Owner != "" {
			owner = "@" + t.Owner
		}
		number := fmt.Sprint(t.Number)
		return row{number, []line{toned(faint, number), {ticketState(t)}, plain(t.Title), plain(owner), toned(api.ToneWarning, numbers(t.WaitingOn))}}
	}, empty...)
}

func approvalKey(a api.ApprovalView) string { return fmt.Sprint(a.Project, " #", a.Number) }

func approvalsTable(s scene) table {
	columns := []column{{"REQUEST", 14}, {"FROM", 12}, {"LEFT", 6}, {"PATHS", 5}, {"SUMMARY", 0}}
	return tableOf(s.Approvals, columns, func(a api.ApprovalView) row {
		return row{approvalKey(a), []line{
			plain(approvalKey(a)), plain("@" + a.Requester), toned(api.ToneWarning, brief(a.ExpiresAt.Sub(s.now))), plain(fmt.Sprint(len(a.Paths))), plain(a.Summary),
		}}
	}, "Nothing to decide.")
}

func activityTable(s scene) table {
	return tableOf(s.Activity, []column{{"TIME", 9}, {"PROJECT", 10}, {"WHAT", 0}}, func(h api.Happening) row {
		if h.Tone == api.ToneGood {
			h.Tone = "" // or the list would be mostly green
		}
		return row{h.ID, []line{toned(faint, clock(h.At, s.now)), toned(faint, h.Project), {{"@" + h.Actor + " ", bold}, {h.Text, h.Tone}}}}
	}, "Nothing has happened yet.")
}
