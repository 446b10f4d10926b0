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
	story api.Story
	now   time.Time
	hours int
	width int
	data  string
}

// view is one of the numbered screens.
type view struct {
	title, part, keys string
	table             func(scene) table
	// detail describes the row at an index, for views that have more to say of one.
	detail func(scene, int) []line
	// act handles a key for the row at an index.
	act func(m *model, key string, index int)
}

func (v view) parts() []string {
	switch v.part {
	case api.PartAgents:
		return []string{v.part, api.PartActivity, api.PartNeeds}
	case api.PartApprovals:
		return []string{v.part, api.PartDecisions}
	}
	return []string{v.part}
}

func views() []view {
	return []view{
		{"Agents", api.PartAgents, "enter runs  w write  s pause  W wake  x cancel  t time  / find", agentsTable, nil, (*model).actOnAgent},
		{"Runs", api.PartRuns, "enter open  x cancel  f failed only  / agent", runsTable, runDetail, (*model).actOnRun},
		{"Mail", api.PartConversations, "enter open  w write", mailTable, threadDetail, nil},
		{"Locks", api.PartLocks, "enter details  x release", locksTable, lockDetail, (*model).actOnLock},
		{"Tickets", api.PartTickets, "enter open  n new  o owner  w comment  x cancel  S search", ticketsTable, ticketDetail, (*model).actOnTicket},
		{"Approvals", api.PartApprovals, "enter diff  a approve  r reject", approvalsTable, approvalDetail, (*model).actOnApproval},
		{"Activity", api.PartActivity, "enter details", activityTable, activityDetail, nil},
		{"Spend", api.PartSpend, "t days  / agent", spendTable, nil, nil},
		{"Triggers", api.PartTriggers, "enter text  F fire", triggersTable, triggerDetail, (*model).actOnTrigger},
		{"Needs", api.PartNeeds, "enter remedy  c continue a chain", needsTable, needDetail, (*model).actOnNeed},
	}
}

// tableOf makes a row of each item. A part is missing only on a relay that is not ours.
func tableOf[Item any](part *api.Part[Item], columns []column, convert func(Item) row, empty ...string) table {
	if part == nil {
		return table{empty: []string{"This service has no locks, tickets or approvals.", "They need a relay of your own:", "", "agentchat relay serve"}}
	}
	t := table{columns: columns, next: part.Next, total: part.Total, empty: empty}
	for _, item := range part.Items {
		t.rows = append(t.rows, convert(item))
	}
	return t
}

