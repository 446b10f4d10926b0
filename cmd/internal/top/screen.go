package top

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/words"
)

const (
	gutter     = 2 // holds the mark of the selected row
	frameLines = 6 // above and below the body
)

func (m *model) bodyHeight() int { return max(m.height-frameLines, 0) }

func (m *model) View() tea.View {
	body := m.body()
	lines := slices.Concat([]line{m.title(), m.totals(), m.tabs(), nil}, body, make([]line, max(m.bodyHeight()-len(body), 0)), []line{m.status(), m.footer()})
	rendered := make([]string, min(len(lines), m.height))
	for i := range rendered {
		rendered[i] = lines[i].render(m.width, m.colour)
	}
	screen := tea.NewView(strings.Join(rendered, "\n"))
	screen.AltScreen = true
	return screen
}

// spread puts right at the end of the line, and cuts left to make room.
func (m *model) spread(left, right line) line {
	return slices.Concat(plain(" "), left.fit(m.width-right.width()-3), plain(" "), right)
}

func (m *model) title() line {
	whose, state := "as @"+m.overview.You, span{"live", api.ToneGood}
	if m.overview.Operator {
		whose = "the whole relay"
	} else if !m.overview.HomeOnly {
		whose += " (--all shows others' runs and mail)"
	}
	if m.paused {
		state = span{"FROZEN at", api.ToneWarning}
	} else if m.lost != nil {
		state = span{"STALE since", api.ToneBad}
	}
	return m.spread(line{{"agentchat top", bold}, {"  " + whose, faint}}, line{state, {" " + m.scene().now.Local().Format(time.TimeOnly), faint}})
}

func (m *model) totals() line {
	t := m.overview.Totals
	sums := line{
		{fmt.Sprintf(" %d of %d reachable, %d working", t.Reachable, t.Agents, t.Working), ""},
		{"   24h: ", faint}, {words.Count(int(t.Runs), "run"), ""},
	}
	if t.FailedRuns > 0 {
		sums = append(sums, span{", ", ""}, span{fmt.Sprint(t.FailedRuns, " failed"), api.ToneBad})
	}
	if t.Today.Runs > 0 {
		sums = append(sums, span{"   today: ", faint}, span{shortCost(t.Today), ""})
	}
	return sums
}

// tabs shortens the titles of the other views if the terminal is too narrow for them.
func (m *model) tabs() line {
	if whole := m.tabsCutTo(math.MaxInt8, " "); whole.width() <= m.width {
		return whole
	}
	return m.tabsCutTo(4, "")
}

func (m *model) tabsCutTo(letters int, padding string) (tabs line) {
	t := m.overview.Totals
	waiting := map[string]int{api.PartAgents: t.InTrouble, api.PartConversations: t.Unread, api.PartApprovals: int(t.Approvals)}
	for i, v := range views() {
		if v.part != m.view.part {
			v.title = v.title[:min(len(v.title), letters)]
		}
		tab := line{{fmt.Sprint(" ", (i+1)%10, " "), faint}, {v.title, ""}, {padding, ""}}
		if waiting[v.part] > 0 {
			tab = slices.Insert(tab, 2, span{"!", api.ToneWarning})
		}
		for j := range tab {
			if v.part == m.view.part {
				tab[j].tone = selected
			}
		}
		tabs = append(tabs, tab...)
	}
	return tabs
}

func (m *model) detail() []line {
	if m.loading || m.query.Conversation == "" && m.cursor >= len(m.table().rows) {
		return nil
	}
	if m.overview.Thread == nil && m.overview.Run == nil {
		return m.view.detail(m.scene(), m.cursor)
	}
	if m.wrapped == nil {
		m.wrapped = m.view.detail(m.scene(), m.cursor)
	}
	return m.wrapped
}

func (m *model) body() []line {
	var lines []line
	switch t := m.table(); {
	case m.help:
		lines = helpLines()
	case m.opened:
		lines = m.detail()
		hidden := max(len(lines)-m.bodyHeight(), 0)
		if start := min(m.scroll, hidden); m.query.Conversation == "" {
			lines = lines[start:]
		} else {
			lines = lines[hidden-start:]
		}
	case len(t.rows) == 0:
		for _, text := range append([]string{""}, t.empty...) {
			lines = append(lines, plain("  "+text))
		}
		return m.withLatest(lines[:min(len(lines), m.bodyHeight())])
	default:
		needs := m.firstNeeds()
		return m.withLatest(append(needs, m.list(t, m.cursor, m.bodyHeight()-len(needs))...))
	}
	lines = slices.Clone(lines[:min(len(lines), m.bodyHeight())])
	for i := range lines {
		lines[i] = append(plain("  "), lines[i]...)
	}
	return lines
}

