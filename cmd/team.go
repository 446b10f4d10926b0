package cmd

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/cmd/internal/install"
	"github.com/agentchat-go/agentchat/cmd/internal/team"
	"github.com/agentchat-go/agentchat/cmd/internal/teamfile"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/words"
)

func (a *app) teamCommand() *cobra.Command {
	command := parent("team", "Run a team of agents from one file, "+teamfile.Name,
		a.teamInitCommand(), a.teamUpCommand(), a.teamStatusCommand(), a.teamDownCommand(),
		a.teamInviteCommand(), a.teamJoinCommand(), a.teamServiceCommand())
	command.Example = `  agentchat team init
  agentchat team up
  agentchat ask @planner 'add an orders page'`
	command.PersistentPreRunE = func(command *cobra.Command, _ []string) error {
		if command.Flags().Changed("home") || command.Flags().Changed("as") {
			return usageError(command, "--home and --as do not apply to a team, whose agents are those of its file")
		}
		return nil
	}
	return command
}

func teamReader() teamfile.Reader {
	return teamfile.Reader{
		ListenFlags:  bindListenFlags,
		TriggerFlags: bindTriggerFlags,
		CheckRunner: func(home paths.Home, settings config.Agent) error {
			_, err := newRunner(home, settings)
			return err
		},
	}
}

// teamFileFlag gives a command --file, and returns the function that finds the team file.
func teamFileFlag(command *cobra.Command) func() (string, error) {
	var file pathValue
	command.Flags().Var(&file, "file", "the team `file` (default "+teamfile.Name+", here or further up in the checkout)")
	return func() (string, error) {
		if info, err := os.Stat(string(file)); file == "" || err == nil && info.IsDir() {
			return teamfile.Find(cmp.Or(string(file), "."))
		}
		return filepath.Join(paths.Real(filepath.Dir(string(file))), filepath.Base(string(file))), nil
	}
}

// startedTeam gives a command --file and an optional PROJECT, and returns the function that finds that team's folder.
// It reads no team file, so a team can be seen and stopped whatever has become of that.
func startedTeam(command *cobra.Command) func(args []string) (team.Dir, error) {
	findFile := teamFileFlag(command)
	command.Args = takesUpTo("PROJECT")
	return func(args []string) (team.Dir, error) {
		var projects []string
		for _, dir := range team.All() {
			if len(args) > 0 && strings.EqualFold(args[0], dir.Project()) {
				return dir, nil
			}
			projects = append(projects, dir.Project())
		}
		remedy := "choose one of this machine's teams: " + strings.Join(projects, ", ")
		if len(projects) == 0 {
			remedy = fmt.Sprintf("this machine has no team yet, so start one with `%s` and `%s`",
				paths.Command("team", "init"), paths.Command("team", "up"))
		}
		if len(args) > 0 {
			return "", fmt.Errorf("no team has the project %.64q; %s", args[0], remedy)
		}
		file, err := findFile()
		if err != nil {
			return "", fmt.Errorf("there is no %s here, and no PROJECT was named; %s", teamfile.Name, remedy)
		}
		if dir, found := team.From(file); found {
			return dir, nil
		}
		return "", fmt.Errorf("the team of %s has not been started; run `%s`", file, paths.Command("team", "up"))
	}
}

// checkNotInRun keeps a run from approving what its team runs, and from waiting for its own end.
func checkNotInRun() error { return notInRun("start, change or stop a team") }

func (a *app) teamDownCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "down [PROJECT]",
		Short: "Let the runs in flight finish, and stop the team; all data is kept",
		Long: "Let the runs in flight finish, then stop the team and remove its service, if it has one.\n" +
			"Agents, mail, tickets and worktrees are kept, and `team up` goes on from there.",
	}
	find := startedTeam(command)
	now := command.Flags().Bool("now", false, "stop the runs in flight rather than let them finish")
	command.RunE = func(command *cobra.Command, args []string) error {
		dir, err := find(args)
		if err = cmp.Or(checkNotInRun(), err); err != nil {
			return err
		}
		ctx := command.Context()
		process, err := dir.Inspect(ctx)
		if err == nil && process != nil && !*now {
			err = a.finishTeam(ctx, dir)
		}
		if err != nil {
			return err
		}
		removed, err := install.RemoveTeam(ctx, string(dir))
		if err = cmp.Or(err, dir.Stop(ctx)); err != nil {
			return err
		}
		switch {
		case removed:
			return a.printf("team %s is down, and its service is removed; all data is kept", dir.Project())
		case process == nil:
			return a.printf("team %s was not up", dir.Project())
		}
		return a.printf("team %s is down; all data is kept", dir.Project())
	}
	return command
}

func (a *app) finishTeam(ctx context.Context, dir team.Dir) error {
	if status, _ := teamStatus(ctx, dir); status.InFlight() > 0 {
		a.say("waiting for %s in flight; Ctrl-C changes nothing, and --now does not wait",
			words.Count(status.InFlight(), "run"))
	}
	return dir.Finish(ctx)
}
