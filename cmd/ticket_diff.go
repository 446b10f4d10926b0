package cmd

import (
	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/cmd/internal/projectcli"
	"github.com/agentchat-go/agentchat/internal/worktree"
)

// maxPrintedDiff bounds what a change to huge files can cost in memory.
const maxPrintedDiff = 16 << 20

func (a *app) ticketDiffCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "diff NUMBER [PATH...]", Short: "Show what a ticket has changed, or offers for review",
		Args: cobra.MinimumNArgs(1),
	}
	return a.inProject(command, func(c *projectCall) error {
		number, err := projectcli.ParseNumber(c.args[0])
		if err != nil {
			return err
		}
		_, paths, err := c.place.Locate(c.args[1:])
		if err != nil {
			return err
		}
		changes, err := c.workplace().Diff(c.ctx, c.place.Project, number,
			worktree.DiffQuery{Paths: paths, Limit: maxPrintedDiff}, false)
		if err == nil && !c.asJSON {
			c.say("%s", changes.Summary(number))
		}
		return c.show(changes, changes.Text+changes.Caveat(), err)
	})
}
