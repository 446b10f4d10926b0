package api

import (
	"context"
	"net/http"
)

// NeedCause is why the person is needed.
type NeedCause ID

// The causes, in the order of the list.
const (
	NeedApproval  NeedCause = "approval"
	NeedSignedOut NeedCause = "signed_out" // an agent's coding agent is
	NeedFailing   NeedCause = "failing"
	NeedCapped    NeedCause = "capped"
	NeedUnserved  NeedCause = "unserved" // mail is owed to an agent that has no listener and no open session
	NeedChain     NeedCause = "chain_held"
	NeedTicket    NeedCause = "ticket_stuck"
	NeedUnread    NeedCause = "unread"
)

// Need is one thing that waits for the person. Its texts are the relay's own: they name handles, projects
// and numbers, and hold no peer's words.
type Need struct {
	// ID stays the same for as long as the need lasts.
	ID      string    `json:"id"`
	Cause   NeedCause `json:"cause"`
	Agent   Handle    `json:"agent,omitempty"`
	Project string    `json:"project,omitempty"`
	// Subject is the number of an approval or a ticket, or the id of a chain or a conversation.
	Subject string `json:"subject,omitempty"`
	Since   Time   `json:"since,omitzero"`
	Text    string `json:"text"`
	Remedy  string `json:"remedy"`
}

// Needs is all that waits for the person.
type Needs struct {
	Items []Need `json:"items"`
	// More says that some cause has more items than are listed.
	More bool `json:"more,omitempty"`
}

// Needs asks our relay what waits for @owner, who alone may ask.
func (c *Client) Needs(ctx context.Context) (needs Needs, err error) {
	err = c.Do(ctx, http.MethodGet, "/v1/needs", nil, &needs)
	return needs, err
}
