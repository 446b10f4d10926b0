package cmd

import (
	"errors"
	"io/fs"
	"math"
	"os"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/cmd/internal/eventlog"
	"github.com/agentchat-go/agentchat/cmd/internal/local"
	"github.com/agentchat-go/agentchat/internal/paths"
)

func (a *app) logsCommand() *cobra.Command {
	command := &cobra.Command{Use: "logs", Short: "Show the listener's log", Args: takes()}
	follow := command.Flags().BoolP("follow", "f", false, "keep showing new lines")
	lines := command.Flags().IntP("lines", "n", 50, "start this many lines from the end")
	asJSON := jsonFlag(command)
	command.RunE = a.inHome(func(command *cobra.Command, home paths.Home, _ []string) error {
		if err := checkRange("lines", *lines, 0, math.MaxInt32); err != nil {
			return err
		}
		if _, err := os.Stat(home.Log()); errors.Is(err, fs.ErrNotExist) {
			a.sayNoLog(home)
			if !*follow {
				return nil
			}
		}
		return eventlog.Tail(untilStopped(command.Context()), home.Log(), *lines, *follow, func(line string) error {
			return a.printLine(*asJSON, eventlog.Parse(line), line)
		})
	})
	return command
}

func (a *app) sayNoLog(home paths.Home) {
	if local.IsOwner(home) {
		a.say("@owner has no log; `%s` shows an agent's log, and `%s` shows where a team's is",
			paths.Command("--as", "NAME", "logs"), paths.Command("team", "status"))
		return
	}
	a.say("no listener has logged anything in %s; `%s` checks why", home, home.Command("doctor"))
}
