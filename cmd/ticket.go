package cmd

import (
	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/projectcli"
)

func (a *app) ticketCommand() *cobra.Command {
	return parent("ticket", "Share out work; an owner is woken when its ticket is ready",
		a.ticketCreateCommand(), a.ticketListCommand(), a.ticketShowCommand(), a.ticketUpdateCommand(),
		a.onNumber(&cobra.Command{Use: "claim NUMBER", Short: "Take a ticket and start it, unless another was first"}, func(c *projectCall, number int64) error {
			return c.showTicket(c.ClaimTicket(c.ctx, number))
		}))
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
	flags.StringVar(&change.Body.Text, "body", "", "the `text` that describes the work, or - to read it from standard input")
	flags.StringVar(&change.Owner.Text, "owner", "", "the `handle` of who is to do it, or '' for nobody")
	flags.StringVar(&change.State, "state", "", "todo, in_progress, blocked or done")
	flags.StringArrayVar(&dependencies, "depends-on", nil, "the `numbers` of all the tickets that must be done first, or none")
	return func() (_ api.TicketChange, err error) {
		change.Body.Set, change.Owner.Set = flags.Changed("body"), flags.Changed("owner")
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
		return c.showTicket(c.CreateTicket(c.ctx, change))
	})
}

func (a *app) ticketUpdateCommand() *cobra.Command {
	command := &cobra.Command{Use: "update NUMBER", Short: "Change a ticket", Example: `  agentchat ticket update 1 --state done`}
	title := command.Flags().String("title", "", "the new `title`")
	read := a.ticketFlags(command)
	revision := command.Flags().Int64("if-revision", 0, "only if the ticket is at this `revision`")
	command.MarkFlagsOneRequired("title", "body", "owner", "state", "depends-on")
	return a.onNumber(command, func(c *projectCall, number int64) error {
		change, err := read()
		if err != nil {
			return err
		}
		if change.IfRevision = given(command, "if-revision", revision); command.Flags().Changed("title") {
			change.Title = api.Change{Set: true, Text: *title}
		}
		return c.showTicket(c.UpdateTicket(c.ctx, number, change))
	})
}

func (a *app) ticketListCommand() *cobra.Command {
	var filter api.TicketFilter
	command := &cobra.Command{Use: "list", Short: "List tickets", Args: takes()}
	command.Flags().StringVar(&filter.State, "state", "", "only those in this `state`")
	command.Flags().StringVar(&filter.Owner, "owner", "", "only those of this `handle`")
	command.Flags().BoolVar(&filter.Unowned, "unowned", false, "only those with no owner")
	command.Flags().BoolVar(&filter.Ready, "ready", false, "only those that are todo, with every dependency done")
	command.MarkFlagsMutuallyExclusive("owner", "unowned")
	return a.inProject(command, func(c *projectCall) error {
		tickets, err := c.Tickets(c.ctx, filter)
		return c.show(tickets.Items, projectcli.ViewTickets(tickets.Items), err)
	})
}

func (a *app) ticketShowCommand() *cobra.Command {
	command := &cobra.Command{Use: "show NUMBER", Short: "Show a ticket"}
	history := command.Flags().Bool("history", false, "list its revisions")
	return a.onNumber(command, func(c *projectCall, number int64) error {
		if !*history {
			return c.showTicket(c.Ticket(c.ctx, number))
		}
		revisions, err := c.TicketRevisions(c.ctx, number)
		return c.show(revisions.Items, projectcli.ViewRevisions(revisions.Items), err)
	})
}
