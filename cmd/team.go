package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/install"
	"github.com/agentchat-go/agentchat/cmd/internal/local"
	"github.com/agentchat-go/agentchat/cmd/internal/team"
	"github.com/agentchat-go/agentchat/cmd/internal/teamfile"
	"github.com/agentchat-go/agentchat/internal/checkout"
	"github.com/agentchat-go/agentchat/internal/config"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/internal/rundir"
	"github.com/agentchat-go/agentchat/internal/words"
	"github.com/agentchat-go/agentchat/presets"
	"github.com/agentchat-go/agentchat/service"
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
			remedy = "this machine has no team yet, so start one with `" + paths.Command("team", "up") + "`"
		}
		if len(args) > 0 {
			return "", fmt.Errorf("no team has the project %.64q; %s", args[0], remedy)
		}
		file, err := findFile()
		if err != nil {
			return "", fmt.Errorf("there is no %s here, so name a PROJECT; %s", teamfile.Name, remedy)
		}
		if dir, found := team.From(file); found {
			return dir, nil
		}
		return "", fmt.Errorf("the team of %s has not been started; run `%s`", file, paths.Command("team", "up"))
	}
}

// checkNotInRun keeps a run from approving what its team runs, and from waiting for its own end.
func checkNotInRun() error {
	if os.Getenv(rundir.IDVariable) != "" {
		return errors.New("a run cannot start, change or stop a team; ask its owner to")
	}
	return nil
}

func (a *app) teamInitCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "init",
		Short: "Write an " + teamfile.Name + " with a planner, a coder and a reviewer",
		Args:  takes(),
	}
	chosen := command.Flags().StringSlice("preset", nil,
		"the coding agent's `name`, and perhaps another for the reviewer (default: those on PATH)")
	command.RunE = func(*cobra.Command, []string) error {
		folder, err := filepath.Abs(".")
		if err != nil {
			return err
		}
		here, outside := checkout.Find(folder)
		folder = cmp.Or(here.Root, folder)
		names, err := starterPresets(*chosen)
		if err != nil {
			return err
		}
		project := cmp.Or(here.Project, teamfile.ProjectNameFor(filepath.Base(folder)))
		starter := teamfile.NewStarter(project, names, func(handle api.Handle) bool {
			other, inATeam := team.Having(handle)
			_, named := local.HomeOf(handle)
			return (inATeam || named) && other.Project() != project
		})
		path := filepath.Join(folder, teamfile.Name)
		if err := writeStarter(path, starter); err != nil {
			return err
		}
		err = a.printf("wrote %s, with %s, %s and %s on %s", path,
			starter.Planner.At(), starter.Coder.At(), starter.Reviewer.At(), strings.Join(names, " and "))
		if outside != nil {
			a.say("warning: the coder needs a git repository with a commit; run `git init` and commit, before the team starts")
		}
		a.say("read it, then run `%s` and `%s`",
			paths.Command("team", "up"), paths.Command("ask", starter.Planner.At(), "add an orders page"))
		return err
	}
	return command
}

// starterPresets returns one or two presets that can work in a sandbox.
func starterPresets(chosen []string) ([]string, error) {
	if len(chosen) > 2 {
		return nil, errors.New("--preset takes one name, or two")
	}
	for i, typed := range chosen {
		chosen[i] = strings.ToLower(strings.TrimSpace(typed))
		if !slices.Contains(presets.Names(), chosen[i]) {
			return nil, fmt.Errorf("%.40q is not a preset; use %s", typed, presets.Choice())
		}
		if !presets.CanWork(chosen[i]) {
			return nil, fmt.Errorf("--preset %s has no profile work, which the starter team needs; start with another, "+
				"and edit the file", chosen[i])
		}
	}
	if len(chosen) == 0 {
		chosen = presets.Workers(os.Environ())
	}
	if len(chosen) == 0 {
		return nil, errors.New("no coding agent that can work in a sandbox is on PATH; install one, or name one with --preset")
	}
	return chosen[:min(2, len(chosen))], nil
}

func writeStarter(path string, starter teamfile.Starter) error {
	text, err := starter.Text()
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s is there already; edit it, or start it with `%s`", path, paths.Command("team", "up"))
	}
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

func (a *app) teamStatusCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "status [PROJECT]",
		Short: "Show whether the team is up, and what each agent is doing",
		Long:  "Show whether the team is up, and what each agent is doing. It exits 1 if the team is down, or an agent has a fault.",
	}
	find, asJSON := startedTeam(command), jsonFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		dir, err := find(args)
		if err != nil {
			return err
		}
		status, err := teamStatus(command.Context(), dir)
		if err != nil {
			return err
		}
		if !*asJSON {
			if err := a.printTeam(status); err != nil {
				return err
			}
		}
		return a.report(*asJSON, status, "", status.Healthy())
	}
	return command
}

func teamStatus(ctx context.Context, dir team.Dir) (team.Status, error) {
	state, err := dir.Load()
	if err != nil {
		return team.Status{}, err
	}
	if state.Approved.Path == "" {
		return team.Status{}, fmt.Errorf("team %s was never wholly set up; run `%s` again", dir.Project(), paths.Command("team", "up"))
	}
	approved, err := teamReader().Parse(state.Approved)
	if err != nil {
		return team.Status{}, fmt.Errorf("the approved copy of %w", err)
	}
	status, err := team.Examine(ctx, dir, approved)
	present, unreadable := teamReader().Read(approved.Path)
	status.Changed = unreadable != nil || team.Differs(present.Source, state.Approved)
	installed, _ := service.Inspect(ctx, install.TeamService(string(dir)))
	status.Installed = installed.Installed
	return status, err
}

func (a *app) printTeam(status team.Status) error {
	up := paths.Command("team", "up")
	state := fmt.Sprintf("is down; `%s` starts it", up)
	switch process := status.Process; {
	case process != nil && process.Service:
		state = fmt.Sprintf("is up, as a service (pid %d)", process.PID)
	case process != nil:
		state = fmt.Sprintf("is up, in the foreground (pid %d)", process.PID)
	case status.Installed:
		state = fmt.Sprintf("is down, although its service is installed; see its log, and run `%s`", up)
	}
	lines := []string{"team " + status.Project + " " + state, "log: " + status.Log}
	if status.MaxCostUSD > 0 {
		lines = append(lines, fmt.Sprintf("$%.2f of $%.2f spent in the last 24h", status.CostUSD, status.MaxCostUSD))
	}
	if status.Changed {
		lines = append(lines, fmt.Sprintf("%s or a role has changed since it was approved; `%s` shows how", status.File, up))
	}
	if err := a.print(strings.Join(lines, "\n")); err != nil {
		return err
	}
	return a.printTable(status.Table())
}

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
		a.say("waiting for %s in flight; Ctrl-C changes nothing, and --now does not wait", words.Count(status.InFlight(), "run"))
	}
	return dir.Finish(ctx)
}
