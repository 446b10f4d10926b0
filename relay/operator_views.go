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

// Story reads a run's transcript, if its listener is in the relay's process.
func (o *Operator) Story(ctx context.Context, agent, run string) (api.Story, error) {
	return ask[api.Story](ctx, o, http.MethodGet, viewsPath+"/runs/"+url.PathEscape(agent)+"/"+url.PathEscape(run)+"/story")
}

// Act makes, as @owner, one of the changes that a view can. Its path is the one under /v1.
// It decodes the answer into result, unless nil.
func (o *Operator) Act(ctx context.Context, method, path string, body, result any) error {
	ctx, cancel := context.WithTimeout(ctx, operatorTimeout)
	defer cancel()
	answer, err := o.call(ctx, method, viewsPath+path, bytes.NewReader(rules.Encode(body)))
	if err != nil {
		return err
	}
	defer answer.Close()
	if result == nil {
		result = &struct{}{}
	}
	return json.NewDecoder(answer).Decode(result)
}

// Rule approves or rejects a request as @owner.
func (o *Operator) Rule(ctx context.Context, verdict api.Verdict) error {
	return o.Act(ctx, http.MethodPost, "/verdicts", verdict, nil)
}
