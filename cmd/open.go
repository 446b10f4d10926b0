package cmd

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/local"
	"github.com/agentchat-go/agentchat/cmd/internal/open"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/presets"
)

// openFlags are those of open that take some reading.
type openFlags struct {
	fork  string
	tags  []string
	count int
}

func (a *app) openCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "open [" + strings.Join(presets.OpenerNames(), "|") + "] [-- ARGS]",
		Short: "Start a coding agent's session, with a name that others can write to",
		Long: `Start an interactive coding agent as an agent of its own, with our hooks and tools for that session only.
It joins the checkout's project. The relay and the project are made if need be, and no settings file changes.

It gets a short name, or the one that --as gives. Mail to a closed session is kept, and --as resumes it.
ARGS go to the coding agent.`,
		Example: `  agentchat open claude-code
  agentchat open codex --as reviewer --tag backend -- --model gpt-5
  agentchat open --as reviewer
  agentchat open --fork reviewer -n 3`,
		ValidArgs: presets.OpenerNames(),
		Args: func(command *cobra.Command, args []string) error {
			ours, _ := splitAtDash(command, args)
			if len(ours) > 1 {
				return usageError(command,
					fmt.Sprintf("unexpected argument %.40q (the coding agent's go after --)", ours[1]))
			}
			return nil
		},
	}
	var given openFlags
	request := open.Request{Teams: teamReader(), Say: a.say}
	flags := command.Flags()
	flags.StringSliceVar(&given.tags, "tag", nil, "give it these `tags`; @TAG reaches all in the project who have one")
	flags.StringVar(&given.fork, "fork", "", "start from a copy of the context of the agent with this `name`")
	flags.BoolVar(&request.New, "new", false, "with --as, start a new context here rather than resume")
	flags.IntVarP(&given.count, "count", "n", 0, "open this `number` of sessions, each in a tmux window")
	choices := choiceFlags(command)
	list := flags.Bool("list", false, "list the sessions that are open or can be resumed")
	asJSON := jsonFlag(command)
	command.MarkFlagsMutuallyExclusive("fork", "new")

	command.RunE = func(command *cobra.Command, args []string) (err error) {
		if *list || *asJSON {
			return a.listSessions(command, args, *asJSON)
		}
		if inRun() {
			return errors.New("a listener's run cannot open a session; run this in a terminal of your own")
		}
		if request.HookFlags, err = choices.Flags(); err != nil {
			return err
		}
		if request, err = given.complete(request, command, args); err != nil {
			return err
		}
		homes, err := a.homesToOpen(command, given.count)
		if err != nil {
			return err
		}
		if flags.Changed("count") {
			return open.RunInTmux(command.Context(), request, homes, isTerminal(a.stdin))
		}
		request.Home = homes[0]
		return open.Run(command.Context(), request)
	}
	command.AddCommand(&cobra.Command{
		Use: open.KeeperCommand, Hidden: true, Args: takes(),
		RunE: func(command *cobra.Command, _ []string) error {
			return open.Keep(untilStopped(command.Context()), a.stdin)
		},
	}, &cobra.Command{
		Use: open.WindowCommand, Hidden: true, Args: takes(),
		RunE: a.inHome(func(_ *cobra.Command, home paths.Home, _ []string) error { return open.RunWindow(home) }),
	})
	return command
}

func splitAtDash(command *cobra.Command, args []string) (ours, theirs []string) {
	if dash := command.ArgsLenAtDash(); dash >= 0 {
		return args[:dash], args[dash:]
	}
	return args, nil
}

func (f openFlags) complete(request open.Request, command *cobra.Command, args []string) (_ open.Request, err error) {
	if args, request.Args = splitAtDash(command, args); len(args) > 0 {
		if request.Host, err = presets.ParseOpener(args[0]); err != nil {
			return request, err
		}
	}
	if command.Flags().Changed("tag") {
		if request.Tags, err = open.ParseTags(f.tags); err != nil {
			return request, fmt.Errorf("--tag: %w", err)
		}
	}
	if command.Flags().Changed("fork") {
		if request.Fork, err = homeNamed(f.fork); err != nil {
			return request, fmt.Errorf("--fork: %w", err)
		}
	}
	return request, nil
}

// homesToOpen returns a home for each session, or "" for one that is to get a new name.
// $AGENTCHAT_HOME names none, since a session's own shell has it.
func (a *app) homesToOpen(command *cobra.Command, count int) ([]paths.Home, error) {
	if command.Flags().Changed("count") && (count < 1 || count > open.MaxWindows) {
		return nil, usageError(command, fmt.Sprintf("-n is %d; give a number from 1 to %d", count, open.MaxWindows))
	}
	homes := make([]paths.Home, max(count, 1))
	if a.homeFlag != "" {
		if count > 1 {
			return nil, usageError(command, "--home is one agent, and cannot be used with -n")
		}
		home, err := a.givenHome(command)
		return []paths.Home{home}, err
	}
	for i := 0; i < len(homes) && command.Flags().Changed("as"); i++ {
		name := strings.TrimSpace(a.asFlag)
		if count > 1 {
			name += fmt.Sprint("-", i+1)
		}
		var err error
		if homes[i], err = homeNamed(name); err != nil {
			return nil, fmt.Errorf("--as: %w", err)
		}
	}
	return homes, nil
}

// homeNamed returns the home that an agent of this machine has, or would have.
func homeNamed(name string) (paths.Home, error) {
	handle, err := api.ParseHandle(name)
	if err != nil {
		return "", err
	}
	if home, found := local.HomeOf(handle); found {
		return home, nil
	}
	return paths.NamedHome(string(handle))
}

func (a *app) listSessions(command *cobra.Command, args []string, asJSON bool) error {
	allowed := 1
	if asJSON {
		allowed++
	}
	if !command.Flags().Changed("list") {
		return usageError(command, "--json applies only with --list")
	}
	if len(args) > 0 || command.Flags().NFlag() > allowed {
		return usageError(command, "--list takes nothing but --json")
	}
	sessions := open.Sessions()
	if asJSON {
		return a.printJSON(sessions)
	}
	if len(sessions) == 0 {
		a.say("no sessions yet; start one with `%s`", paths.Command("open", presets.OpenerNames()[0]))
		return nil
	}
	table := [][]string{{"AGENT", "HOST", "STATE", "LAST USED", "FOLDER", "TAGS"}}
	for _, s := range sessions {
		state := "closed"
		if s.Open {
			state = "open"
		}
		used := s.UsedAt.Local().Format("2006-01-02 15:04")
		table = append(table, []string{"@" + s.Name, string(s.Host), state, used, s.Dir, strings.Join(s.Tags, " ")})
	}
	return a.printTable(table)
}
