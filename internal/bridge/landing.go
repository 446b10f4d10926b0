package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/gate"
	"github.com/agentchat-go/agentchat/internal/worktree"
)

// endsTicket reports whether a call of the ticket tool may make a ticket done, or offer it for review.
func endsTicket(args arguments) bool {
	action := api.TicketAction(args.text("action"))
	return gate.Ends(action) || action == "update" && gate.EndsIn(args.text("state"))
}

// endTicket is a call that endsTicket, and that has been situated. If the ticket has a branch, it lands that.
func (b *bridge) endTicket(ctx context.Context, args arguments) (*mcp.CallToolResult, error) {
	agent, err := b.openAgent()
	if err != nil {
		return nil, err
	}
	step := gate.Step{Project: args.text("project"), Ticket: args.number("number"),
		Action: api.TicketAction(args.text("action"))}
	if step.Ticket == 0 {
		return nil, invalid("Give the ticket's number.")
	}
	b.gitMu.Lock()
	defer b.gitMu.Unlock()
	w := b.workplace(agent)
	if named := args.text("commit"); named != "" {
		args.set("commit", w.WholeCommit(ctx, named))
	} else if step.Action == api.TicketAccept && b.reviewed[step.Ticket] != "" {
		args.set("commit", b.reviewed[step.Ticket])
	}
	if has, err := w.HasBranch(ctx, step.Project, step.Ticket); err != nil {
		return nil, agent.Explain(err)
	} else if !has {
		return b.call(ctx, ticketTool, args)
	}
	step.TicketStep = api.TicketStep{Comment: args.text("comment"), Commit: args.text("commit"),
		Force: string(args["force"]) == "true"}
	if gate.Ends(step.Action) {
		step.Comment = cmp.Or(step.Comment, args.text("body"))
	} else {
		// An update's other changes are made first, and its state is then that of a finish.
		step.Action, step.ForReview = api.TicketFinish, api.TicketState(args.text("state")) == api.TicketInReview
		delete(args, "state")
		delete(args, "comment")
		if result, err := b.call(ctx, ticketTool, args); err != nil || result.IsError {
			return result, err
		}
	}
	outcome, err := w.Step(ctx, step)
	return landingResult(outcome, err)
}

func landingResult(outcome gate.Outcome, err error) (*mcp.CallToolResult, error) {
	ticket := outcome.Ticket
	_, isPending := errors.AsType[gate.Pending](err)
	_, isRefusal := errors.AsType[*api.Error](err)
	switch {
	case isPending:
		return textResult(fmt.Sprintf("Not yet: %v. Record the verdict dismiss on your conversation, and stop: "+
			"you will be woken with the outcome. If it is approved, make this call again.", err)), nil
	case isRefusal:
		return nil, err
	case err != nil:
		return nil, toolError{"NOT_LANDED", err.Error()}
	case outcome.Landed:
		return textResult(fmt.Sprintf("Ticket %d is done, and commit %.12s has landed on %s.", ticket.Number, ticket.Commit,
			worktree.Integration)), nil
	case ticket.State == api.TicketInReview:
		return textResult(fmt.Sprintf("Ticket %d is in review. Its work lands when @%s accepts it.", ticket.Number,
			ticket.Reviewer)), nil
	}
	return textResult(fmt.Sprintf("Ticket %d is %s. It had nothing more to land.", ticket.Number, ticket.State)), nil
}
