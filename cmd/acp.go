package cmd

import (
	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/cmd/internal/hooks"
	"github.com/agentchat-go/agentchat/presets"
	"github.com/agentchat-go/agentchat/presets/acp"
	"github.com/agentchat-go/agentchat/presets/box"
)

// acpCommand holds the processes that a preset starts for a run over ACP. Nobody types them.
func (a *app) acpCommand() *cobra.Command {
	drive := &cobra.Command{Use: acp.DriveCommand, Args: takes("FILE"), RunE: func(command *cobra.Command, args []string) error {
		driver := acp.Driver{
			Stdin: a.stdin, Stdout: a.stdout, Stderr: a.stderr, Agents: presets.All(), Gate: hooks.GuardRun,
		}
		return driver.Drive(untilStopped(command.Context()), args[0])
	}}
	tools := &cobra.Command{Use: acp.ToolsCommand, Args: takes("URL"), RunE: func(command *cobra.Command, args []string) error {
		return acp.ServeTools(command.Context(), args[0], a.mcpTransport())
	}}
	enter := &cobra.Command{Use: acp.EnterCommand, Args: takes("PROGRAM..."), RunE: func(_ *cobra.Command, args []string) error {
		return box.Enter(args)
	}}
	command := parent(acp.Command, "", drive, tools, enter)
	command.Hidden = true
	return command
}
