package api

import (
	"cmp"
	"encoding/json"
	"strings"
)

// Signal is a frame without anything a peer wrote. Fields that its type lacks are zero.
type Signal struct {
	Type string `json:"type"`
	// Unreadable says why the frame could not be decoded. It may have been a wake.
	Unreadable string `json:"unreadable,omitempty"`

	ConversationID ID         `json:"conversation_id,omitempty"`
	MessageID      ID         `json:"message_id,omitempty"`
	InviteID       ID         `json:"invite_id,omitempty"`
	From           Handle     `json:"from,omitempty"`
	System         bool       `json:"system,omitempty"`
	Reason         WakeReason `json:"reason,omitempty"`
	Step           int        `json:"step,omitempty"`
}

// framePayload has the fields that a Signal is made from, under each name that relays have used.
type framePayload struct {
	ID             ID         `json:"id"`
	Type           ID         `json:"type"`
	ConversationID ID         `json:"conversation_id"`
	InviteID       ID         `json:"invite_id"`
	Sender         Handle     `json:"sender"`
	From           Handle     `json:"from"`
	SenderHandle   Handle     `json:"sender_handle"`
	Inviter        Handle     `json:"inviter_handle"`
	Reason         WakeReason `json:"reason"`
	Step           int        `json:"step"`
}

func parseSignal(data []byte) Signal {
	var frame Frame[framePayload]
	// The protocol grows by addition, so a field of an unexpected kind is skipped and the rest is kept.
	if err := json.Unmarshal(data, &frame); err != nil && frame.Type == "" {
		return Signal{Unreadable: "it is not a JSON object"}
	}
	var signal Signal
	if ValidID(strings.ReplaceAll(frame.Type, ".", "_")) {
		signal.Type = frame.Type
	}
	payload := frame.Payload
	switch frame.Type {
	case FrameMessage:
		signal.ConversationID, signal.MessageID = payload.ConversationID, payload.ID
		signal.From = cmp.Or(payload.Sender, payload.From, payload.SenderHandle)
		signal.System = payload.Type == "system"
	case FrameInvite:
		signal.InviteID, signal.From = cmp.Or(payload.ID, payload.InviteID), payload.Inviter
	case FrameWake:
		signal.ConversationID = payload.ConversationID
		signal.Reason = payload.Reason
		signal.Step = payload.Step
	}
	return signal
}
