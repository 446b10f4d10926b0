package cmd

import (
	"fmt"
	"io"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/mail"
	"github.com/agentchat-go/agentchat/internal/bridge"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/rundir"
)

func (a *app) mcpCommand() *cobra.Command {
	var options bridge.Options
	var trust []string
	command := &cobra.Command{
		Use:   "mcp",
		Short: "Serve the agent's tools to an MCP host, on standard input and output",
		Long: `Serve the agent's tools to an MCP host, on standard input and output.
It reads the key from the home, so the host's settings never hold it.`,
		Example: `  claude mcp add agentchat -- agentchat mcp
  codex mcp add agentchat -- agentchat mcp --confined`,
		Args: takes(),
		RunE: a.inHome(func(command *cobra.Command, home paths.Home, _ []string) (err error) {
			options.Home = home
			scope, named := &options.Scope, command.Flags().Changed("conversation")
			if named && scope.Invites {
				return usageError(command, "--conversation and --invites cannot be used together")
			}
			if scope.Trusted, err = api.ParseHandles(trust); err != nil {
				return fmt.Errorf("--trust: %w", err)
			}
			if !named && !scope.Invites {
				run := rundir.InheritedIn(home)
				scope.Conversation = run.Conversation
				scope.Invites = run.Conversation == "" && run.InvitesOnly
			}
			if named || scope.Conversation != "" {
				if scope.Conversation, err = mail.ParseConversation(scope.Conversation); err != nil {
					return err
				}
			}
			return bridge.Serve(untilStopped(command.Context()), options, a.mcpTransport())
		}),
	}
	flags := command.Flags()
	flags.BoolVar(&options.Scope.Confined, "confined", false,
		"pass only the tools to read, reply, decide, answer invites and work in projects")
	flags.StringVar(&options.Scope.Conversation, "conversation", "",
		"reach only as far as a run for the conversation with this `id` (default $AGENTCHAT_CONVERSATION_ID)")
	flags.BoolVar(&options.Scope.Invites, "invites", false,
		"show and accept only invites (default if $AGENTCHAT_INVITES_ONLY is set)")
	flags.StringSliceVar(&trust, "trust", nil, "with --conversation, a direct one with these `handles` reaches everything")
	flags.BoolVar(&options.Scope.Approver, "approver", false,
		"let a confined host approve and reject other agents' changes")

	flags.StringVar(&options.Run, "run", "", "the `id` of the listener's run that the host belongs to; presets set it")
	flags.StringVar(&options.CommitIn, "commit-in", "",
		"offer a tool that commits in this `folder`; presets set it for a sandboxed run")
	// Only presets give these. See bridge.Options.
	flags.StringVar((*string)(&options.Scope.Reach), "reach", "", "")
	flags.BoolVar(&options.Scope.AllTools, "all-tools", false, "")
	flags.BoolVar(&options.Scope.Unlimited, "unlimited", false, "")
	flags.Int64Var(&options.Ticket, "ticket", 0, "")
	flags.StringVar(&options.WorktreeOf, "worktree-of", "", "")
	for _, name := range []string{"ticket", "worktree-of", "reach", "all-tools", "unlimited"} {
		_ = flags.MarkHidden(name)
	}
	return command
}

// mcpTransport speaks MCP on standard input and output, and closes neither.
func (a *app) mcpTransport() *mcp.IOTransport {
	return &mcp.IOTransport{Reader: io.NopCloser(a.stdin), Writer: keptOpen{a.stdout}}
}

type keptOpen struct{ io.Writer }

func (keptOpen) Close() error { return nil }
