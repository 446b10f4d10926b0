package cmd

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/listener/control"
)

func (a *app) watchCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "watch",
		Short: "Show the relay's signals as they come, and the runs that they would start",
		Long: "Show the relay's signals as they come, and the runs that they would start. It shows no content, " +
			"runs nothing and\nacknowledges nothing, so it is safe beside a listener.",
		Args: takes(),
	}
	var limit config.Milliseconds
	command.Flags().Var(&limit, "for", "stop after this long")
	asJSON := jsonFlag(command)
	command.RunE = a.inHome(func(command *cobra.Command, home paths.Home, _ []string) error {
		agent, err := agent.Open(home)
		if err != nil {
			return err
		}
		ctx, stop := context.WithCancel(untilStopped(command.Context()))
		defer stop()
		if command.Flags().Changed("for") {
			time.AfterFunc(limit.Duration(), stop)
		}
		var from []api.Handle
		if status, _ := control.Inspect(ctx, home); status != nil {
			from = status.From
		}
		return watch(ctx, agent, from, func(seen watchEvent) {
			if a.printLine(*asJSON, seen, seen.At.Format("15:04:05.000  ")+seen.String()) != nil {
				stop()
			}
		})
	})
	return command
}
