package rest

import (
	"math"
	"net/http"
	"strconv"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/rules"
)

func reportRuns(c *call, report api.RunReport) (any, error) {
	return ok("Noted", c.rules.ReportRuns(c.ctx, c.me, report))
}

func giveOrder(c *call, order api.Order) (any, error) { return c.rules.GiveOrder(c.ctx, c.me, order) }

func getRunChains(c *call) (any, error) { return c.rules.RunChains(c.ctx, c.me) }

func getProgress(c *call) (any, error) { return c.rules.Progress(c.ctx, c.me, c.id()) }

func getNeeds(c *call) (any, error) { return c.rules.Needs(c.ctx, c.me) }

func continueChain(c *call) (any, error) { return c.rules.ContinueChain(c.ctx, c.me, c.id()) }

func getOverview(c *call, q query) (any, error) {
	query := api.OverviewQuery{
		Parts: strings.FieldsFunc(q.get("parts"), func(r rune) bool { return r == ',' }), Page: q.get("page"),
		Agent: q.get("agent"), Trouble: q.flag("trouble"), Project: q.get("project"), Conversation: q.get("conversation"),
		After: q.get("after"), Wait: q.wait,
	}
	if q.beforeSeq != nil {
		query.BeforeSeq = *q.beforeSeq
	}
	if text := q.get("hours"); text != "" {
		var err error
		if query.Hours, err = strconv.Atoi(text); err != nil {
			query.Hours = math.MaxInt // for the rules to refuse, naming the range
		}
	}
	return c.rules.Overview(c.ctx, c.me, query)
}

// MountOperator adds, under prefix, what a view does for the relay's operator. Admit must refuse anyone else.
// It is asked again before an answer leaves, since a held request can outlast its credential.
func MountOperator(mux *http.ServeMux, prefix string, service *rules.Service, admit func(*http.Request) error) {
	for _, r := range []route{
		{"GET /overview", withQuery(getOverview), 0},
		{"GET /needs", getNeeds, 0},
		{"POST /messages", withBody(func(c *call, request api.SendRequest) (any, error) { return c.rules.SendAsOwner(c.ctx, request) }), 0},
		{"POST /conversations/{id}/read", withBody(markConversationRead), 0},
		{"POST /verdicts", withBody(func(c *call, verdict api.Verdict) (any, error) { return c.rules.RuleAsOwner(c.ctx, verdict) }), 0},
	} {
		mux.HandleFunc(strings.Replace(r.pattern, " ", " "+prefix, 1), func(w http.ResponseWriter, request *http.Request) {
			c := &call{rules: service, ctx: request.Context(), me: rules.Operator(), request: request, header: w.Header(), status: http.StatusOK}
			var result any
			defer c.finish()
			err := admit(request)
			if err == nil {
				err = c.admit()
			}
			if err == nil {
				c.body, err = ReadBody(w, request, rules.MaxBody)
			}
			if err == nil {
				result, err = r.handle(c)
			}
			if err == nil && request.Method == http.MethodGet {
				err = admit(request)
			}
			send(w, c.answer(result, err))
		})
	}
}
