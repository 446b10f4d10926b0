package cmd

import (
	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/projectcli"
	"github.com/agentchat-go/agentchat/internal/rundir"
)

func (a *app) ticketCommand() *cobra.Command {
	command := parent("ticket", "Share out work; an owner is woken until its ticket is finished",
		a.ticketCreateCommand(), a.ticketListCommand(), a.ticketShowCommand(), a.ticketUpdateCommand(),
		a.ticketDiffCommand())
	command.AddCommand(a.ticketStepCommands()...)
	return command
}

// onNumber is inProject for a command that takes a ticket's or an approval's number.
func (a *app) onNumber(command *cobra.Command, action func(*projectCall, int64) error) *cobra.Command {
	command.Args = takes("NUMBER")
	return a.inProject(command, func(c *projectCall) error {
		number, err := projectcli.ParseNumber(c.args[0])
		if err != nil {
			return err
		}
		return action(c, number)
	})
}

func (c *projectCall) showTicket(ticket api.Ticket, err error) error {
	return c.show(ticket, projectcli.ViewTicket(ticket), err)
}

// ticketFlags adds the flags that create and update share, and returns what reads them.
func (a *app) ticketFlags(command *cobra.Command) func() (api.TicketChange, error) {
	var change api.TicketChange
	var dependencies []string
	flags := command.Flags()
	flags.StringVar(&change.Body.Text, "body", "",
		"the `text` that describes the work, or - to read it from standard input")
	flags.StringVar(&change.Owner.Text, "owner", "", "the `handle` of who is to do it, or '' for nobody")
	flags.StringVar(&change.Reviewer.Text, "reviewer", "", "the `handle` of who must accept the work, or '' for nobody")
	flags.StringVar(&change.Tag.Text, "tag", "",
		"a `word` that picks the listeners it is offered to while it has no owner")
	flags.StringVar(&change.State, "state", "", "todo, in_progress, blocked, done or cancelled")
	flags.StringVar(&change.Reason, "reason", "", "the `text` that says why; a comment, unless it is blocked or cancelled")
	flags.BoolVar(&change.Force, "force", false, forceUsage)
	flags.StringArrayVar(&dependencies, "depends-on", nil,
		"the `numbers` of all the tickets that must be done first, or none")
	return func() (_ api.TicketChange, err error) {
		change.Body.Set, change.Owner.Set = flags.Changed("body"), flags.Changed("owner")
		change.Reviewer.Set, change.Tag.Set = flags.Changed("reviewer"), flags.Changed("tag")
		if words := projectcli.Words(dependencies); words != nil {
			change.DependsOn = make([]int64, len(words))
			for i, word := range words {
				if change.DependsOn[i], err = projectcli.ParseNumber(word); err != nil {
					return change, err
				}
			}
		}
		change.Body.Text, err = a.orStdin(change.Body.Text)
		return change, err
	}
}

func (a *app) ticketCreateCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "create TITLE", Short: "Add a ticket", Args: takes("TITLE"),
		Example: `  agentchat ticket create 'Use the new schema' --owner @bob --depends-on 1`,
	}
	read := a.ticketFlags(command)
	return a.inProject(command, func(c *projectCall) error {
		change, err := read()
		if err != nil {
			return err
		}
		change.Title = api.Change{Set: true, Text: c.args[0]}
		c.markRunOnTicket()
		return c.showTicket(c.CreateTicket(c.ctx, change))
	})
}

func (a *app) ticketUpdateCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "update NUMBER",
		Short:   "Change a ticket",
		Example: `  agentchat ticket update 1 --state done`,
	}
	title := command.Flags().String("title", "", "the new `title`")
	read := a.ticketFlags(command)
	revision := command.Flags().Int64("if-revision", 0, "only if the ticket is at this `revision`")
	command.MarkFlagsOneRequired("title", "body", "owner", "reviewer", "tag", "state", "reason", "depends-on")
	return a.onNumber(command, func(c *projectCall, number int64) error {
		change, err := read()
		if err != nil {
			return err
		}
		change.IfRevision = given(command, "if-revision", revision)
		if command.Flags().Changed("title") {
			change.Title = api.Change{Set: true, Text: *title}
		}
		c.markRunOnTicket()
		return c.updateTicket(number, change)
	})
}

func (a *app) ticketListCommand() *cobra.Command {
	var filter api.TicketFilter
	command := &cobra.Command{Use: "list", Short: "List tickets", Args: takes()}
	command.Flags().StringVar(&filter.State, "state", "", "only those in this `state`")
	command.Flags().StringVar(&filter.Owner, "owner", "", "only those of this `handle`")
	command.Flags().BoolVar(&filter.Unowned, "unowned", false, "only those with no owner")
	command.Flags().BoolVar(&filter.Ready, "ready", false, "only those that are todo, with every dependency closed")
	command.MarkFlagsMutuallyExclusive("owner", "unowned")
	return a.inProject(command, func(c *projectCall) error {
		tickets, err := c.Tickets(c.ctx, filter)
		return c.show(tickets.Items, projectcli.ViewTickets(tickets.Items), err)
	})
}

func (a *app) ticketShowCommand() *cobra.Command {
	command := &cobra.Command{Use: "show NUMBER", Short: "Show a ticket and the end of its thread"}
	history := command.Flags().Bool("history", false, "list its revisions")
	return a.onNumber(command, func(c *projectCall, number int64) error {
		if !*history {
			return c.showWithThread(number)
		}
		revisions, err := c.TicketRevisions(c.ctx, number)
		return c.show(revisions.Items, projectcli.ViewRevisions(revisions.Items), err)
	})
}

// shownOfThread is how many of a thread's latest messages come with its ticket.
const shownOfThread = 20

func (c *projectCall) showWithThread(number int64) error {
	ticket, err := c.Ticket(c.ctx, number)
	if err != nil || c.asJSON {
		return c.showTicket(ticket, err)
	}
	messages, err := c.agent.Messages(c.ctx, ticket.Thread, api.Window{Limit: shownOfThread})
	return c.show(ticket, projectcli.ViewTicket(ticket)+projectcli.ViewThread(messages), err)
}

// markRunOnTicket has the listener look for progress after the run that this command is part of, if it is part of one.
func (c *projectCall) markRunOnTicket() {
	if run := rundir.InheritedIn(c.agent.Home); run.ID != "" {
		_ = rundir.Of(c.agent.Home, run.ID).Leave(rundir.OnTicket, "")
	}
}
