package cmd

import (
	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/projectcli"
	"github.com/agentchat-go/agentchat/internal/gate"
)

const forceUsage = "go ahead although a dependency is open; an admin also overrules the owner and the reviewer"

func (a *app) ticketStepCommands() []*cobra.Command {
	return []*cobra.Command{
		a.stepCommand(api.TicketClaim, "claim", "Take a ticket and start it, unless another was first"),
		a.stepCommand(api.TicketPass, "pass", "Turn a ticket down, so that another agent is offered it"),
		a.stepWithText(api.TicketComment, "comment", "Write in a ticket's thread"),
		a.stepCommand(api.TicketFinish, "finish", "Make a ticket done, or hand it to its reviewer"),
		a.stepCommand(api.TicketAccept, "accept", "Accept a ticket that you review"),
		a.stepWithText(api.TicketSendBack, "send-back", "Return a ticket to its owner, saying what must change"),
		a.ticketCancelCommand(),
	}
}

func (a *app) stepCommand(action api.TicketAction, name, short string) *cobra.Command {
	var step api.TicketStep
	command := &cobra.Command{Use: name + " NUMBER", Short: short}
	command.Flags().StringVar(&step.Comment, "comment", "", "a `text` for its thread, or - to read it from standard input")
	if action == api.TicketFinish || action == api.TicketAccept {
		command.Flags().StringVar(&step.Commit, "commit", "", "the `hash` of the commit that holds the work, or HEAD")
	}
	if action != api.TicketPass {
		command.Flags().BoolVar(&step.Force, "force", false, forceUsage)
	}
	return a.onNumber(command, func(c *projectCall, number int64) error { return a.stepTicket(c, number, action, step) })
}

// stepWithText is stepCommand for a step whose comment is not optional.
func (a *app) stepWithText(action api.TicketAction, name, short string) *cobra.Command {
	command := &cobra.Command{Use: name + " NUMBER TEXT", Short: short, Args: takes("NUMBER", "TEXT")}
	return a.inProject(command, func(c *projectCall) error {
		number, err := projectcli.ParseNumber(c.args[0])
		if err != nil {
			return err
		}
		return a.stepTicket(c, number, action, api.TicketStep{Comment: c.args[1]})
	})
}

func (a *app) stepTicket(c *projectCall, number int64, action api.TicketAction, step api.TicketStep) (err error) {
	if step.Comment, err = a.orStdin(step.Comment); err != nil {
		return err
	}
	c.markRunOnTicket()
	if gate.Ends(action) {
		return c.endTicket(gate.Step{Ticket: number, Action: action, TicketStep: step})
	}
	return c.showTicket(c.StepTicket(c.ctx, number, action, step))
}

func (a *app) ticketCancelCommand() *cobra.Command {
	change := api.TicketChange{State: api.TicketCancelled}
	command := &cobra.Command{Use: "cancel NUMBER", Short: "Close a ticket that is no longer wanted"}
	command.Flags().StringVar(&change.Reason, "reason", "", "the `text` that says why")
	return a.onNumber(command, func(c *projectCall, number int64) error {
		return c.showTicket(c.UpdateTicket(c.ctx, number, change))
	})
}
