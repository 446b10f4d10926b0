package tools

import (
	"cmp"

	"github.com/agentchat-go/agentchat/api"
)

type ticketArgs struct {
	inProject
	listed
	Action     ticketAction `json:"action"`
	Number     number       `json:"number,omitzero"`
	Title      api.Change   `json:"title,omitzero"`
	Body       api.Change   `json:"body,omitzero"`
	Owner      api.Change   `json:"owner,omitzero" jsonschema:"Empty for nobody."`
	Reviewer   api.Change   `json:"reviewer,omitzero"`
	Tag        api.Change   `json:"tag,omitzero"`
	State      ticketState  `json:"state,omitempty"`
	DependsOn  []int64      `json:"depends_on,omitempty"`
	Comment    string       `json:"comment,omitempty" jsonschema:"For its thread. With the state blocked: why."`
	Commit     string       `json:"commit,omitempty" jsonschema:"accept: the one on offer."`
	Force      bool         `json:"force,omitempty"`
	IfRevision number       `json:"if_revision,omitzero"`
	Ready      bool         `json:"ready,omitempty" jsonschema:"list: only ready ones."`
}

func (a ticketArgs) change() api.TicketChange {
	return api.TicketChange{
		Title: a.Title, Body: a.Body, Owner: a.Owner, Reviewer: a.Reviewer, Tag: a.Tag, State: string(a.State),
		Reason: a.Comment, DependsOn: a.DependsOn, IfRevision: a.IfRevision.value, Force: a.Force,
	}
}

func ticket(c *call, args ticketArgs) (any, error) {
	number := args.Number.int64()
	switch action := api.TicketAction(args.Action); action {
	case "create":
		return c.rules.Projects.CreateTicket(c.ctx, c.me, args.Project, args.change())
	case "list":
		filter := api.TicketFilter{
			State: string(args.State), Owner: args.Owner.Text, Unowned: args.Owner.Set && args.Owner.Text == "",
			Ready: args.Ready,
		}
		return c.rules.Projects.Tickets(c.ctx, c.me, args.Project, filter, args.listing())
	case "show":
		return c.rules.Projects.Ticket(c.ctx, c.me, args.Project, number)
	case "update":
		return c.rules.Projects.UpdateTicket(c.ctx, c.me, args.Project, number, args.change())
	case "history":
		return c.rules.Projects.TicketRevisions(c.ctx, c.me, args.Project, number, args.listing())
	case api.TicketClaim, api.TicketPass, api.TicketComment, api.TicketFinish, api.TicketAccept, api.TicketSendBack:
		// A model may well give a comment's words as its body.
		step := api.TicketStep{Comment: cmp.Or(args.Comment, args.Body.Text), Commit: args.Commit, Force: args.Force}
		return c.rules.Projects.StepTicket(c.ctx, c.me, args.Project, number, action, step)
	}
	return badAction(ticketActions)
}
