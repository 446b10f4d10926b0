package rest

import (
	"context"
	"net/http"
	"strings"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/rules"
)

// Host is what the process that runs a relay can show its operator from this machine's files.
// For an agent or a project that is not that process's, each method returns the zero value.
type Host interface {
	Story(ctx context.Context, agent, run string) api.Story
	TicketDiff(ctx context.Context, project string, ticket int64) api.TicketDiff
}

// NoHost is the Host of a relay that runs by itself.
type NoHost struct{}

// Story implements Host.
func (NoHost) Story(context.Context, string, string) api.Story { return api.Story{} }

// TicketDiff implements Host.
func (NoHost) TicketDiff(context.Context, string, int64) api.TicketDiff { return api.TicketDiff{} }

// operatorRoutes has no step that finishes a ticket, since only a command in its checkout can land the work.
func operatorRoutes(host Host) []route {
	type projects = *rules.Projects
	return []route{
		{"GET /overview", withQuery(getOverview), 0},
		{"GET /needs", getNeeds, 0},
		{"GET /forecast", withQuery(getForecast), 0},
		{"GET /runs/{handle}/{id}/story", func(c *call) (any, error) {
			return host.Story(c.ctx, c.handle(), c.id()), nil
		}, 0},
		{"GET /projects/{id}/tickets/{number}/diff", func(c *call) (any, error) {
			return host.TicketDiff(c.ctx, c.id(), c.number()), nil
		}, 0},

		{"POST /messages", withBody(sendAsOwner), unreplayed},
		{"POST /conversations/{id}/read", withBody(markConversationRead), 0},
		{"POST /verdicts", withBody(ruleAsOwner), 0},
		{"POST /orders", withBody(giveOrder), 0},
		{"POST /chains/{id}/continue", continueChain, 0},
		{"POST /triggers/{id}/fire", asOwner(withBody(fireTrigger)), 0},
		{"POST /projects/{id}/locks/release", asOwner(inProject(projects.Unlock)), 0},
		{"POST /projects/{id}/tickets", asOwner(inProject(projects.CreateTicket)), 0},
		{"PATCH /projects/{id}/tickets/{number}", asOwner(withBody(updateTicket)), 0},
	}
}

func sendAsOwner(c *call, request api.SendRequest) (any, error) {
	return c.rules.Mail.SendAsOwner(c.ctx, request)
}

func ruleAsOwner(c *call, verdict api.Verdict) (any, error) {
	return c.rules.Projects.DecideAsOwner(c.ctx, verdict)
}

func getForecast(c *call, q query) (any, error) {
	return c.rules.Mail.Forecast(c.ctx, api.SendRequest{
		To: q.get("to"), ConversationID: q.get("conversation_id"), Content: api.Content{Text: q.get("text")},
	})
}

// asOwner is for a write that leaves @owner's name on something.
func asOwner(handle handler) handler {
	return func(c *call) (any, error) {
		if err := c.rules.Accounts.EnsureOwner(c.ctx); err != nil {
			return nil, err
		}
		return handle(c)
	}
}

// MountOperator adds, under prefix, what a view does for the relay's operator. Admit must refuse anyone else.
// It is asked again before an answer leaves, since a held request can outlast its credential.
func MountOperator(mux *http.ServeMux, prefix string, service *rules.Service, host Host, admit func(*http.Request) error) {
	for _, r := range operatorRoutes(host) {
		mux.HandleFunc(strings.Replace(r.pattern, " ", " "+prefix, 1), func(w http.ResponseWriter, request *http.Request) {
			c := &call{
				rules: service, ctx: request.Context(), me: rules.Operator(), request: request, header: w.Header(),
				status: http.StatusOK,
			}
			defer c.finish()
			err := admit(request)
			if err == nil {
				err = c.admit()
			}
			if err == nil {
				c.body, err = ReadBody(w, request, rules.MaxBody)
			}
			if err != nil {
				send(w, c.answer(nil, err))
				return
			}
			if request.Method != http.MethodGet {
				// A browser that gives up asks again, and must then be told what came of the first time.
				c.ctx = context.WithoutCancel(c.ctx)
			}
			answer := c.once(r)
			if request.Method == http.MethodGet {
				if err := admit(request); err != nil {
					answer = c.answer(nil, err)
				}
			}
			send(w, answer)
		})
	}
}
