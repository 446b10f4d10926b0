package cmd

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/mail"
	"github.com/agentchat-go/agentchat/internal/agent"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/termtext"
)

func (a *app) toolsCommand() *cobra.Command {
	return parent("tools", "List or call the relay's tools", a.toolsListCommand(), a.toolsCallCommand())
}

func (a *app) toolsListCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:   "list",
		Short: "List the relay's tools",
		Args:  takes(),
		RunE: a.inHome(func(command *cobra.Command, home paths.Home, _ []string) error {
			return withTools(command.Context(), home, func(_ agent.Agent, session *api.Tools) error {
				tools, err := session.List(command.Context())
				if err != nil {
					return err
				}
				if asJSON {
					return a.printJSON(tools)
				}
				var table [][]string
				for _, tool := range tools {
					summary, _, _ := strings.Cut(strings.TrimSpace(tool.Description), "\n")
					table = append(table, []string{tool.Name, ansi.Truncate(termtext.Line(summary), 100, "…")})
				}
				return a.printTable(table)
			})
		}),
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print each tool with its schema")
	return command
}

func (a *app) toolsCallCommand() *cobra.Command {
	var arguments string
	command := &cobra.Command{
		Use:     "call TOOL",
		Short:   "Call one of the relay's tools and print its answer",
		Example: `  agentchat tools call agentchat_inbox --json '{"timeout_seconds": 0}'`,
		Args:    takes("TOOL"),
		RunE: a.inHome(func(command *cobra.Command, home paths.Home, args []string) (err error) {
			if arguments, err = a.orStdin(arguments); err != nil {
				return err
			}
			var object map[string]json.RawMessage
			if err := json.Unmarshal([]byte(cmp.Or(strings.TrimSpace(arguments), "{}")), &object); err != nil || object == nil {
				return errors.New(`--json is not a JSON object; write it like '{"name": "value"}', ` +
					`or give - to read it from standard input`)
			}
			return a.callTool(command.Context(), home, args[0], object, nil)
		}),
	}
	command.Flags().StringVar(&arguments, "json", "",
		"the arguments, as a JSON `object`, or - to read them from standard input")
	return command
}

func withTools(ctx context.Context, home paths.Home, use func(agent.Agent, *api.Tools) error) error {
	agent, err := agent.Open(home)
	if err != nil {
		return err
	}
	tools, err := agent.Tools(ctx)
	if err != nil {
		return agent.Explain(err)
	}
	defer tools.Close()
	return agent.Explain(use(agent, tools))
}

// callTool prints a tool's answer through view, or as it came if there is none or it does not fit.
func (a *app) callTool(ctx context.Context, home paths.Home, name string, arguments any, view mail.View) error {
	return withTools(ctx, home, func(self agent.Agent, tools *api.Tools) error {
		result, err := tools.Call(ctx, name, arguments)
		if err != nil {
			return err
		}
		if err := api.ToolError(result); err != nil {
			return err
		}
		self.HideCancelled(name, result)
		texts := api.ToolTexts(result)
		if len(texts) == 0 {
			return a.printJSON(result)
		}
		for _, notice := range texts[1:] {
			a.say("%s", notice)
		}
		if read, ok := arguments.(mail.Read); ok {
			texts[0] = mail.AddNotes(self, read.ConversationID, texts[0])
		}
		return a.printAnswer(texts[0], view)
	})
}

func (a *app) printAnswer(answer string, view mail.View) error {
	if view != nil {
		if shown, fits := view(answer); fits {
			return a.print(shown)
		}
	}
	if json.Valid([]byte(answer)) {
		return a.print(termtext.JSON(answer))
	}
	return a.print(answer)
}
