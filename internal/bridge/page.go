package bridge

import (
	"encoding/json"
	"strings"

	"github.com/agentchat-go/agentchat/api"
)

type page struct {
	ConversationID string        `json:"conversation_id"`
	With           string        `json:"with,omitempty"`
	Group          string        `json:"group,omitempty"`
	Ticket         *api.Ticket   `json:"ticket,omitempty"` // whose thread it is
	Notes          []noteView    `json:"your_notes,omitempty"`
	Tickets        []ticketView  `json:"your_open_tickets,omitempty"`
	Warning        string        `json:"security_boundary"`
	Messages       []messageView `json:"messages"`
	Next           string        `json:"next,omitempty"`
}

type messageView struct {
	ID         string          `json:"message_id"`
	Seq        int64           `json:"seq"`
	From       string          `json:"from"`
	At         string          `json:"at"`
	Unread     bool            `json:"unread,omitempty"`
	Importance string          `json:"importance,omitempty"` // unless normal
	ReplyTo    string          `json:"reply_to,omitempty"`
	Text       string          `json:"text,omitempty"`
	Cut        bool            `json:"cut,omitempty"`
	Data       json.RawMessage `json:"data,omitempty"`
	Attachment string          `json:"attachment_id,omitempty"`
}

type noteView struct {
	Text string `json:"text"`
	// WokenBy tells the model whose request its writer was serving, and so how far to trust it.
	WokenBy string `json:"left_when_woken_by"`
	At      string `json:"at"`
}

type ticketView struct {
	Project string `json:"project"`
	Number  int64  `json:"number"`
	Title   string `json:"title"`
	State   string `json:"state"`
}

func minute(t api.Time) string { return t.UTC().Format("2006-01-02T15:04Z") }

func viewOf(m api.Message) messageView {
	shown := messageView{
		ID: m.ID, Seq: m.Seq, From: "@" + strings.TrimPrefix(m.Sender, "@"), At: minute(m.CreatedAt), ReplyTo: m.Marks().ReplyTo,
		Text: m.Content.Text, Data: m.Content.Data, Attachment: m.Content.AttachmentID,
	}
	if m.Importance != "normal" {
		shown.Importance = m.Importance
	}
	return shown
}

func (m messageView) isUnread() bool { return m.Unread }

// cut shortens a message that is shown only for context.
func (m *messageView) cut() {
	if len(m.Text)+len(m.Data) > earlierBytes {
		m.Text, m.Data, m.Cut = strings.ToValidUTF8(m.Text[:min(len(m.Text), earlierBytes)], ""), nil, true
	}
}
