package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/cmd/internal/eventlog"
	"github.com/agentchat-go/agentchat/cmd/internal/install"
	"github.com/agentchat-go/agentchat/cmd/internal/team"
	"github.com/agentchat-go/agentchat/service"
)

// teamServiceCommand is what the system starts. Any error is permanent, and its exit code says to stay down.
func (a *app) teamServiceCommand() *cobra.Command {
	return &cobra.Command{
		Use: install.ServiceCommand + " FOLDER", Hidden: true, Args: takes("FOLDER"),
		RunE: func(command *cobra.Command, args []string) error {
			dir := team.Dir(args[0])
			// A folder that others can write is not even safe to log in.
			if err := install.CheckTeam(string(dir), dir.StateFile()); err != nil {
				return serviceExit(err)
			}
			return runLogged(dir.Log(), func(log *eventlog.Log) error {
				return runTeamService(command.Context(), dir, log)
			})
		},
	}
}

func runTeamService(ctx context.Context, dir team.Dir, log *eventlog.Log) error {
	state, err := dir.Load()
	if err != nil {
		return err
	}
	approved, err := state.ApprovedTeam(teamReader())
	if err != nil {
		return err
	}
	return service.Run(ctx, func(ctx context.Context) error {
		return install.Persist(ctx, log.Printf, func(ctx context.Context) error {
			closeRelay, err := hostTeamRelay(ctx, approved, state.RelayData, log.Printf)
			defer closeRelay()
			if err != nil {
				return err
			}
			process := team.Process{Dir: dir, Reader: teamReader(), NewRunner: newRunner, Log: log, Service: true}
			return process.Run(ctx, func() {})
		})
	})
}
