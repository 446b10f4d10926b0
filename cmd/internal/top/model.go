package top

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/backoff"
	"github.com/agentchat-go/agentchat/internal/schedule"
)

const (
	// heldFor is short, so that a relay which has frozen is soon late.
	heldFor    = 2 * time.Second
	lateAfter  = heldFor + 2*time.Second
	answerTime = 18 * time.Second
	retryEvery = 2 * time.Second
)

// Run shows source on the terminal until the viewer quits or ctx ends. A relay that cannot be read at the start is an error.
// Data is the relay's folder as a shell takes it, if commands must be told that.
func Run(ctx context.Context, source Source, data string, in io.Reader, out io.Writer) error {
	m := newModel(ctx, source, os.Getenv("NO_COLOR") == "")
	m.data = data
	overview, err := source.Overview(ctx, m.query)
	if err != nil {
		return err
	}
	m.accept(overview)
	_, err = tea.NewProgram(m, tea.WithContext(ctx), tea.WithInput(in), tea.WithOutput(out)).Run()
	if ctx.Err() != nil || errors.Is(err, tea.ErrInterrupted) {
		return nil
	}
	return err
}

type model struct {
	ctx           context.Context
	source        Source
	data          string
	colour        bool
	width, height int

	view  view
	query api.OverviewQuery
	pages []string // those before query.Page
	// cursor is the selected row, and chosen its key. Rows move, and the selection must move with its own.
	cursor int
	chosen string
	opened bool // the selected row's detail is shown
	scroll int  // lines from the start of a detail, or from the end of a thread
	help   bool
	prompt *prompt
	notice line
	// wrapped is the open detail's lines, if it has a thread or a story. A page of long messages takes too long to wrap for every key.
	wrapped []line

	overview   api.Overview
	story      api.Story // of the open run
	receivedAt time.Time
	askedAt    time.Time
	loading    bool // overview answers an earlier query
	paused     bool
	lost       error
	asking     int // numbers the request whose answer counts
	stopAsking context.CancelFunc
}

type (
	tick   struct{}
	answer struct {
		number   int
		overview api.Overview
		story    api.Story
		err      error
	}
)

func newModel(ctx context.Context, source Source, colour bool) *model {
	first := views()[0]
	return &model{
		ctx: ctx, source: source, colour: colour, stopAsking: func() {},
		view: first, query: api.OverviewQuery{Parts: first.parts(), Hours: 1, Days: 7, Zone: schedule.LocalZone(time.Now())},
	}
}

func (m *model) Init() tea.Cmd { return tea.Batch(m.ask(m.overview.Version, 0), nextTick()) }

func nextTick() tea.Cmd { return tea.Tick(time.Second, func(time.Time) tea.Msg { return tick{} }) }

func (m *model) Update(message tea.Msg) (tea.Model, tea.Cmd) {
	switch message := message.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height, m.wrapped = message.Width, message.Height, nil
	case tick:
		if !m.paused && m.lost == nil && time.Since(m.askedAt) > lateAfter {
			m.lost = errors.New("it does not answer")
		}
		return m, nextTick()
	case answer:
		return m, m.answered(message)
	case outcome:
		m.acted(message)
	case tea.PasteMsg:
		if m.prompt != nil {
			m.prompt.text += message.Content
		}
	case tea.KeyPressMsg:
		if m.notice = nil; message.String() == "ctrl+c" {
			return m, tea.Quit
		} else if m.prompt != nil {
			return m, m.typed(message)
		}
		return m, m.pressed(message.String())
	}
	return m, nil
}

// ask replaces the request in flight with one for an overview other than after.
func (m *model) ask(after string, delay time.Duration) tea.Cmd {
	m.stopAsking()
	m.asking++
	m.askedAt = time.Now().Add(delay)
	ctx, stop := context.WithTimeout(m.ctx, delay+heldFor+answerTime)
	number, query := m.asking, m.query
	m.stopAsking, query.After, query.Wait = stop, after, heldFor
	return func() tea.Msg {
		defer stop()
		backoff.Sleep(ctx, delay)
		a := answer{number: number}
		if a.overview, a.err = m.source.Overview(ctx, query); a.overview.Run != nil {
			a.story, a.err = m.source.Story(ctx, a.overview.Run.Agent, string(a.overview.Run.ID))
		}
		return a
	}
}

// reload is for a change of query. Even while paused it fetches once, or there would be nothing to show.
func (m *model) reload() tea.Cmd {
	m.loading = true
	return m.ask("", 0)
}

func (m *model) answered(a answer) tea.Cmd {
	if a.number != m.asking || m.paused && !m.loading {
		return nil
	}
	if m.lost = a.err; a.err != nil {
		return m.ask("", max(retryEvery, api.RetryHint(a.err)))
	}
	m.story = a.story
	if m.accept(a.overview); len(m.table().rows) == 0 && len(m.pages) > 0 && !m.opened {
		return m.turn(false) // the last item of this page has gone
	} else if m.paused {
		return nil
	}
	// What the person has open, they have read. An agent's mail stays owed.
	if thread := a.overview.Thread; a.overview.Operator && hasUnread(thread) && m.query.BeforeSeq == 0 {
		read := func() tea.Msg {
			_ = m.readThrough(thread) // it then stays unread, and `m` says why
			return nil
		}
		return tea.Batch(read, m.ask(a.overview.Version, 0))
	}
	return m.ask(a.overview.Version, 0)
}

func (m *model) accept(overview api.Overview) {
	m.overview, m.receivedAt, m.loading, m.wrapped = overview, time.Now(), false, nil
	rows := m.table().rows
	if at := slices.IndexFunc(rows, func(r row) bool { return r.key == m.chosen }); at >= 0 {
		m.cursor = at
	} else if m.query.Conversation == "" {
		m.opened, m.query.Run, m.query.Ticket = false, "", 0
		m.choose(m.cursor)
	}
}

// choose selects a row. At the top of a list that grows upwards, the selection stays there to show what is new.
func (m *model) choose(index int) {
	rows := m.table().rows
	m.cursor, m.chosen = max(min(index, len(rows)-1), 0), ""
	growsUpwards := m.view.part == api.PartRuns || m.view.part == api.PartActivity
	if len(rows) > 0 && (m.cursor > 0 || m.opened || !growsUpwards) {
		m.chosen = rows[m.cursor].key
	}
}

// scene stops the clock whenever the data has stopped.
func (m *model) scene() scene {
	now := m.overview.Now.Time
	if !m.paused && m.lost == nil {
		now = now.Add(time.Since(m.receivedAt))
	}
	return scene{Overview: m.overview, story: m.story, now: now, hours: m.query.Hours, width: m.width - gutter - 1, data: m.data}
}

func (m *model) table() table {
	if m.loading {
		return table{}
	}
	return m.view.table(m.scene())
}
