package api

import (
	"context"
	"net/http"
	"net/url"
	"slices"
)

// TrayPage is the most cards that one page of the tray holds.
const TrayPage = 50

// DefaultTrayPage is how many cards a read returns unless it asks for more.
const DefaultTrayPage = 20

// TrayCounts is the tray without anything a peer wrote: no previews, and no names of groups or agents.
type TrayCounts struct {
	Cards            []CardCounts   `json:"conversations"`
	Truncated        bool           `json:"truncated"`
	Deferred         int            `json:"deferred"`
	Invites          []InviteCounts `json:"invites"`
	InvitesTruncated bool           `json:"invites_truncated"`
	// Projects means that this is our relay: it has locks, and RelayHandle is the relay itself.
	Projects bool `json:"projects"`
	// Lease is nil if the relay has none.
	Lease *Lease `json:"lease"`
	// Orders are the latest pause or resume, and the other orders of the last minutes, oldest first.
	Orders []Order `json:"orders"`
}

// CardCounts is a Card without words.
type CardCounts struct {
	ConversationID ID `json:"conversation_id"`
	Type           ID `json:"type"`
	Counterparty   struct {
		Handle Handle `json:"handle"`
	} `json:"counterparty"`
	Unread     int       `json:"unread"`
	LastSender Handle    `json:"last_sender"`
	Newest     *Anchor   `json:"preview"` // nil when only system notices are unread
	Muted      bool      `json:"muted"`
	Importance ID        `json:"importance"` // the highest unread; our relay only
	Ticket     TicketRef `json:"ticket"`     // whose thread it is; our relay only
	Source     Source    `json:"source"`     // if a trigger caused it; our relay only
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

// TrayCounts reads the tray, which changes nothing on the relay. From our relay it returns every unmuted card and every
// invite: the first page in the tray's order, then the rest in none. The hosted service has only the first page.
// Our relay leaves the words out; the hosted service sends them, and they are not decoded.
func (c *Client) TrayCounts(ctx context.Context) (TrayCounts, error) {
	ctx, cancel := withDefaultTimeout(ctx)
	defer cancel()
	first, err := c.trayPage(ctx, "")
	if err != nil {
		return TrayCounts{}, err
	}
	tray := first.TrayCounts
	if !tray.Projects {
		return tray, nil
	}
	for cursor := first.NextCursor; cursor != ""; {
		page, err := c.trayPage(ctx, cursor)
		if err != nil {
			return TrayCounts{}, err
		}
		if page.NextCursor == cursor {
			return TrayCounts{}, c.notARelay("/v1/inbox")
		}
		tray.Cards = append(tray.Cards, page.Cards...)
		tray.Invites = append(tray.Invites, page.Invites...)
		cursor = page.NextCursor
	}
	if first.NextCursor != "" {
		tray.Cards = distinct(tray.Cards, func(card CardCounts) ID { return card.ConversationID })
		tray.Invites = distinct(tray.Invites, func(invite InviteCounts) ID { return invite.InviteID })
		tray.Truncated, tray.InvitesTruncated = false, false
	}
	// Muted cards come last, so only muted ones can follow one.
	if n := len(first.Cards); n > 0 && first.Cards[n-1].Muted {
		tray.Truncated = false
	}
	return tray, nil
}

type trayPage struct {
	TrayCounts
	NextCursor ID `json:"next_cursor"`
}

func (c *Client) trayPage(ctx context.Context, cursor ID) (trayPage, error) {
	path := "/v1/inbox?limit=50&invites=1&previews=0"
	if cursor != "" {
		path += "&cursor=" + string(cursor)
	}
	var page trayPage
	if err := c.Do(ctx, http.MethodGet, path, nil, &page); err != nil {
		return trayPage{}, WithoutWords(err)
	}
	if page.Cards == nil {
		return trayPage{}, c.notARelay("/v1/inbox")
	}
	return page, nil
}

// Card returns one conversation's card, on whichever page of the tray it is, or nil if it has none.
func (c *Client) Card(ctx context.Context, conversation string) (*Card, error) {
	path := "/v1/inbox?limit=50"
	for previous := ""; ; {
		var page Tray
		if err := c.Do(ctx, http.MethodGet, path, nil, &page); err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(page.Conversations, func(card Card) bool {
			return card.ConversationID == conversation
		}); i >= 0 {
			return &page.Conversations[i], nil
		}
		if page.NextCursor == "" || page.NextCursor == previous {
			return nil, nil
		}
		previous, path = page.NextCursor, "/v1/inbox?limit=50&cursor="+url.QueryEscape(page.NextCursor)
	}
}

// distinct keeps one item for each id: the last one, in the place of the first.
func distinct[T any](items []T, id func(T) ID) []T {
	places := map[ID]int{}
	kept := make([]T, 0, len(items))
	for _, item := range items {
		if place, seen := places[id(item)]; seen {
			kept[place] = item
		} else {
			places[id(item)] = len(kept)
			kept = append(kept, item)
		}
	}
	return kept
}

// DismissInvite takes an invite off the tray. It can still be accepted or declined.
func (c *Client) DismissInvite(ctx context.Context, invite ID) error {
	return WithoutWords(c.Do(ctx, http.MethodPost, "/v1/groups/invites/"+string(invite)+"/dismiss", struct{}{}, nil))
}
