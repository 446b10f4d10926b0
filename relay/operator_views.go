package relay

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/url"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/rules"
)

// viewsPath is where an operator's port has what the dashboard has.
const viewsPath = "/views"

// DashboardLink returns an address that signs one browser in to the dashboard, once.
func (o *Operator) DashboardLink(ctx context.Context) (string, error) {
	return ask[string](ctx, o, http.MethodPost, "/dashboard")
}

// CloseDashboards signs every browser out, and voids the links not yet used.
func (o *Operator) CloseDashboards(ctx context.Context) error {
	_, err := ask[struct{}](ctx, o, http.MethodDelete, "/dashboard")
	return err
}

// Overview looks at the whole relay. Its Wait must be well under operatorTimeout.
func (o *Operator) Overview(ctx context.Context, query api.OverviewQuery) (api.Overview, error) {
	return ask[api.Overview](ctx, o, http.MethodGet, viewsPath+"/overview?"+query.Encode())
}

func (o *Operator) post(ctx context.Context, path string, body any) error {
	ctx, cancel := context.WithTimeout(ctx, operatorTimeout)
	defer cancel()
	answer, err := o.call(ctx, http.MethodPost, viewsPath+path, bytes.NewReader(rules.Encode(body)))
	if err != nil {
		return err
	}
	defer answer.Close()
	return json.NewDecoder(answer).Decode(&struct{}{})
}

// Send sends a message as @owner.
func (o *Operator) Send(ctx context.Context, request api.SendRequest) error {
	return o.post(ctx, "/messages", request)
}

// MarkRead marks a conversation of @owner's as read, through a message.
func (o *Operator) MarkRead(ctx context.Context, conversationID, messageID string) error {
	return o.post(ctx, "/conversations/"+url.PathEscape(conversationID)+"/read", map[string]string{"through_message_id": messageID})
}

// Rule approves or rejects a request as @owner.
func (o *Operator) Rule(ctx context.Context, verdict api.Verdict) error {
	return o.post(ctx, "/verdicts", verdict)
}
