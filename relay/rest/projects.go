package rest

import (
	"context"
	"net/http"
	"strconv"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/relay/rules"
)

func projectRoutes() []route {
	type projects = *rules.Projects
	return []route{
		{"POST /v1/projects", creating(withBody(createProject)), 0},
		{"GET /v1/projects", listProjects, 0},
		{"GET /v1/projects/{id}", getProject, 0},
		{"PATCH /v1/projects/{id}", inProject(projects.Configure), 0},
		{"POST /v1/projects/{id}/join", joinProject, 0},
		{"GET /v1/projects/{id}/log", withQuery(getLog), 0},

		{"GET /v1/projects/{id}/locks", withQuery(listLocks), 0},
		{"POST /v1/projects/{id}/locks", withBody(lock), unreplayed},
		{"POST /v1/projects/{id}/locks/release", inProject(projects.Unlock), 0},
		{"POST /v1/sessions/renew", onSession("Renewed", projects.RenewSession), 0},
		{"POST /v1/sessions/end", onSession("Released", projects.EndSession), 0},

		{"POST /v1/projects/{id}/edits/begin", inProject(projects.BeginEdit), 0},
		{"POST /v1/projects/{id}/edits/end", inProject(projects.EndEdit), 0},
		{"POST /v1/projects/{id}/commits/check", inProject(projects.CheckCommit), 0},
		{"POST /v1/projects/{id}/commits/override", inProject(projects.OverrideCommit), 0},

		{"GET /v1/projects/{id}/state", withQuery(listState), 0},
		{"GET /v1/projects/{id}/state/get", withQuery(getState), 0},
		{"POST /v1/projects/{id}/state/set", inProject(projects.SetState), 0},
		{"POST /v1/projects/{id}/state/delete", inProject(projects.DeleteState), 0},

		{"GET /v1/projects/{id}/tickets", withQuery(listTickets), 0},
		{"POST /v1/projects/{id}/tickets", creating(inProject(projects.CreateTicket)), 0},
		{"GET /v1/projects/{id}/tickets/{number}", onNumbered(projects.Ticket), 0},
		{"PATCH /v1/projects/{id}/tickets/{number}", withBody(updateTicket), 0},
		{"POST /v1/projects/{id}/tickets/{number}/claim", stepTicket(api.TicketClaim), 0},
		{"POST /v1/projects/{id}/tickets/{number}/pass", stepTicket(api.TicketPass), 0},
		{"POST /v1/projects/{id}/tickets/{number}/comment", stepTicket(api.TicketComment), 0},
		{"POST /v1/projects/{id}/tickets/{number}/record_commit", stepTicket(api.TicketRecordCommit), 0},
		{"POST /v1/projects/{id}/tickets/{number}/finish", stepTicket(api.TicketFinish), 0},
		{"POST /v1/projects/{id}/tickets/{number}/accept", stepTicket(api.TicketAccept), 0},
		{"POST /v1/projects/{id}/tickets/{number}/send_back", stepTicket(api.TicketSendBack), 0},
		{"GET /v1/projects/{id}/tickets/{number}/revisions", withQuery(listRevisions), 0},

		{"GET /v1/projects/{id}/approvals", withQuery(listApprovals), 0},
		{"POST /v1/projects/{id}/approvals", creating(inProject(projects.RequestApproval)), 0},
		{"POST /v1/projects/{id}/approvals/use", inProject(projects.UseApproval), 0},
		{"GET /v1/projects/{id}/approvals/{number}", onNumbered(projects.Approval), 0},
		{"POST /v1/projects/{id}/approvals/{number}/approve", rule(api.ApprovalApproved), 0},
		{"POST /v1/projects/{id}/approvals/{number}/reject", rule(api.ApprovalRejected), 0},
	}
}

// inProject serves an operation that takes the path's project and the request's body.
func inProject[Body, Result any](operation func(*rules.Projects, context.Context, rules.Caller, string, Body) (Result, error)) handler {
	return withBody(func(c *call, body Body) (any, error) { return operation(&c.rules.Projects, c.ctx, c.me, c.id(), body) })
}

