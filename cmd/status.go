package cmd

import (
	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/cmd/internal/doctor"
	"github.com/agentchat-go/agentchat/cmd/internal/local"
	"github.com/agentchat-go/agentchat/internal/paths"
)

func (a *app) statusCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "status",
		Short: "Show whether the agent is listening, what waits for it, and what needs you",
		Long: `Show whether the agent is listening, what mail waits for it, and why no run has started for that.
On our relay it also lists what needs you. It exits 1 if the relay cannot be used, or if a fault keeps the listener from answering.`,
		Args: takes(),
	}
	asJSON := jsonFlag(command)
	command.RunE = a.inHome(func(command *cobra.Command, home paths.Home, _ []string) error {
		report := doctor.Examine(command.Context(), home)
		if local.IsOwner(home) {
			report.ReadAgents(command.Context(), agentHomes())
		}
		// The person at this machine owns its relay, whichever of its agents the default home holds.
		if data, _ := paths.RelayData(""); !a.homeGiven() && atKeyboard() && local.OnRelay(home, data) {
			if owner, err := local.Owner(command.Context(), data); err == nil {
				home = owner
			}
		}
		report.ReadNeeds(command.Context(), home)
		return a.report(*asJSON, report, report.Summary(), report.Healthy())
	})
	return command
}
