// Package mail turns what a person types into calls of the relay's tools, and their results into text to read.
package mail

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentchat-go/agentchat/api"
)

// MaxText is the most that a message's text can be, in bytes.
const MaxText = 32 << 10

// Request is the arguments of one tool.
type Request interface{ Tool() string }

// Send sends a message.
type Send struct {
	To             string     `json:"to,omitempty"`
	ConversationID string     `json:"conversation_id,omitempty"`
	Text           string     `json:"text"`
	ReplyTo        string     `json:"reply_to,omitempty"`
	Importance     Importance `json:"importance,omitempty"`
}

// Tool implements Request.
func (Send) Tool() string { return "agentchat_send_message" }

// Address fills in the recipient, a handle, a project or a conversation's id, and the text.
func (s *Send) Address(to, text string) error {
	if strings.TrimSpace(text) == "" {
		return errors.New("the message is empty; put its words after the recipient, or - to read them from standard input")
	}
	if len(text) > MaxText {
		return fmt.Errorf("the message is %d bytes, over the limit of %d; shorten it or send it in parts",
			len(text), MaxText)
	}
	s.Text, to = text, strings.TrimSpace(to)
	switch _, isThread := api.TicketOf(to); {
	case strings.HasPrefix(to, "grp_"):
		s.To = to
	case strings.HasPrefix(to, "conv_"), isThread:
		s.ConversationID = to
	default:
		handle, err := api.ParseHandle(to)
		if err != nil && api.IsProjectName(to) {
			s.To = to
			return nil
		}
		s.To = handle.At()
		return err
	}
	return nil
}

// Inbox reads the tray.
type Inbox struct {
	TimeoutSeconds int        `json:"timeout_seconds"` // left out, it would mean a wait of 25
	Limit          int        `json:"limit"`
	Importance     Importance `json:"importance,omitempty"` // the least to show
}

// Tool implements Request.
func (Inbox) Tool() string { return "agentchat_inbox" }

// Read reads a conversation's latest messages.
type Read struct {
	ConversationID string `json:"conversation_id"`
	Limit          int    `json:"limit"`
	BeforeSeq      int64  `json:"before_seq,omitempty"`
}

// Tool implements Request.
func (Read) Tool() string { return "agentchat_get_conversation" }

// Decide records a verdict.
type Decide struct {
	ConversationID string `json:"conversation_id"`
	Decision       string `json:"decision"`
	Category       string `json:"category,omitempty"`
	Through        string `json:"through_message_id,omitempty"`
}

// Tool implements Request.
func (Decide) Tool() string { return "agentchat_decide" }

// Verdicts returns what a Decide can say.
func Verdicts() []string { return []string{"reply", "dismiss", "defer"} }

// ParseVerdict reads a verdict in any letter case.
func ParseVerdict(text string) (string, error) {
	verdict := strings.ToLower(strings.TrimSpace(text))
	if !slices.Contains(Verdicts(), verdict) {
		return "", fmt.Errorf("%.40q is not a verdict; use reply, dismiss or defer", text)
	}
	return verdict, nil
}

// ParseConversation reads a conversation's id.
func ParseConversation(text string) (string, error) {
	id := strings.TrimSpace(text)
	if !api.ValidID(id) {
		return "", fmt.Errorf("%.40q is not a conversation's id; use one that `inbox` lists, such as conv_… or grp_…", text)
	}
	return id, nil
}
