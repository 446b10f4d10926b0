package cmd

import (
	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/internal/words"
	"github.com/agentchat-go/agentchat/relay"
	"github.com/agentchat-go/agentchat/relay/rules"
)

func (a *app) dashboardCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "dashboard",
		Short: "Print a link that signs one browser in to the dashboard",
		Long: `Print a link that signs one browser in to the dashboard. Whoever opens it first can read every
conversation on the relay, write as @owner, decide approvals and steer every agent.`,
		Args: takes(),
	}
	signOut := command.Flags().Bool("sign-out", false, "instead, sign every browser out and void the links not yet used")
	command.RunE = a.inData(func(command *cobra.Command, data string, _ []string) error {
		operator := relay.NewOperator(data)
		if *signOut {
			if err := operator.CloseDashboards(command.Context()); err != nil {
				return err
			}
			return a.print("signed every browser out")
		}
		link, err := operator.DashboardLink(command.Context())
		if err != nil {
			return err
		}
		a.say("open this in a browser; it works once, within %s:", words.Duration(rules.LinkLife))
		return a.print(link)
	})
	return command
}
