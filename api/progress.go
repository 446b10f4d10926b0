package api

import (
	"context"
	"net/http"
	"net/url"
)

// Progress is what has come of a direct message, as its sender may know it. Only our relay says.
type Progress struct {
	// Recipient says whether the message would wake its recipient now.
	Recipient Recipient `json:"recipient"`
	// Read says that the message has left the recipient's tray.
	Read bool `json:"read"`
	// Verdict is the recipient's latest on the conversation, if that covers the message.
	Verdict string `json:"verdict,omitempty"`
	// Run is the latest of the recipient's runs that was for the message. Its cost is left out.
	Run *Run `json:"run,omitempty"`
}

// Progress asks our relay about a direct message that the caller has sent.
func (c *Client) Progress(ctx context.Context, message string) (progress Progress, err error) {
	err = c.Do(ctx, http.MethodGet, "/v1/messages/"+url.PathEscape(message)+"/progress", nil, &progress)
	return progress, err
}

// MarkRead takes one message off the caller's tray.
func (c *Client) MarkRead(ctx context.Context, message string) error {
	return c.Do(ctx, http.MethodPost, "/v1/messages/"+url.PathEscape(message)+"/read", struct{}{}, nil)
}
