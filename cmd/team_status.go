package cmd

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/cmd/internal/install"
	"github.com/agentchat-go/agentchat/cmd/internal/team"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/service"
)

func (a *app) teamStatusCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "status [PROJECT]",
		Short: "Show whether the team is up, and what each agent is doing",
		Long: "Show whether the team is up, and what each agent is doing. " +
			"It exits 1 if the team is down, or an agent has a fault.",
	}
	find, asJSON := startedTeam(command), jsonFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		dir, err := find(args)
		if err != nil {
			return err
		}
		status, err := teamStatus(command.Context(), dir)
		if err != nil {
			return err
		}
		if !*asJSON {
			if err := a.printTeam(status); err != nil {
				return err
			}
		}
		return a.report(*asJSON, status, "", status.Healthy())
	}
	return command
}

func teamStatus(ctx context.Context, dir team.Dir) (team.Status, error) {
	state, err := dir.Load()
	if err != nil {
		return team.Status{}, err
	}
	if state.Approved.Path == "" {
		return team.Status{}, fmt.Errorf("team %s was never wholly set up; run `%s` again",
			dir.Project(), paths.Command("team", "up"))
	}
	approved, err := state.ApprovedTeam(teamReader())
	if err != nil {
		return team.Status{}, err
	}
	status, err := team.Examine(ctx, dir, approved)
	present, unreadable := teamReader().Read(approved.Path)
	status.Changed = unreadable != nil || team.Differs(present.Source, state.Approved)
	installed, _ := service.Inspect(ctx, install.TeamService(string(dir)))
	status.Installed = installed.Installed
	return status, err
}

func (a *app) printTeam(status team.Status) error {
	up := paths.Command("team", "up")
	state := fmt.Sprintf("is down; `%s` starts it", up)
	switch process := status.Process; {
	case process != nil && process.Service:
		state = fmt.Sprintf("is up, as a service (pid %d)", process.PID)
	case process != nil:
		state = fmt.Sprintf("is up, in the foreground (pid %d)", process.PID)
	case status.Installed:
		state = fmt.Sprintf("is down, although its service is installed; see its log, and run `%s`", up)
	}
	lines := []string{"team " + status.Project + " " + state, "log: " + status.Log}
	if status.MaxCostUSD > 0 {
		lines = append(lines, fmt.Sprintf("$%.2f of $%.2f spent in the last 24h", status.CostUSD, status.MaxCostUSD))
	}
	if status.Changed {
		lines = append(lines,
			fmt.Sprintf("%s or a role has changed since it was approved; `%s` shows how", status.File, up))
	}
	if err := a.print(strings.Join(lines, "\n")); err != nil {
		return err
	}
	return a.printTable(status.Table())
}
