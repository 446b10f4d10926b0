package cmd

import (
	"errors"
	"fmt"
	"os"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/githook"
	"github.com/agentchat-go/agentchat/internal/gate"
	"github.com/agentchat-go/agentchat/internal/worktree"
)

// workplace is where a command acts on the repository from.
func (c *projectCall) workplace() gate.Workplace {
	return gate.Workplace{Agent: c.agent, Session: c.place.Session, Folder: "."}
}

// endTicket finishes or accepts a ticket, and lands its branch if it has one.
func (c *projectCall) endTicket(step gate.Step) error {
	step.Project, step.Override = c.place.Project, os.Getenv(githook.OverrideVariable)
	step.Commit = c.workplace().WholeCommit(c.ctx, step.Commit)
	outcome, err := c.workplace().Step(c.ctx, step)
	if pending, ok := errors.AsType[gate.Pending](err); ok {
		return exitError{exitPending, fmt.Errorf("not landed yet: %w; run this again once it is approved", pending)}
	}
	if outcome.Landed {
		c.say("its work has landed on %s", worktree.Integration)
	}
	return c.showTicket(outcome.Ticket, err)
}

// updateTicket takes a change of state that would end a ticket with a branch as a finish, after any other changes.
func (c *projectCall) updateTicket(number int64, change api.TicketChange) (err error) {
	lands := false
	if gate.EndsIn(change.State) {
		if lands, err = c.workplace().HasBranch(c.ctx, c.place.Project, number); err != nil {
			return err
		}
	}
	if !lands {
		return c.showTicket(c.UpdateTicket(c.ctx, number, change))
	}
	finish := gate.Step{Ticket: number, Action: api.TicketFinish, TicketStep: api.TicketStep{Force: change.Force},
		ForReview: api.TicketState(change.State) == api.TicketInReview}
	change.State = ""
	if _, err := c.UpdateTicket(c.ctx, number, change); err != nil {
		return err
	}
	return c.endTicket(finish)
}
