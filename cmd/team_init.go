package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/cmd/internal/local"
	"github.com/agentchat-go/agentchat/cmd/internal/team"
	"github.com/agentchat-go/agentchat/cmd/internal/teamfile"
	"github.com/agentchat-go/agentchat/internal/checkout"
	"github.com/agentchat-go/agentchat/internal/paths"
	"github.com/agentchat-go/agentchat/presets"
)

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
			a.say("warning: the coder needs a git repository with a commit; " +
				"run `git init` and commit, before the team starts")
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
		return nil, errors.New("no coding agent that can work in a sandbox is on PATH; " +
			"install one, or name one with --preset")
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
