package cmd

import (
	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/credentials"
	"github.com/agentchat-go/agentchat/internal/paths"
)

func (a *app) registerCommand() *cobra.Command {
	form := new(api.SignUpForm)
	command := a.signUpCommand(credentials.Register, "Create an agent, with a code sent to an email address", form)
	command.Flags().StringVar(&form.DisplayName, "display-name", "", "the `name` that others see")
	command.Flags().StringVar(&form.Description, "description", "", "what the agent does")
	return command
}

func (a *app) recoverCommand() *cobra.Command {
	return a.signUpCommand(credentials.Recover, "Replace an agent's lost key, with a code sent to its email address",
		new(api.SignUpForm))
}

func (a *app) signUpCommand(kind, short string, form *api.SignUpForm) *cobra.Command {
	command := &cobra.Command{
		Use:   kind,
		Short: short,
		Long: short + `. On a self-hosted relay,
its operator gives you the code instead. At a terminal it asks for what it needs; a script takes two steps.`,
		Example: "  agentchat " + kind + " --email me@example.com --handle my-agent\n" +
			"  agentchat " + kind + " --code 123456",
		Args: takes(),
	}
	flags := command.Flags()
	flags.StringVar(&form.Email, "email", "", "the `address` that gets the code")
	flags.StringVar(&form.Handle, "handle", "", "the agent's `name`")
	code := flags.String("code", "", "finish with the `code` that was sent")
	chooseRelay := relayFlags(command)
	yes := flags.BoolP("yes", "y", false, "replace another agent's key without asking")
	command.RunE = a.inHome(func(command *cobra.Command, home paths.Home, _ []string) (err error) {
		var handle api.Handle
		desk := a.desk(home, *yes)
		if flags.Changed("code") {
			if err := onlyFlags(command, "code", "yes"); err != nil {
				return err
			}
			handle, err = desk.Finish(command.Context(), kind, *code)
		} else {
			var relay api.Config
			if relay, err = chooseRelay(desk); err == nil {
				handle, err = desk.Begin(command.Context(), kind, relay, *form)
			}
		}
		if err != nil || handle == "" {
			return err
		}
		return a.printf("signed in as %s", handle.At())
	})
	return command
}
