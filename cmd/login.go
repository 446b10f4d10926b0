package cmd

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/dialogue"
	"github.com/agentchat-go/agentchat/cmd/internal/signin"
	"github.com/agentchat-go/agentchat/internal/paths"
)

func (a *app) desk(home paths.Home, yes bool) signin.Desk {
	return signin.Desk{Home: home, Ask: dialogue.New(a.stdin, a.stderr), Yes: yes}
}

// relayFlags gives command the flags that name a relay, and returns the function that reads them.
func relayFlags(command *cobra.Command) func(signin.Desk) (api.Config, error) {
	var caFile pathValue
	base := command.Flags().String("api-base", "",
		"the relay's `URL` (default $AGENTCHAT_API_BASE, else the home's relay, else the hosted service)")
	command.Flags().Var(&caFile, "ca", "a PEM `file` with the private CA to trust for this relay; it is kept with the key")
	return func(desk signin.Desk) (api.Config, error) { return desk.Relay(*base, string(caFile)) }
}

func (a *app) loginCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "login",
		Short: "Store an agent's key in the home, after checking it with its relay",
		Long: "Store an agent's key in the home, after checking it with its relay.\n" +
			"If your own relay has a new address, give that with --api-base: at a terminal, " +
			"login offers to keep the home's key.",
		Example: `  agentchat login
  agentchat login --api-base https://relay.example.com --api-key - < key.txt`,
		Args: takes(),
	}
	flags := command.Flags()
	keyFrom := flags.String("api-key", "", "give `-` to read the key from standard input instead of being asked")
	chooseRelay := relayFlags(command)
	keyring := flags.Bool("keyring", false,
		"keep the key in the system's keyring instead of a file; alone, it moves the home's key")
	yes := flags.BoolP("yes", "y", false, "replace another key without asking")
	command.RunE = a.inHome(func(command *cobra.Command, home paths.Home, _ []string) error {
		desk := a.desk(home, *yes)
		if flags.Changed("keyring") {
			desk.Keyring = keyring
		}
		relay, err := chooseRelay(desk)
		if err != nil {
			return err
		}
		switch *keyFrom {
		case "":
			relay.Key, err = desk.AskKey(relay)
		case "-":
			relay.Key, err = a.readStdin()
		default:
			err = errors.New("a key on the command line is visible to other programs; " +
				"pipe it to --api-key -, or leave the flag out to be asked")
		}
		if err != nil {
			return err
		}
		handle, err := desk.Login(command.Context(), relay)
		if err != nil {
			return err
		}
		return a.printf("signed in to %s as %s", relay.Base, handle.At())
	})
	return command
}

func (a *app) logoutCommand() *cobra.Command {
	var yes bool
	command := &cobra.Command{
		Use:   "logout",
		Short: "Delete the home's key",
		Args:  takes(),
		RunE: a.inHome(func(_ *cobra.Command, home paths.Home, _ []string) error {
			removed, err := a.desk(home, yes).Logout()
			if err != nil {
				return err
			}
			if !removed {
				return a.printf("%s was not signed in", home)
			}
			return a.printf("signed out of %s", home)
		}),
	}
	command.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask first")
	return command
}
