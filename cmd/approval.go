package cmd

import (
	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/projectcli"
)

func (a *app) approvalCommand() *cobra.Command {
	return parent("approval", "Ask for a change to be approved, or decide another's",
		a.approvalRequestCommand(), a.approvalListCommand(), a.approvalShowCommand(),
		a.rulingCommand("approve", "Approve another's request"),
		a.rulingCommand("reject", "Reject another's request, with a reason"),
		a.approvalUseCommand())
}

func (a *app) approvalShowCommand() *cobra.Command {
	command := &cobra.Command{Use: "show NUMBER", Short: "Show a request, with its diff"}
	return a.onNumber(command, func(c *projectCall, number int64) error {
		approval, err := c.Approval(c.ctx, number)
		return c.show(approval, projectcli.ViewApproval(approval)+"\n"+approval.Text+approval.Caveat(), err)
	})
}

func (a *app) approvalUseCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "use [PATH...]",
		Short: "Spend your approval of this exact change, as the commit guard does",
	}
	return a.onChange(command, func(c *projectCall, change api.ApprovalRequest) error {
		return c.showApproval(c.UseApproval(c.ctx, change.ChangeSet))
	})
}

func (c *projectCall) showApproval(approval api.Approval, err error) error {
	return c.show(approval, projectcli.ViewApproval(approval), err)
}

// onChange is inProject for a command about the change to its arguments, or else the staged one.
func (a *app) onChange(command *cobra.Command, action func(*projectCall, api.ApprovalRequest) error) *cobra.Command {
	digest := command.Flags().String("digest", "", "the `name` of a change to these paths that git does not hold")
	return a.inProject(command, func(c *projectCall) error {
		change, err := c.place.Describe(c.ctx, c.agent, c.args, *digest)
		if err != nil {
			return err
		}
		return action(c, change)
	})
}

func (a *app) approvalRequestCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "request [PATH...] --summary TEXT",
		Short: "Ask for approval of what is staged, or of the change to these paths",
		Long: `Ask for approval of what is staged, or of these paths as they are now.

It is given at once if you hold the paths' locks and none is protected. Otherwise the approvers
are woken, the command exits 3, and the agent is woken with the outcome. The request carries the
change's diff, and replaces your pending one for any of those paths.`,
	}
	summary := command.Flags().String("summary", "", "`what` the change does")
	return a.onChange(command, func(c *projectCall, request api.ApprovalRequest) error {
		request.Summary = *summary
		approval, err := c.RequestApproval(c.ctx, request)
		if err := c.showApproval(approval, err); err != nil || approval.State != api.ApprovalPending {
			return err
		}
		c.say("it waits for an approver or @owner; %s is woken with the outcome, and keeps its locks until then",
			c.agent.Handle.At())
		if c.place.Session == "" {
			c.say("hint: if it is yours to decide, run `agentchat --as owner approval approve %d`", approval.Number)
		}
		return exitError{code: exitPending}
	})
}

func (a *app) approvalListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List the requests that wait for a decision", Args: takes()}
	all := command.Flags().Bool("all", false, "list the decided ones too")
	return a.inProject(command, func(c *projectCall) error {
		state := api.ApprovalPending
		if *all {
			state = ""
		}
		approvals, err := c.Approvals(c.ctx, api.ApprovalFilter{State: state})
		return c.show(approvals.Items, projectcli.ViewApprovals(approvals.Items), err)
	})
}

func (a *app) rulingCommand(verb, short string) *cobra.Command {
	var ruling api.Ruling
	command := &cobra.Command{Use: verb + " NUMBER", Short: short}
	command.Flags().StringVar(&ruling.Reason, "reason", "", "`why`, for the requester")
	return a.onNumber(command, func(c *projectCall, number int64) error {
		return c.showApproval(c.Rule(c.ctx, number, verb, ruling))
	})
}
