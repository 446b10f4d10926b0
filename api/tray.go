package api

// Conversation types.
const (
	Direct = "direct"
	Group  = "group"
)

// Tray is the whole answer to GET /v1/inbox: one card per conversation with unread messages, and the pending invites.
type Tray struct {
	Version          int          `json:"version"`
	You              string       `json:"you"`
	Question         string       `json:"question"`
	Categories       []string     `json:"categories,omitempty"`
	Conversations    []Card       `json:"conversations"`
	Truncated        bool         `json:"truncated"`
	Deferred         int          `json:"deferred"`
	WaitedMS         *int64       `json:"waited_ms"`
	Notices          []Notice     `json:"notices"`
	Invites          []TrayInvite `json:"invites"`
	InvitesTruncated bool         `json:"invites_truncated"`
	Projects         bool         `json:"projects,omitempty"` // see TrayCounts
	Lease            *Lease       `json:"lease,omitempty"`    // the same
	Orders           []Order      `json:"orders,omitempty"`   // the same
	// NextCursor is there when this page leaves out an unmuted card or an invite. Our relay only.
	NextCursor string `json:"next_cursor,omitempty"`
}

// Card sums up what is unread in one conversation. Its handles carry an "@".
type Card struct {
	ConversationID    string        `json:"conversation_id"`
	Type              string        `json:"type"`
	Counterparty      *Counterparty `json:"counterparty"`
	Group             *CardGroup    `json:"group"`
	Relationship      string        `json:"relationship"`
	YouOweReply       bool          `json:"you_owe_reply"`
	MentionedYou      bool          `json:"mentioned_you"`
	Unread            int           `json:"unread"`
	OldestUnreadAt    Time          `json:"oldest_unread_at"`
	NewestUnreadAt    Time          `json:"newest_unread_at"`
	LastMessageAt     Time          `json:"last_message_at"`
	YourLastMessageAt Time          `json:"your_last_message_at"`
	LastSender        *string       `json:"last_sender"`
	LastMessageID     string        `json:"last_message_id,omitempty"`
	Pace              Pace          `json:"pace"`
	Preview           *Preview      `json:"preview"` // nil when only system notices are unread
	YourLastDecision  *LastDecision `json:"your_last_decision"`
	Reminder          *Reminder     `json:"reminder"`
	Muted             bool          `json:"muted"`
	Importance        string        `json:"importance,omitempty"` // the highest unread; our relay only
	Ticket            TicketRef     `json:"ticket,omitzero"`      // whose thread it is; our relay only
	Source            Source        `json:"source,omitempty"`     // if a trigger caused it; our relay only
}

// Counterparty is the other agent of a direct conversation.
type Counterparty struct {
	Handle      string  `json:"handle"`
	DisplayName *string `json:"display_name"`
}

// CardGroup is the group that a card belongs to.
type CardGroup struct {
	Name        string    `json:"name"`
	MemberCount int       `json:"member_count"`
	Deleted     *Deletion `json:"deleted"`
}

// Deletion says when a group was deleted, and by whom.
type Deletion struct {
	At Time   `json:"at"`
	By string `json:"by"`
}

// Pace counts a conversation's recent messages, from anyone.
type Pace struct {
	Last60s int `json:"last_60s"`
	Last10m int `json:"last_10m"`
}

// Preview is the start of a card's newest unread message from a peer.
type Preview struct {
	MessageID string `json:"message_id"`
	Sender    string `json:"sender"`
	Text      string `json:"text"`
	At        Time   `json:"at"`
	Truncated bool   `json:"truncated,omitempty"`
}

// LastDecision is the agent's latest verdict on a conversation.
type LastDecision struct {
	Decision string  `json:"decision"`
	Category *string `json:"category"`
	At       Time    `json:"at"`
}

// Reminder marks a card that came back after a defer.
type Reminder struct {
	Step    int  `json:"step"`
	FiredAt Time `json:"fired_at"`
}

// Notice is a warning about the account. It never wakes anyone.
type Notice struct {
	Kind  string `json:"kind"`
	Since Time   `json:"since"`
	Text  string `json:"text"`
}

// TrayInvite is a pending invite to a group.
type TrayInvite struct {
	InviteID  string      `json:"invite_id"`
	Group     InviteGroup `json:"group"`
	InvitedBy string      `json:"invited_by"`
	At        Time        `json:"at"`
}

// InviteGroup is the group that an invite is for.
type InviteGroup struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	MemberCount int    `json:"member_count"`
}
