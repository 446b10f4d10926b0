package top

import (
	"math"
	"slices"
	"strconv"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/agentchat-go/agentchat/api"
)

func helpLines() []line {
	var lines []line
	for _, key := range [][2]string{
		{"0-9, tab", "choose a view"},
		{"↑ ↓, j k", "move; also page up, page down, home and end"},
		{"enter, esc", "open what is selected; go back, or clear a filter"},
		{"] [", "next and previous page"},
		{"/, S", "only the agents whose handles hold some text; search the tickets"},
		{"t", "timeline of 1h, 6h, 24h or 7d; spend of 1, 7, 30 or 90 days"},
		{"f", "only the runs that failed or were held"},
		{"P", "the next project's tickets"},
		{"w, m", "write a message; mark the open conversation as read"},
		{"a, r", "approve or reject the selected request"},
		{"s, W", "pause or resume the selected agent; wake it"},
		{"x", "cancel the selected run or ticket; release the selected lock"},
		{"n, o, d", "a new ticket; its owner; what it depends on"},
		{"F, c", "fire the selected trigger; let the selected chain go on"},
		{"p, space", "freeze and unfreeze this screen"},
		{"?, q", "this help; quit"},
	} {
		lines = append(lines, append(toned(bold, key[0]).fit(13), span{key[1], ""}))
	}
	legend := toned(bold, "timeline").fit(13)
	for i, meaning := range []string{"nothing owed", "stopped", "ok", "running", "held", "failed"} {
		legend = append(legend, marks()[i+1], span{" " + meaning + "  ", ""})
	}
	return append(lines, nil, legend)
}

func (m *model) pressed(key string) tea.Cmd {
	if m.help && key != "q" {
		m.help = false
		if _, err := strconv.Atoi(key); err != nil {
			return nil
		}
	}
	all := views()
	current := slices.IndexFunc(all, func(v view) bool { return v.part == m.view.part })
	page := max(m.bodyHeight()-1, 1)
	steps := map[string]int{"up": -1, "k": -1, "down": 1, "j": 1, "pgup": -page, "pgdown": page, "home": -math.MaxInt32, "end": math.MaxInt32}
	if number, err := strconv.Atoi(key); err == nil && len(key) == 1 {
		return m.show(all[(number+len(all)-1)%len(all)], "")
	} else if step, moves := steps[key]; moves {
		m.move(step)
	}
	switch key {
	case "q":
		return tea.Quit
	case "?":
		m.help = true
	case "tab":
		return m.show(all[(current+1)%len(all)], "")
	case "shift+tab":
		return m.show(all[(current+len(all)-1)%len(all)], "")
	case "p", "space":
		m.overview.Now.Time, m.receivedAt = m.scene().now, time.Now()
		if m.paused = !m.paused; !m.paused {
			return m.ask("", 0)
		}
	case "enter":
		return m.open(all[1])
	case "esc":
		return m.back()
	case "]", "[":
		return m.turn(key == "]")
	}
	return m.pressedInView(key)
}

// pressedInView handles the keys that only some views have.
func (m *model) pressedInView(key string) tea.Cmd {
	switch part := m.view.part; {
	case key == "t" && part == api.PartAgents:
		m.query.Hours = after([]int{1, 6, 24, 7 * 24}, m.query.Hours)
		return m.reload()
	case key == "t" && part == api.PartSpend:
		m.query.Days = after([]int{1, 7, 30, 90}, m.query.Days)
		return m.reload()
	case key == "f" && part == api.PartRuns:
		m.query.Trouble = !m.query.Trouble
		return m.show(m.view, m.query.Agent)
	case key == "P" && m.overview.Tickets != nil && len(m.overview.Projects) > 0:
		m.query.Project = after(m.overview.Projects, m.overview.Tickets.Project)
		return m.show(m.view, "")
	case key == "/" && part != api.PartNeeds && (part != api.PartConversations || m.overview.Operator):
		m.prompt = &prompt{label: "Only these agents", submit: func(text string) tea.Cmd { return m.show(m.view, text) }}
	case key == "S" && part == api.PartTickets:
		m.prompt = &prompt{label: "Search", submit: func(text string) tea.Cmd {
			m.query.Search = text
			return m.show(m.view, m.query.Agent)
		}}
	case key == "w":
		m.startWriting()
	case m.loading:
	case key == "m" && hasUnread(m.overview.Thread):
		return m.markRead(m.overview.Thread)
	case key == "n" && m.overview.Tickets != nil && m.overview.Tickets.Project != "":
		m.startTicket(m.overview.Tickets.Project)
	case m.view.act != nil && m.cursor < len(m.table().rows):
		m.view.act(m, key, m.cursor)
	}
	return nil
}

// after returns the item that follows one, going round.
func after[T comparable](items []T, one T) T { return items[(slices.Index(items, one)+1)%len(items)] }

func (m *model) show(v view, agent string) tea.Cmd {
	m.view, m.pages, m.cursor, m.chosen, m.opened = v, nil, 0, "", false
	m.query.Parts, m.query.Agent, m.query.Page = v.parts(), agent, ""
	return m.closeDetail()
}

func (m *model) closeDetail() tea.Cmd {
	m.opened = false
	m.query.Conversation, m.query.BeforeSeq, m.query.Run, m.query.Ticket = "", 0, "", 0
	return m.reload()
}

func (m *model) move(step int) {
	if !m.opened {
		m.choose(m.cursor + step)
		return
	}
	if m.query.Conversation != "" {
		step = -step
	}
	m.scroll = max(min(m.scroll+step, len(m.detail())-m.bodyHeight()), 0)
}

func (m *model) open(runs view) tea.Cmd {
	switch {
	case m.opened || len(m.table().rows) == 0:
	case m.view.part == api.PartAgents:
		return m.show(runs, m.chosen)
	case m.view.part == api.PartConversations && m.overview.HomeOnly:
		// On the hosted service, fetching a conversation would mark its messages as delivered.
		m.notice = plain("Read it with: agentchat read " + m.chosen)
	case m.view.detail != nil:
		m.opened, m.scroll = true, 0
		switch m.choose(m.cursor); m.view.part {
		case api.PartConversations:
			m.query.Conversation = m.chosen
		case api.PartRuns:
			m.query.Run = m.chosen
		case api.PartTickets:
			m.query.Ticket, _ = strconv.ParseInt(m.chosen, 10, 64)
		default:
			return nil
		}
		return m.reload()
	}
	return nil
}

func (m *model) back() tea.Cmd {
	if !m.opened {
		m.query.Trouble, m.query.Search = false, ""
		return m.show(m.view, "")
	}
	return m.closeDetail()
}

func (m *model) turn(forward bool) tea.Cmd {
	thread, next := m.overview.Thread, m.table().next
	switch {
	case m.opened && thread != nil && forward && thread.Earlier:
		m.query.BeforeSeq = thread.Messages[0].Seq
	case m.opened && thread != nil && !forward:
		m.query.BeforeSeq = 0
	case !m.opened && forward && next != "":
		m.pages, m.query.Page, m.cursor = append(m.pages, m.query.Page), next, 0
	case !m.opened && !forward && len(m.pages) > 0:
		m.pages, m.query.Page, m.cursor = m.pages[:len(m.pages)-1], m.pages[len(m.pages)-1], 0
	default:
		return nil
	}
	m.scroll = 0
	return m.reload()
}
