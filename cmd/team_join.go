package cmd

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/dialogue"
	"github.com/agentchat-go/agentchat/cmd/internal/local"
	"github.com/agentchat-go/agentchat/cmd/internal/projectcli"
	"github.com/agentchat-go/agentchat/cmd/internal/team"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/relay"
	"github.com/agentchat-go/agentchat/relay/rules"
)

func (a *app) teamInviteCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "invite AGENT...",
		Short: "Print an invitation with which a teammate runs some agents on their machine",
		Long: `Print an invitation with which a teammate runs some of the team's agents on their machine.
Run this on the relay's machine. The invitation carries the relay's address and CA, and works once, within a week.`,
		Args: takes("AGENT..."),
	}
	findFile := teamFileFlag(command)
	yes := command.Flags().BoolP("yes", "y", false, "do not ask before inviting to an agent that has a key already")
	command.RunE = func(command *cobra.Command, args []string) error {
		file, err := findFile()
		if err = cmp.Or(checkNotInRun(), err); err != nil {
			return err
		}
		t, err := teamReader().Read(file)
		if err != nil {
			return err
		}
		handles, err := api.ParseHandles(projectcli.Words(args))
		if err != nil {
			return err
		}
		data, err := paths.RelayData("")
		if err != nil {
			return err
		}
		if !team.HostsRelay(t, data) {
			return fmt.Errorf("the team's relay, %s, is not this machine's; ask its operator for an invitation", t.Relay)
		}
		operator := relay.NewOperator(data)
		present, err := operator.Agents(command.Context())
		if err != nil {
			return err
		}
		for _, handle := range handles {
			if !slices.Contains(t.Handles(), handle) {
				return fmt.Errorf("%s has no %s; add it there first", file, handle.At())
			}
			hasKey := slices.ContainsFunc(present, func(a rules.AgentSummary) bool { return a.Handle == string(handle) })
			if hasKey && !*yes {
				consequence := "whoever uses this takes " + handle.At() + " over, with its mail, and its present key ends"
				if err := dialogue.New(a.stdin, a.stderr).Confirm(consequence); err != nil {
					return err
				}
			}
		}
		link, err := operator.Invite(command.Context(), t.Project, handles)
		if err != nil {
			return err
		}
		if address, _ := url.Parse(link.Relay); api.IsLoopback(address) {
			a.say("warning: only this machine can reach %s; docs/relay.md says how to open the relay to others", link.Relay)
		}
		if t.Relay == "" {
			a.say("add relay = %q to %s, or your teammate's `team up` would start a relay of its own", link.Relay, file)
		}
		for _, handle := range handles {
			if home, err := paths.NamedHome(string(handle)); err == nil && local.SignedIn(home) {
				a.say("once it is used, run `%s` and `%s`, so that this machine lets go of %s",
					home.Command("logout"), paths.Command("team", "up"), handle.At())
			}
		}
		a.say("send this privately; your teammate gives it to `agentchat team join`:")
		return a.print(link.String())
	}
	return command
}

func (a *app) teamJoinCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "join [INVITATION]",
		Short: "Use an invitation, to run some of a team's agents on this machine",
		Long: "Use an invitation, to run some of a team's agents on this machine. " +
			"Without one, it is asked for or read from standard input.",
		Args: takesUpTo("INVITATION"),
		RunE: func(command *cobra.Command, args []string) (err error) {
			text := strings.Join(args, "")
			if ask := dialogue.New(a.stdin, a.stderr); text == "" && ask.Interactive {
				text, err = ask.Secret("Invitation")
			} else if text == "" || text == "-" {
				text, err = a.readStdin()
			}
			if err != nil {
				return err
			}
			link, err := api.ParseJoinLink(text)
			if err == nil {
				err = team.Join(command.Context(), link)
			}
			if err != nil {
				return err
			}
			var names []string
			for _, handle := range link.Agents {
				names = append(names, handle.At())
			}
			a.say("now run `%s` in the team's repository", paths.Command("team", "up"))
			return a.printf("signed in to %s as %s", link.Relay, strings.Join(names, ", "))
		},
	}
}