// onNumbered serves an operation that takes the path's project and number.
func onNumbered[Result any](operation func(*rules.Projects, context.Context, rules.Caller, string, int64) (Result, error),
) handler {
	return func(c *call) (any, error) { return operation(&c.rules.Projects, c.ctx, c.me, c.id(), c.number()) }
}

func onSession(message string, operation func(*rules.Projects, context.Context, rules.Caller, string) error) handler {
	return withBody(func(c *call, origin api.Origin) (any, error) {
		return ok(message, operation(&c.rules.Projects, c.ctx, c.me, origin.Session))
	})
}

// number is 0, which names nothing, unless the path has one.
func (c *call) number() int64 {
	n, _ := strconv.ParseInt(c.request.PathValue("number"), 10, 64)
	return n
}

func (q query) listing() rules.Listing {
	return rules.Listing{After: q.get("after"), Limit: q.page.Limit}
}

func (q query) flag(name string) bool {
	set, _ := strconv.ParseBool(q.get(name))
	return set
}

func createProject(c *call, request api.NewProject) (any, error) {
	return c.rules.Projects.Create(c.ctx, c.me, request)
}

func listProjects(c *call) (any, error) { return c.rules.Projects.List(c.ctx, c.me) }

func getProject(c *call) (any, error) { return c.rules.Projects.Get(c.ctx, c.me, c.id()) }

func joinProject(c *call) (any, error) { return c.rules.Projects.Join(c.ctx, c.me, c.id()) }

func getLog(c *call, q query) (any, error) {
	return c.rules.Projects.Log(c.ctx, c.me, c.id(), api.LogQuery{
		After: q.afterSeq, Kind: q.get("kind"), Subject: q.get("subject"), Limit: q.page.Limit, Wait: q.wait,
	})
}

func listLocks(c *call, q query) (any, error) {
	return c.rules.Projects.Locks(c.ctx, c.me, c.id(), q.listing())
}

func lock(c *call, request api.LockRequest) (any, error) {
	result, err := c.rules.Projects.Lock(c.ctx, c.me, c.id(), request)
	if result.Outcome == api.LockQueued {
		c.status = http.StatusAccepted
	}
	return result, err
}

func listState(c *call, q query) (any, error) {
	return c.rules.Projects.ListState(c.ctx, c.me, c.id(),
		api.StateKey{Namespace: q.get("namespace"), Key: q.get("prefix")}, q.listing())
}

func getState(c *call, q query) (any, error) {
	return c.rules.Projects.GetState(c.ctx, c.me, c.id(), api.StateKey{Namespace: q.get("namespace"), Key: q.get("key")})
}

func listTickets(c *call, q query) (any, error) {
	filter := api.TicketFilter{
		State: q.get("state"), Owner: q.get("owner"), Ready: q.flag("ready"), Unowned: q.flag("unowned"),
	}
	return c.rules.Projects.Tickets(c.ctx, c.me, c.id(), filter, q.listing())
}

func updateTicket(c *call, change api.TicketChange) (any, error) {
	return c.rules.Projects.UpdateTicket(c.ctx, c.me, c.id(), c.number(), change)
}

func stepTicket(action api.TicketAction) handler {
	return withBody(func(c *call, step api.TicketStep) (any, error) {
		return c.rules.Projects.StepTicket(c.ctx, c.me, c.id(), c.number(), action, step)
	})
}

func listRevisions(c *call, q query) (any, error) {
	return c.rules.Projects.TicketRevisions(c.ctx, c.me, c.id(), c.number(), q.listing())
}

func listApprovals(c *call, q query) (any, error) {
	filter := api.ApprovalFilter{State: q.get("state"), Checkout: q.get("checkout")}
	return c.rules.Projects.Approvals(c.ctx, c.me, c.id(), filter, q.listing())
}

func rule(state string) handler {
	return withBody(func(c *call, ruling api.Ruling) (any, error) {
		return c.rules.Projects.DecideApproval(c.ctx, c.me, c.id(), c.number(), state, ruling)
	})
}
