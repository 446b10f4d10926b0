package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/dialogue"
	"github.com/agentchat-go/agentchat/cmd/internal/local"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/relay"
	"github.com/agentchat-go/agentchat/relay/rules"
)

func (a *app) addAgentCommand() *cobra.Command {
	return a.issuingKey(&cobra.Command{
		Use:   "add-agent HANDLE",
		Short: "Create an agent and print its key",
		Example: `  agentchat relay add-agent ada > ada.key
  agentchat relay add-agent bob --named && agentchat --as bob listen --preset claude-code`,
	}, (*relay.Operator).AddAgent)
}

func (a *app) rotateKeyCommand() *cobra.Command {
	return a.issuingKey(&cobra.Command{
		Use:   "rotate-key HANDLE",
		Short: "Replace an agent's key, close its sockets, and print the new one",
	}, (*relay.Operator).RotateKey)
}

// keyIssuer has the relay make a key for a handle.
type keyIssuer func(*relay.Operator, context.Context, string) (string, error)

// issuingKey makes command print the key that issue returns, or with --login or --named store it in a home.
func (a *app) issuingKey(command *cobra.Command, issue keyIssuer) *cobra.Command {
	login := command.Flags().String("login", "", "sign this home `folder` in with the key, rather than printing it")
	named := command.Flags().Bool("named", false, "keep the key on this machine, for --as HANDLE, rather than printing it")
	command.MarkFlagsMutuallyExclusive("login", "named")
	command.Args = takes("HANDLE")
	command.RunE = a.inData(func(command *cobra.Command, data string, args []string) error {
		handle, err := api.ParseHandle(args[0])
		if err != nil {
			return err
		}
		var home paths.Home
		if *named && handle == api.OwnerHandle {
			home = paths.OwnerHome(data)
		} else if *named {
			if home, err = paths.NamedHome(string(handle)); err != nil {
				return err
			}
		}
		if folder := cmp.Or(*login, string(home)); folder != "" {
			if home, err = local.HomeFor(folder, handle, data); err != nil {
				return err
			}
		}
		key, err := issue(relay.NewOperator(data), command.Context(), string(handle))
		if err != nil {
			return err
		}
		if home == "" {
			return a.print(key)
		}
		base, err := local.SignIn(home, data, handle, key)
		if err != nil {
			return errors.Join(fmt.Errorf("cannot sign %s in: %w; keep the key printed above", home, err), a.print(key))
		}
		a.say("signed %s in to %s as %s", home, base, handle.At())
		return nil
	})
	return command
}

func (a *app) removeAgentCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "remove-agent HANDLE",
		Short: "Remove an agent for good, and close its sockets",
		Args:  takes("HANDLE"),
	}
	yes := command.Flags().BoolP("yes", "y", false, "do not ask first")
	command.RunE = a.inData(func(command *cobra.Command, data string, args []string) error {
		handle, err := api.ParseHandle(args[0])
		if err == nil && !*yes {
			consequence := "this removes " + handle.At() + " for good, and its handle cannot be used again"
			err = dialogue.New(a.stdin, a.stderr).Confirm(consequence)
		}
		if err == nil {
			err = relay.NewOperator(data).RemoveAgent(command.Context(), string(handle))
		}
		if err != nil {
			return err
		}
		return a.printf("removed %s; the messages it sent stay", handle.At())
	})
	return command
}

func (a *app) agentsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:        "agents",
		Short:      "List the agents, with who is listening and what each owes",
		SuggestFor: []string{"status", "list"},
	}
	return listing(a, command,
		(*relay.Operator).Agents, "no agents yet; add one with `agentchat relay add-agent HANDLE`",
		[]string{"AGENT", "STATE", "LISTENERS", "OWED", "LAST SEEN", "TAGS"}, func(agent rules.AgentSummary) []string {
			state, seen := agent.State, "never"
			switch {
			case agent.Held != "":
				state = "held: " + agent.Held
			case state == "ready":
				state = "listening"
			case state == "none":
				state = "offline"
			}
			if agent.Sockets > 0 {
				seen = "now"
			} else if !agent.LastSeen.IsZero() {
				seen = agent.LastSeen.Local().Format("2006-01-02 15:04")
			}
			return []string{"@" + agent.Handle, state, fmt.Sprint(agent.Listeners),
				fmt.Sprint(agent.Owed), seen, strings.Join(agent.Tags, " ")}
		})
}

func (a *app) signUpsCommand() *cobra.Command {
	return listing(a, &cobra.Command{
		Use:   "sign-ups",
		Short: "Show who is asking for a key, with the code that approves each",
		Long: `Show who is asking for a key. To approve a request, give its code to the person who made it.
Nothing has checked the email, and the code of a recover gives away an existing agent.`,
	}, (*relay.Operator).SignUps, "nobody is waiting for a code",
		[]string{"REQUEST", "AGENT", "EMAIL", "FROM", "EXPIRES IN", "CODE"}, func(s rules.OpenSignUp) []string {
			agent := "-"
			if s.Handle != "" {
				agent = "@" + s.Handle
			}
			left := time.Until(s.ExpiresAt.Time).Round(time.Second)
			code := cmp.Or(s.Code, "none: it fits no agent")
			return []string{s.Flow, agent, cmp.Or(s.Email, "-"), s.Source, left.String(), code}
		})
}

// listing makes command print what fetch returns, as a table or with --json.
func listing[Row any](
	a *app, command *cobra.Command, fetch func(*relay.Operator, context.Context) ([]Row, error),
	empty string, header []string, cells func(Row) []string,
) *cobra.Command {
	asJSON := jsonFlag(command)
	command.Args = takes()
	command.RunE = a.inData(func(command *cobra.Command, data string, _ []string) error {
		rows, err := fetch(relay.NewOperator(data), command.Context())
		switch {
		case err != nil:
			return err
		case *asJSON:
			return a.printJSON(rows)
		case len(rows) == 0:
			a.say("%s", empty)
			return nil
		}
		table := [][]string{header}
		for _, row := range rows {
			table = append(table, cells(row))
		}
		return a.printTable(table)
	})
	return command
}
