package api

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// Verdicts on a card.
const (
	VerdictReply   = "reply"   // it has been answered
	VerdictDismiss = "dismiss" // it is done, and needs no reply
	VerdictDefer   = "defer"   // it comes back later
)

// Limits of notes.
const (
	MaxNote  = 2000 // bytes
	MaxNotes = 5    // on one conversation; the oldest go first
	NoteLife = 30 * 24 * time.Hour
)

// MaxDefer is the furthest that a reminder can be set.
const MaxDefer = 30 * 24 * time.Hour

// Note is what an agent leaves on a conversation for its own next run there. Nobody else can read it.
type Note struct {
	// Text may be empty, to remove what the note replaces.
	Text string `json:"text"`
	// Origin is the conversation that woke its writer, if that was another one.
	Origin string `json:"origin,omitempty"`
	// Topic keeps apart the notes of one conversation that is about several projects, as the one with @relay is.
	Topic string `json:"topic,omitempty"`
	At    Time   `json:"at,omitzero"`
}

// Replaces reports whether n takes the place of an earlier note. A run that was woken in the conversation
// has been shown them all. Any other replaces only its own kind, so that it cannot wipe out another's.
func (n Note) Replaces(earlier Note) bool {
	return n.Topic == earlier.Topic && (n.Origin == "" || n.Origin == earlier.Origin)
}

// Marks is what this program puts in a message's metadata.
type Marks struct {
	ReplyTo string `json:"reply_to,omitempty"`
	// Saw is the newest message that its writer had read in the conversation, so it answers nothing later.
	Saw string `json:"saw,omitempty"`
	// Narrow says that a run sent it which no trusted peer had woken. It never counts as trusted.
	Narrow bool `json:"narrow,omitempty"`
	// Source and Project, the id of what its run reaches, count only on a trigger's message. The relay writes those.
	Source  Source `json:"source,omitempty"`
	Project string `json:"project,omitempty"`
}

// Metadata returns the marks as a SendRequest takes them.
func (m Marks) Metadata() json.RawMessage {
	if m == (Marks{}) {
		return nil
	}
	encoded, _ := json.Marshal(m) // it holds only strings and booleans
	return encoded
}

// Marks reads a message's metadata. The rest of it is the sender's own business.
func (m Message) Marks() (marks Marks) {
	_ = json.Unmarshal(m.Metadata, &marks)
	return marks
}

// Window picks messages of a conversation. It has at most one cursor; with none, it is the latest messages.
type Window struct {
	Limit           int
	AfterSeq        *int64
	BeforeSeq       *int64
	AroundMessageID string // the window ends at it
}

// Messages reads a window of a conversation, in the relay's order.
func (c *Client) Messages(ctx context.Context, conversation string, window Window) (messages []Message, err error) {
	query := url.Values{"limit": {strconv.Itoa(window.Limit)}}
	switch {
	case window.AfterSeq != nil:
		query.Set("after_seq", strconv.FormatInt(*window.AfterSeq, 10))
	case window.BeforeSeq != nil:
		query.Set("before_seq", strconv.FormatInt(*window.BeforeSeq, 10))
	case window.AroundMessageID != "":
		query.Set("around_message_id", window.AroundMessageID)
	}
	err = c.Do(ctx, http.MethodGet, "/v1/messages/"+url.PathEscape(conversation)+"?"+query.Encode(), nil, &messages)
	return messages, err
}

// Conversation says whom a conversation is with, and what is unread in it.
func (c *Client) Conversation(ctx context.Context, id string) (about ConversationContext, err error) {
	err = c.Do(ctx, http.MethodGet, "/v1/conversations/"+url.PathEscape(id)+"/context", nil, &about)
	return about, err
}

// Group describes a group and its members.
func (c *Client) Group(ctx context.Context, id string) (group GroupDetail, err error) {
	err = c.Do(ctx, http.MethodGet, "/v1/groups/"+url.PathEscape(id), nil, &group)
	return group, err
}

// Send sends a message. A repeat of its ClientMsgID returns the first one.
func (c *Client) Send(ctx context.Context, request SendRequest) (sent SentMessage, err error) {
	err = c.Do(ctx, http.MethodPost, "/v1/messages", request, &sent)
	return sent, err
}

// Decide records a verdict.
func (c *Client) Decide(ctx context.Context, conversation string, request DecisionRequest) (Decision, error) {
	var answer struct {
		Decision Decision `json:"decision"`
	}
	err := c.Do(ctx, http.MethodPost, "/v1/conversations/"+url.PathEscape(conversation)+"/decisions", request, &answer)
	return answer.Decision, err
}

// ParseDefer reads how long a verdict of defer is to last, such as 90m, 2h or 3d, and returns its seconds. Nothing is 0.
func ParseDefer(text string) (int64, error) {
	typed := strings.ToLower(strings.Join(strings.Fields(text), ""))
	if typed == "" {
		return 0, nil
	}
	if _, err := strconv.ParseFloat(typed, 64); err == nil {
		typed += "s"
	}
	// time.ParseDuration knows no days.
	dayCount, rest, hasDays := strings.Cut(typed, "d")
	if !hasDays {
		dayCount, rest = "0", typed
	}
	days, daysErr := strconv.ParseFloat(dayCount, 64)
	length, err := time.ParseDuration("0s" + rest)
	seconds := days*(24*time.Hour).Seconds() + length.Seconds()
	if daysErr == nil && err == nil && days >= 0 && seconds >= 1 && seconds <= MaxDefer.Seconds() {
		return int64(seconds), nil
	}
	return 0, fmt.Errorf("%.40q is not a time from 1s to 30d; write it like 90m, 2h or 3d", text)
}
