package api

import (
	"context"
	"net/http"
)

// TrayPage is the most cards that one read of the tray returns.
const TrayPage = 50

// TrayCounts is the tray without anything a peer wrote: no previews, and no names of groups or agents.
type TrayCounts struct {
	Cards            []CardCounts   `json:"conversations"`
	Truncated        bool           `json:"truncated"`
	Deferred         int            `json:"deferred"`
	Invites          []InviteCounts `json:"invites"`
	InvitesTruncated bool           `json:"invites_truncated"`
	// Projects means that this is our relay: it has locks, and RelayHandle is the relay itself.
	Projects bool `json:"projects"`
}

// CardCounts is a Card without words.
type CardCounts struct {
	ConversationID ID `json:"conversation_id"`
	Type           ID `json:"type"`
	Counterparty   struct {
		Handle Handle `json:"handle"`
	} `json:"counterparty"`
	Unread     int     `json:"unread"`
	LastSender Handle  `json:"last_sender"`
	Newest     *Anchor `json:"preview"` // nil when only system notices are unread
	Muted      bool    `json:"muted"`
	Importance ID      `json:"importance"` // the highest unread; our relay only
}

// Owed reports whether the card waits for the agent: it is not muted, and holds more than system notices.
func (c CardCounts) Owed() bool { return !c.Muted && c.Newest != nil }

// Anchor is a card's newest unread message from a peer.
type Anchor struct {
	MessageID ID     `json:"message_id"`
	Sender    Handle `json:"sender"`
}

// InviteCounts is a TrayInvite without words.
type InviteCounts struct {
	InviteID ID `json:"invite_id"`
	Group    struct {
		ID ID `json:"id"`
	} `json:"group"`
	InvitedBy Handle `json:"invited_by"`
	At        Time   `json:"at"`
}

// TrayCounts reads the first page of the tray, which changes nothing on the relay.
// Our relay leaves the words out; the hosted service sends them, and they are not decoded.
func (c *Client) TrayCounts(ctx context.Context) (TrayCounts, error) {
	var tray TrayCounts
	if err := c.Do(ctx, http.MethodGet, "/v1/inbox?limit=50&invites=1&previews=0", nil, &tray); err != nil {
		return TrayCounts{}, withoutWords(err)
	}
	if tray.Cards == nil {
		return TrayCounts{}, c.notARelay("/v1/inbox")
	}
	return tray, nil
}

// DismissInvite takes an invite off the tray. It can still be accepted or declined.
func (c *Client) DismissInvite(ctx context.Context, invite ID) error {
	return withoutWords(c.Do(ctx, http.MethodPost, "/v1/groups/invites/"+string(invite)+"/dismiss", struct{}{}, nil))
}
