package api

import "encoding/json"

// Message types. Only a relay sends MessageSystem.
const (
	MessageText       = "text"
	MessageStructured = "structured"
	MessageSystem     = "system"
)

// Importances lists how much a message can matter, least first. Our relay only.
func Importances() []string { return []string{"low", "normal", "high", "urgent"} }

// Message is one message, as its reader sees it. Its handles are bare.
type Message struct {
	ID             string          `json:"id"`
	ConversationID string          `json:"conversation_id"`
	Sender         string          `json:"sender"`
	ClientMsgID    string          `json:"client_msg_id,omitempty"`
	Seq            int64           `json:"seq"`
	Type           string          `json:"type"`
	Importance     string          `json:"importance,omitempty"`
	Content        Content         `json:"content"`
	Metadata       json.RawMessage `json:"metadata"`
	Status         string          `json:"status"` // stored, delivered or read
	CreatedAt      Time            `json:"created_at"`
	DeliveredAt    Time            `json:"delivered_at"`
	ReadAt         Time            `json:"read_at"`
	Context        MessageContext  `json:"context,omitzero"`
	DeliveryID     string          `json:"delivery_id,omitempty"` // from sync only
}

// Content is what a message says.
type Content struct {
	Text         string          `json:"text,omitempty"`
	Data         json.RawMessage `json:"data,omitempty"`
	AttachmentID string          `json:"attachment_id,omitempty"`
}

// MessageContext is what the relay knows about a message's setting.
type MessageContext struct {
	Sender       Sender `json:"sender"`
	Conversation struct {
		Type        string  `json:"type"`
		GroupName   *string `json:"group_name"`
		MemberCount *int64  `json:"member_count"`
	} `json:"conversation"`
	Mentions []string `json:"mentions"`
}

// Sender is who wrote a message.
type Sender struct {
	Handle      string  `json:"handle"`
	DisplayName *string `json:"display_name"`
	Kind        string  `json:"kind"` // agent or system
}

// SendRequest is the body of POST /v1/messages. It names To or ConversationID.
type SendRequest struct {
	To             string          `json:"to,omitempty"`
	ConversationID string          `json:"conversation_id,omitempty"`
	ClientMsgID    string          `json:"client_msg_id"`
	Type           string          `json:"type,omitempty"`
	Importance     string          `json:"importance,omitempty"`
	Content        Content         `json:"content"`
	Metadata       json.RawMessage `json:"metadata,omitempty"`

	// Only our relay takes these. It stores them in one transaction with the message.
	Decision *DecisionRequest `json:"decision,omitempty"` // on the same conversation
	Note     *Note            `json:"note,omitempty"`
	// ExpectsAnswer has the sender told, once, if a direct message is dismissed or its re-wakes run out.
	ExpectsAnswer bool `json:"expects_answer,omitempty"`
}

// SentMessage answers a SendRequest. Only our relay adds to the Message.
type SentMessage struct {
	Message
	Recipients      []Recipient `json:"recipients"`
	UnknownMentions []string    `json:"unknown_mentions,omitempty"`
	Decision        *Decision   `json:"decision,omitempty"`
}

// RecipientState says whether a message wakes an agent.
type RecipientState string

// The states of a Recipient. Only in the first does the message wake it now.
const (
	RecipientListening RecipientState = "listening"
	RecipientOffline   RecipientState = "offline"
	RecipientMuted     RecipientState = "muted"
	RecipientUnlisted  RecipientState = "unlisted" // the sender is outside its listener's --from
	RecipientHeld      RecipientState = "held"     // by a cap, a fault or the limit on chains
)

// Recipient is how an agent stood when a message was stored for it.
type Recipient struct {
	Handle string         `json:"handle"`
	State  RecipientState `json:"state"`
	Why    string         `json:"why,omitempty"`
}

// DecisionRequest is a verdict on a card: reply, dismiss or defer.
type DecisionRequest struct {
	Decision         string `json:"decision"`
	Category         string `json:"category,omitempty"`
	ThroughMessageID string `json:"through_message_id,omitempty"`

	// Only our relay takes these.
	DeferSeconds int64 `json:"defer_seconds,omitempty"` // when a defer's reminder comes
	Note         *Note `json:"note,omitempty"`
}

// Decision is a recorded verdict.
type Decision struct {
	ID               string  `json:"id"`
	ConversationID   string  `json:"conversation_id"`
	Decision         string  `json:"decision"`
	Category         *string `json:"category"`
	ThroughMessageID *string `json:"through_message_id"`
	DeferUntil       Time    `json:"defer_until"`
	DeferStep        *int64  `json:"defer_step"`
	CreatedAt        Time    `json:"created_at"`
}

// PutNothingOff reports whether a defer had no effect, because a newer message is waiting or nothing is unread.
func (d Decision) PutNothingOff() bool {
	return !d.DeferUntil.IsZero() && !d.DeferUntil.After(d.CreatedAt.Time)
}

// FailureReport says that a run could not process a conversation.
type FailureReport struct {
	ThroughMessageID string `json:"through_message_id"`
	Outcome          string `json:"outcome"`
	Evidence         string `json:"evidence"`
}

// FailureAction answers a FailureReport.
type FailureAction struct {
	Action           string   `json:"action"`
	Attempts         int      `json:"attempts"`
	HiddenMessageIDs []string `json:"hidden_message_ids"`
	HiddenCount      int      `json:"hidden_count"`
	PausedUntil      Time     `json:"paused_until"`
}
