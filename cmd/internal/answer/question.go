package answer

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/mailbox"
)

const (
	// maxMessages is the most that one Question holds. A longer backlog makes several.
	maxMessages     = 100
	historyMessages = 20
)

// Question is what a program is given, and its form with --json.
type Question struct {
	Agent          string `json:"agent"`
	ConversationID string `json:"conversation_id"`
	Type           string `json:"type"`
	Group          string `json:"group,omitempty"` // its name
	// Messages are the unread ones, and History those before them, both oldest first.
	Messages []Message `json:"messages"`
	History  []Message `json:"history"`

	more bool // unread messages follow these
}

// Message is one message of a Question.
type Message struct {
	ID   string          `json:"id"`
	From string          `json:"from"`
	At   api.Time        `json:"at"`
	Text string          `json:"text"`
	Data json.RawMessage `json:"data,omitempty"`
}

func (q Question) newest() Message { return q.Messages[len(q.Messages)-1] }

// text is the form without --json: each unread message, and a line end after it.
func (q Question) text() string {
	var text strings.Builder
	for _, m := range q.Messages {
		text.WriteString(strings.TrimRight(cmp.Or(m.Text, string(m.Data)), "\r\n") + "\n")
	}
	return text.String()
}

// readQuestion returns one with no messages if nothing is left to answer.
func readQuestion(ctx context.Context, box mailbox.Mailbox, id string) (Question, error) {
	about, err := box.About(ctx, id)
	if err != nil || about.Unread.OldestSeq == nil || about.Unread.NewestSeq == nil {
		return Question{}, err
	}
	q := Question{Agent: box.Agent.Handle.At(), ConversationID: id, Type: about.Type, History: []Message{}}
	if about.Group != nil {
		q.Group = about.Group.Name
	}
	earlier, err := box.Read(ctx, id, api.Window{Limit: historyMessages, BeforeSeq: about.Unread.OldestSeq})
	if err != nil {
		return q, err
	}
	for _, m := range earlier {
		q.add(box, m, false)
	}
	// A page may hold only notices and the agent's own messages.
	for after := *about.Unread.OldestSeq - 1; len(q.Messages) == 0 && after < *about.Unread.NewestSeq; {
		page, err := box.Read(ctx, id, api.Window{Limit: maxMessages, AfterSeq: &after})
		if err != nil || len(page) == 0 || page[len(page)-1].Seq <= after {
			return q, err
		}
		for _, m := range page {
			if m.Seq <= *about.Unread.NewestSeq {
				// Our relay may deliver a held message after later ones have been read.
				q.add(box, m, !box.Ours || m.ReadAt.IsZero())
			}
		}
		after = page[len(page)-1].Seq
		q.more = after < *about.Unread.NewestSeq
	}
	return q, nil
}

func (q *Question) add(box mailbox.Mailbox, m api.Message, unread bool) {
	sender, _ := api.ParseHandle(m.Sender)
	message := Message{ID: m.ID, From: sender.At(), At: m.CreatedAt, Text: m.Content.Text, Data: m.Content.Data}
	switch {
	case m.Type == api.MessageSystem:
	case unread && sender != box.Agent.Handle:
		q.Messages = append(q.Messages, message)
	default:
		q.History = append(q.History, message)
	}
}
