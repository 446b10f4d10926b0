package api

// A socket's conversation, in JSON text frames:
//
//	client: Hello
//	relay:  HelloOK, or a close frame
//	relay:  a message.new Frame for each message not yet acknowledged, then live Frames
//	client: an Ack for each message.new

// Frame types.
const (
	FrameHello     = "hello"
	FrameHelloOK   = "hello.ok"
	FrameAck       = "ack"
	FrameReadAck   = "message.read_ack"
	FrameMessage   = "message.new"
	FrameWake      = "wake"
	FrameInvite    = "group.invite.received"
	FrameHeartbeat = "heartbeat"
	FrameListeners = "listeners" // our relay only: how many listeners hold this agent's sockets
	FrameLease     = "lease"     // our relay only: a listener is to ask how the Lease stands
	FrameOrder     = "order"     // our relay only: the tray has a new Order
)

// Types of the frames that wake nobody.
const (
	FrameRead         = "message.read"
	FramePresence     = "presence.update"
	FrameGroupDeleted = "group.deleted"
)

// Capabilities. One is in force when the client offers it and the relay echoes it.
const (
	CapabilityAck       = "ack"        // messages stay undelivered until acknowledged
	CapabilityHeartbeat = "heartbeat"  // a heartbeat frame goes with each ping
	CapabilityRewake    = "rewake"     // cards left unanswered wake this socket again
	CapabilityNoContent = "no_content" // our relay only: frames carry nothing a peer wrote
)

// Reasons of a wake frame.
const (
	ReasonReminder   = "reminder"
	ReasonUnanswered = "unanswered"
)

// Hello is the client's first frame.
type Hello struct {
	Type          string   `json:"type"`
	APIKey        string   `json:"api_key"`
	Capabilities  []string `json:"capabilities"`
	Client        string   `json:"client,omitempty"`
	ClientVersion string   `json:"client_version,omitempty"`
	// InstanceID is sent by listeners only, so that our relay can tell two of them from one that reconnects.
	InstanceID string `json:"instance_id,omitempty"`
}

// HelloOK accepts a Hello.
type HelloOK struct {
	Type         string   `json:"type"`
	Capabilities []string `json:"capabilities"`
}

// Ack marks one message delivered.
type Ack struct {
	Type      string `json:"type"`
	MessageID string `json:"message_id"`
}

// ReadAckPayload marks a conversation read through a message's number. The official SDK sends it.
type ReadAckPayload struct {
	ConversationID string `json:"conversation_id"`
	ThroughSeq     int64  `json:"through_seq"`
}

// Frame is any frame from the relay after HelloOK.
type Frame[Payload any] struct {
	Type    string  `json:"type"`
	Payload Payload `json:"payload"`
}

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