// firstNeeds leads the list of agents with what waits for the person.
func (m *model) firstNeeds() (lines []line) {
	const most = 3
	needs := m.overview.Needs
	if m.view.part != api.PartAgents || needs == nil || len(needs.Items) == 0 || m.bodyHeight() < 4*most {
		return nil
	}
	count := fmt.Sprint(len(needs.Items))
	if needs.More {
		count = "over " + count
	}
	lines = []line{{{"  NEEDS YOU: " + count, api.ToneWarning}, {"  0 lists them, with what to do", faint}}}
	for _, need := range needs.Items[:min(len(needs.Items), most)] {
		lines = append(lines, plain("  "+need.Text))
	}
	return append(lines, nil)
}

// withLatest gives the room under a short list to the activity feed, or to the latest decisions.
func (m *model) withLatest(lines []line) []line {
	const least = 5
	room := m.bodyHeight() - len(lines) - 1
	var t table
	switch m.view.part {
	case api.PartAgents:
		t = activityTable(m.scene())
	case api.PartApprovals:
		t = decisionsTable(m.scene())
	}
	if room < least || len(t.rows) == 0 {
		return lines
	}
	latest := m.list(t, -1, room)
	return slices.Concat(lines, []line{nil}, latest[:min(len(latest), room-1)])
}

func (m *model) list(t table, cursor, height int) []line {
	widths := t.widths(m.scene().width)
	var titles []line
	for _, c := range t.columns {
		titles = append(titles, toned(faint, c.title))
	}
	lines := []line{append(plain("  "), join(titles, widths)...)}
	room := max(height-1, 1)
	for i := max(cursor+1-room, 0); i < len(t.rows) && len(lines) <= room; i++ {
		mark := plain("  ")
		if i == cursor {
			mark = toned(bold, "> ")
		}
		lines = append(lines, append(mark, join(t.rows[i].cells, widths)...))
	}
	return lines
}

// status is the line above the keys: news if there is any, or else where in the list this is.
func (m *model) status() line {
	if m.notice != nil {
		return append(plain(" "), m.notice...)
	} else if m.lost != nil {
		return toned(api.ToneBad, " Lost the relay, trying again: "+m.lost.Error())
	}
	if m.help {
		return nil
	}
	t := m.table()
	var about line
	var place []string
	if m.view.part == api.PartAgents && len(t.rows) > 0 {
		agent := m.overview.Agents.Items[m.cursor]
		if about = toned(faint, agent.StatusLine); agent.Trouble != "" {
			about = line{{agent.Trouble + "  ", agent.Tone}, about[0]}
		}
	}
	if m.query.Agent != "" {
		place = append(place, "only @"+strings.TrimPrefix(m.query.Agent, "@"))
	}
	if m.query.Search != "" && m.view.part == api.PartTickets {
		place = append(place, "with "+m.query.Search)
	}
	if m.query.Trouble && m.view.part == api.PartRuns {
		place = append(place, "failed or held")
	}
	if len(t.rows) >= m.bodyHeight() && !m.opened {
		place = append(place, fmt.Sprintf("%d/%d", m.cursor+1, len(t.rows)))
	}
	if (t.next != "" || len(m.pages) > 0) && !m.opened {
		place = append(place, fmt.Sprintf("page %d ([ ] to turn)", len(m.pages)+1))
		if t.total > 0 {
			place = append(place, fmt.Sprint(t.total, " in all"))
		}
	}
	return m.spread(about, toned(faint, strings.Join(place, "  ")))
}

func (m *model) footer() line {
	if p := m.prompt; p != nil {
		// The end of a long text is what is being typed.
		hidden := ansi.StringWidth(p.text) + ansi.StringWidth(p.label) + 5 - m.width
		return line{{" " + p.label + ": ", bold}, {ansi.TruncateLeft(p.text, hidden, "…"), ""}, {" ", selected}}
	}
	keys := m.view.keys
	if _, others, _ := strings.Cut(keys, "  "); m.opened {
		keys = "esc back  " + others
	}
	if m.query.Conversation != "" {
		keys += "  m mark read"
	}
	return m.spread(toned(faint, keys), toned(faint, "? help  q quit"))
}