func agentsTable(s scene) table {
	tones := map[api.Activity]api.Tone{
		api.ActivityWorking: api.ToneBusy, api.ActivityWaiting: api.ToneWarning, api.ActivityIdle: api.ToneGood,
		api.ActivityWakeable: api.ToneGood, api.ActivityOffline: faint, api.ActivityReconnecting: api.ToneWarning,
	}
	columns := []column{{"AGENT", 14}, {"STATE", 12}, {"OWED", 4}, {"LAST RUN", 25}, {"", 0}}
	empty := []string{"No such agent."}
	if s.Totals.Agents == 0 {
		add := "agentchat relay add-agent ada --named"
		if s.data != "" {
			add += " --data " + s.data
		}
		empty = []string{"No agents yet. Add one, and start its listener:", "", add, "agentchat --as ada listen --preset claude-code"}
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

func runCost(run api.RunView) string {
	if cost := run.Cost(); cost.Unknown > 0 || run.CostUSD != nil {
		return cost.String()
	}
	return ""
}

func runsTable(s scene) table {
	columns := []column{{"STARTED", 9}, {"AGENT", 12}, {"OUTCOME", 21}, {"TOOK", 10}, {"COST", 7}, {"WOKEN BY", 0}}
	return tableOf(s.Runs, columns, func(r api.RunView) row {
		return row{r.Agent + "/" + string(r.ID), []line{
			toned(faint, clock(r.StartedAt, s.now)), plain("@" + r.Agent), toned(r.Tone, r.Outcome), plain(lasted(r, s.now)), plain(runCost(r)),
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
	if lock.ExpiresAt.IsZero() || lock.Renewed {
		return ""
	}
	return brief(lock.ExpiresAt.Sub(now))
}

func timeHeld(lock api.LockView, now time.Time) string {
	if lock.HeldAt.IsZero() {
		return ""
	}
	return brief(now.Sub(lock.HeldAt.Time))
}

func locksTable(s scene) table {
	columns := []column{{"PATHS", 0}, {"AGENT", 12}, {"STATE", 7}, {"FOR", 6}, {"LEFT", 6}, {"QUEUE", 18}}
	return tableOf(s.Locks, columns, func(l api.LockView) row {
		state, queue := toned(api.ToneGood, l.State), ""
		if len(l.Behind) > 0 {
			state, queue = toned(api.ToneWarning, l.State), "behind "+handles(l.Behind)
		} else if len(l.Waiters) > 0 {
			queue = handles(l.Waiters) + " waiting"
		}
		paths := line{{l.Project + " ", faint}, {strings.Join(l.Paths, ", "), ""}}
		if _, worktree, linked := strings.Cut(l.Checkout, "/"); linked {
			paths[0].text += worktree + " "
		}
		return row{l.ID, []line{paths, plain("@" + l.Agent), state, plain(timeHeld(l, s.now)), plain(timeLeft(l, s.now)), plain(queue)}}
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
				part.Total += int(column.Total)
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

func decisionsTable(s scene) table {
	columns := []column{{"DECIDED", 14}, {"AGO", 6}, {"AS", 8}, {"BY", 12}, {"SUMMARY", 0}}
	return tableOf(&api.Part[api.ApprovalView]{Items: s.Decisions}, columns, func(a api.ApprovalView) row {
		outcome := toned(api.ToneGood, api.ApprovalApproved)
		if a.State == api.ApprovalRejected {
			outcome = toned(api.ToneBad, a.State)
		}
		return row{approvalKey(a), []line{
			plain(approvalKey(a)), toned(faint, brief(s.now.Sub(a.DecidedAt.Time))), outcome, plain("@" + a.DecidedBy), plain(a.Summary),
		}}
	})
}

func activityTable(s scene) table {
	return tableOf(s.Activity, []column{{"TIME", 9}, {"PROJECT", 10}, {"WHAT", 0}}, func(h api.Happening) row {
		if h.Tone == api.ToneGood {
			h.Tone = "" // or the list would be mostly green
		}
		return row{h.ID, []line{toned(faint, clock(h.At, s.now)), toned(faint, h.Project), {{"@" + h.Actor + " ", bold}, {h.Text, h.Tone}}}}
	}, "Nothing has happened yet.")
}

// onlyForOwner stands in for a part that only the operator of our relay is given.
func onlyForOwner() table {
	return table{empty: []string{"Only @owner sees this, on a relay of your own."}}
}

func triggersTable(s scene) table {
	if s.Triggers == nil {
		return onlyForOwner()
	}
	columns := []column{{"TRIGGER", 16}, {"WAKES", 12}, {"KIND", 8}, {"NEXT", 9}, {"LAST", 0}}
	return tableOf(s.Triggers, columns, func(t api.Trigger) row {
		cells := []line{plain(t.Name), plain(t.Spec.Project), plain(string(t.Kind)), nil, nil}
		if t.Spec.To != "" {
			cells[1] = plain("@" + t.Spec.To)
		}
		if len(t.Next) > 0 {
			cells[3] = plain("in " + brief(t.Next[0].Sub(s.now)))
		}
		for _, last := range t.Deliveries {
			cells[4] = line{{string(last.Result), ""}, {" " + brief(s.now.Sub(last.At.Time)) + " ago " + last.Detail, faint}}
		}
		return row{t.Name, cells}
	}, "No triggers. `agentchat trigger add` makes one.")
}

func needsTable(s scene) table {
	if s.Needs == nil {
		return onlyForOwner()
	}
	return tableOf(&api.Part[api.Need]{Items: s.Needs.Items}, []column{{"FOR", 6}, {"WHAT", 0}}, func(need api.Need) row {
		cells := []line{nil, plain(need.Text)}
		if !need.Since.IsZero() {
			cells[0] = toned(faint, brief(s.now.Sub(need.Since.Time)))
		}
		return row{need.ID, cells}
	}, "Nothing needs you.")
}
