package cmd

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/eventlog"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/listener/control"
)

func (a *app) logsCommand() *cobra.Command {
	command := &cobra.Command{Use: "logs", Short: "Show the listener's log", Args: takes()}
	follow := command.Flags().BoolP("follow", "f", false, "keep showing new lines")
	lines := command.Flags().IntP("lines", "n", 50, "start this many lines from the end")
	asJSON := jsonFlag(command)
	command.RunE = a.inHome(func(command *cobra.Command, home paths.Home, _ []string) error {
		if err := checkRange("lines", *lines, 0, math.MaxInt32); err != nil {
			return err
		}
		err := eventlog.Tail(untilStopped(command.Context()), home.Log(), *lines, *follow, func(line string) error {
			return a.printLine(*asJSON, eventlog.Parse(line), line)
		})
		if errors.Is(err, fs.ErrNotExist) {
			a.say("no listener has logged anything in %s; `%s` checks why", home, home.Command("doctor"))
			return nil
		}
		return err
	})
	return command
}

func (a *app) watchCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "watch",
		Short: "Show the relay's signals as they come, and the runs that they would start",
		Long:  "Show the relay's signals as they come, and the runs that they would start. It shows no content, runs nothing and\nacknowledges nothing, so it is safe beside a listener.",
		Args:  takes(),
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
