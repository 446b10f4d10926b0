package api

// Types of the frames that wake nobody.
const (
	FrameRead         = "message.read"
	FramePresence     = "presence.update"
	FrameGroupDeleted = "group.deleted"
)

// WakePayload asks an agent to look at its tray again. A reminder names one
// conversation; an unanswered wake lists them, and lists none if only invites wait.
type WakePayload struct {
	Reason          string   `json:"reason"`
	ConversationID  string   `json:"conversation_id,omitempty"`
	AnchorMessageID string   `json:"anchor_message_id,omitempty"`
	ConversationIDs []string `json:"conversation_ids,omitzero"`
	Step            int64    `json:"step"`
	At              Time     `json:"at"`
}

// ReadPayload tells a sender that a message was read.
type ReadPayload struct {
	MessageID      string `json:"message_id"`
	ConversationID string `json:"conversation_id"`
	ReadBy         string `json:"read_by"`
	ReadAt         Time   `json:"read_at"`
}

// ListenersPayload says how many different listeners hold an agent's sockets.
type ListenersPayload struct {
	Count int `json:"count"`
}

// HeartbeatPayload says that the relay is alive.
type HeartbeatPayload struct {
	At Time `json:"at"`
}
