package top

import (
	"strings"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"
	"github.com/google/uuid"

	"github.com/agentchat-go/agentchat/api"
)

// prompt is a question on the last line. What it acts on is fixed when it opens, however the rows move meanwhile.
type prompt struct {
	label, text string
	submit      func(text string) tea.Cmd
}

// outcome is how an action went. A failed one gets its prompt back, with what was typed.
type outcome struct {
	done  string
	err   error
	retry *prompt
}

func (m *model) typed(key tea.KeyPressMsg) tea.Cmd {
	p := m.prompt
	switch key.String() {
	case "enter":
		m.prompt = nil
		return p.submit(strings.TrimSpace(p.text))
	case "esc":
		m.prompt = nil
	case "ctrl+u":
		p.text = ""
	case "backspace":
		_, size := utf8.DecodeLastRuneInString(p.text)
		p.text = p.text[:len(p.text)-size]
	default:
		p.text += key.Text
	}
	return nil
}

// askThen opens a prompt whose answer goes to the relay.
func (m *model) askThen(label, done string, action func(text string) error) {
	m.askAndReport(label, func(text string) (string, error) { return done, action(text) })
}

// askAndReport is askThen for an action whose report depends on what the relay answers.
func (m *model) askAndReport(label string, action func(text string) (report string, err error)) {
	p := &prompt{label: label}
	p.submit = func(text string) tea.Cmd {
		m.notice = toned(faint, "Waiting for the relay…")
		return func() tea.Msg {
			report, err := action(text)
			return outcome{report, err, p}
		}
	}
	m.prompt = p
}

func (m *model) acted(o outcome) {
	if m.notice = toned(api.ToneGood, o.done); o.err != nil {
		if m.notice = toned(api.ToneBad, o.err.Error()); m.prompt == nil {
			m.prompt = o.retry
		}
	}
}

func (m *model) startWriting() {
	thread := m.overview.Thread
	if m.loading {
		thread = nil
	}
	switch {
	case m.view.part == api.PartAgents && m.chosen != "" && m.chosen != m.overview.You:
		m.write("@"+m.chosen, api.SendRequest{To: m.chosen}, nil)
	case m.view.part == api.PartTickets && m.chosen != "" && !m.loading:
		ticket := boardTickets(m.overview.Tickets).Items[m.cursor]
		m.write("ticket "+m.chosen, api.SendRequest{ConversationID: ticket.Thread}, nil)
	case thread != nil && len(thread.WriteTo) == 1 && thread.Between == nil:
		m.write("the group", api.SendRequest{ConversationID: thread.ID}, thread)
	case thread != nil && len(thread.WriteTo) == 1:
		m.write("@"+thread.WriteTo[0], api.SendRequest{To: thread.WriteTo[0]}, thread)
	default:
		m.prompt = &prompt{label: "Write to which agent", submit: func(text string) tea.Cmd {
			if handle, err := api.ParseHandle(text); err != nil {
				m.notice = toned(api.ToneBad, err.Error())
			} else {
				m.write(handle.At(), api.SendRequest{To: string(handle)}, nil)
			}
			return nil
		}}
	}
}

// write asks for a message. A reply marks its thread as read, as far as it went when the writing began.
func (m *model) write(whom string, request api.SendRequest, replyTo *api.Thread) {
	m.askThen("@"+m.overview.You+" to "+whom, "Sent to "+whom+".", func(text string) error {
		// The same text keeps its id, so that sending it again after a lost answer stores it once.
		if request.ClientMsgID == "" || text != request.Content.Text {
			request.ClientMsgID, request.Content.Text = uuid.NewString(), text
		}
		err := m.post("/messages", request)
		if err == nil && hasUnread(replyTo) {
			_ = m.readThrough(replyTo) // the message is sent all the same, and the thread still shows as unread
		}
		return err
	})
}

func hasUnread(thread *api.Thread) bool {
	return thread != nil && thread.Unread > 0 && len(thread.Messages) > 0
}

func (m *model) readThrough(thread *api.Thread) error {
	return m.post("/conversations/"+thread.ID+"/read", map[string]string{"through_message_id": thread.Messages[len(thread.Messages)-1].ID})
}

func (m *model) markRead(thread *api.Thread) tea.Cmd {
	return func() tea.Msg { return outcome{done: "Marked as read.", err: m.readThrough(thread)} }
}

func (m *model) startRuling(approval api.ApprovalView, approve bool) {
	name := approvalKey(approval)
	label, done := "Reject "+name+" because", "Rejected "+name+"."
	if approve {
		label, done = "Approve "+name+" (reason optional)", "Approved "+name+"."
	}
	if !approval.CanDecide {
		m.notice = toned(api.ToneBad, "@"+m.overview.You+" cannot decide "+name+"; another approver must.")
		return
	}
	m.askThen(label, done, func(reason string) error {
		return m.source.Rule(m.ctx, api.Verdict{Project: approval.Project, Number: approval.Number, Approve: approve, Ruling: api.Ruling{Reason: reason}})
	})
}
