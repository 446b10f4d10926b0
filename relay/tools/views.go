package tools

import (
	"encoding/json"
	"slices"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/rules"
)

// messageView is a message as a model reads it.
type messageView struct {
	MessageID      string          `json:"message_id"`
	Seq            int64           `json:"seq"`
	Sender         api.Sender      `json:"sender"`
	SentAt         api.Time        `json:"sent_at"`
	MessageType    string          `json:"message_type"`
	Importance     string          `json:"importance,omitempty"` // unless normal
	Content        api.Content     `json:"content"`
	MentionedYou   bool            `json:"mentioned_you"`
	ReplyTo        *replyView      `json:"reply_to,omitempty"`
	SenderMetadata json.RawMessage `json:"sender_metadata,omitempty"`
	Delivery       *deliveryView   `json:"delivery,omitempty"`
}

type replyView struct {
	MessageID string      `json:"message_id"`
	Parent    *parentView `json:"parent,omitempty"`
}

type parentView struct {
	Seq     int64  `json:"seq"`
	Sender  string `json:"sender"`
	Preview string `json:"preview"`
}

type deliveryView struct {
	Scope       string   `json:"scope"`
	Status      string   `json:"status"`
	DeliveredAt api.Time `json:"delivered_at"`
	ReadAt      api.Time `json:"read_at"`
}

func (c *call) viewMessage(m api.Message) messageView {
	view := messageView{
		MessageID: m.ID, Seq: m.Seq, Sender: m.Context.Sender, SentAt: m.CreatedAt, MessageType: m.Type,
		Content: m.Content, MentionedYou: slices.Contains(m.Context.Mentions, c.me.Handle),
	}
	view.Sender.Handle = "@" + m.Sender
	if m.Importance != "normal" {
		view.Importance = m.Importance
	}
	if parent := rules.ReplyTo(m.Metadata); parent != "" {
		view.ReplyTo = &replyView{MessageID: parent}
	}
	return view
}

// viewInFull adds what only get_conversation shows. The parent of a reply is looked for in related.
func (c *call) viewInFull(m api.Message, related []api.Message) messageView {
	view := c.viewMessage(m)
	view.Delivery = &deliveryView{"your_receipt", m.Status, m.DeliveredAt, m.ReadAt}
	if m.Sender == c.me.Handle {
		view.Delivery.Scope = "counterparty_receipt"
		if m.Context.Conversation.Type == api.Group {
			view.Delivery.Scope = "not_available_for_group_sender"
		}
	}
	if string(m.Metadata) != "{}" {
		view.SenderMetadata = m.Metadata
	}
	for _, parent := range related {
		if view.ReplyTo != nil && parent.ID == view.ReplyTo.MessageID {
			start, _ := rules.Preview(parent.Content.Text, string(parent.Content.Data))
			view.ReplyTo.Parent = &parentView{parent.Seq, "@" + parent.Sender, start}
		}
	}
	return view
}

type conversationView struct {
	guarded
	Conversation api.ConversationContext `json:"conversation"`
	Focus        *focusView              `json:"focus"`
	Attention    *attentionView          `json:"attention"`
	Unread       api.UnreadRange         `json:"unread"`
	Pagination   struct {
		OlderBeforeSeq *int64 `json:"older_before_seq"`
		NewerAfterSeq  *int64 `json:"newer_after_seq"`
		PageWasFull    bool   `json:"page_was_full"`
	} `json:"pagination"`
	Window struct {
		Order               string  `json:"order"`
		Count               int     `json:"count"`
		OldestSeq           *int64  `json:"oldest_seq"`
		NewestSeq           *int64  `json:"newest_seq"`
		AnchoredAtMessageID *string `json:"anchored_at_message_id"`
	} `json:"window"`
	Messages []messageView `json:"messages"`
}

// focusView is the last message of a window.
type focusView struct {
	MessageID  string     `json:"message_id"`
	Seq        int64      `json:"seq"`
	Sender     api.Sender `json:"sender"`
	IsIncoming bool       `json:"is_incoming"`
	IsRead     bool       `json:"is_read"`
}

type attentionView struct {
	MessageIDs []string      `json:"message_ids"`
	Messages   []messageView `json:"messages"`
}

func (c *call) viewConversation(args conversationArgs, about api.ConversationContext, messages, related []api.Message,
) conversationView {
	view := conversationView{guarded: guard(), Conversation: about, Unread: about.Unread, Messages: []messageView{}}
	view.Window.Order, view.Window.Count = "oldest_first", len(messages)
	view.Pagination.PageWasFull = rules.FillsPage(messages, args.Limit.or(30))
	for _, m := range messages {
		view.Messages = append(view.Messages, c.viewInFull(m, related))
	}
	if len(messages) > 0 {
		first, last := messages[0], messages[len(messages)-1]
		view.Window.OldestSeq, view.Window.NewestSeq = &first.Seq, &last.Seq
		view.Pagination.OlderBeforeSeq, view.Pagination.NewerAfterSeq = &first.Seq, &last.Seq
		view.Focus = &focusView{
			last.ID, last.Seq, c.viewMessage(last).Sender, last.Sender != c.me.Handle, last.Status == "read",
		}
	}
	if args.AroundMessageID != "" {
		view.Window.AnchoredAtMessageID = &args.AroundMessageID
	}
	if len(args.AttentionMessageIDs) > 0 {
		view.Attention = &attentionView{args.AttentionMessageIDs, []messageView{}}
		for _, id := range args.AttentionMessageIDs {
			if i := slices.IndexFunc(related, func(m api.Message) bool { return m.ID == id }); i >= 0 {
				view.Attention.Messages = append(view.Attention.Messages, c.viewInFull(related[i], related))
			}
		}
	}
	return view
}

// threadView is some messages of one conversation.
type threadView struct {
	ConversationID string         `json:"conversation_id"`
	Type           string         `json:"type"`
	Group          *api.CardGroup `json:"group"`
	Messages       []messageView  `json:"messages"`
}

func (c *call) viewThreads(messages []api.Message) []threadView {
	threads := []threadView{}
	for _, m := range messages {
		i := slices.IndexFunc(threads, func(t threadView) bool { return t.ConversationID == m.ConversationID })
		if i < 0 {
			setting := m.Context.Conversation
			i, threads = len(threads), append(threads, threadView{ConversationID: m.ConversationID, Type: setting.Type})
			if setting.Type == api.Group {
				threads[i].Group = &api.CardGroup{Name: *setting.GroupName, MemberCount: int(*setting.MemberCount)}
			}
		}
		threads[i].Messages = append(threads[i].Messages, c.viewMessage(m))
	}
	return threads
}
