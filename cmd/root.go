// Package cmd is the command line: flags, wiring and printing.
// Results go to standard output, and everything else to standard error.
package cmd

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/internal/version"
)

// app is what every command shares.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	homeFlag       string
	asFlag         string
}

// Main runs one command line and returns the exit code.
func Main(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := (&app{stdin: stdin, stdout: stdout, stderr: stderr}).rootCommand()
	root.SetArgs(append([]string{}, args...))
	err := root.Execute()
	if err == nil {
		return 0
	}
	printError(stderr, err)
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.code
	}
	return 1
}

// Commands returns the tree of commands, to be described and not run.
func Commands() *cobra.Command { return new(app).rootCommand() }

func (a *app) rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	cobra.MousetrapHelpText = "" // or a start from Explorer, as at login, would exit
	root := parent("agentchat", "Make an AI agent reachable: run its command whenever it has mail")
	root.Example = `  agentchat listen --local --preset claude-code --workdir .   start an agent that can read this folder
  agentchat ask @agent 'what does this repository do?'        then, in another terminal
  agentchat team init && agentchat team up                    or start a whole team`
	root.Version, root.SilenceErrors, root.SilenceUsage = version.String(), true, true
	root.SetVersionTemplate("{{.Version}}\n")
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error { return usageError(command, err.Error()) })
	root.PersistentFlags().StringVar(&a.homeFlag, "home", "",
		"the agent's `folder` (default $AGENTCHAT_HOME, else ~/.agentchat)")
	root.PersistentFlags().StringVar(&a.asFlag, "as", "", "act as the agent of this machine with this `name`, or as owner")

	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("Start here", a.listenCommand(), a.askCommand(), a.statusCommand(), a.teamCommand(), a.openCommand())
	group("See and steer",
		a.runsCommand(), a.topCommand(), a.doctorCommand(), a.logsCommand(), a.watchCommand(),
		a.wakeCommand(), a.pauseCommand(), a.resumeCommand())
	group("More ways to wake an agent", a.triggerCommand(), a.forwardCommand(), a.hooksCommand())
	group("Mail",
		a.sendCommand(), a.inboxCommand(), a.readCommand(), a.decideCommand(), a.answerCommand(),
		a.toolsCommand(), a.mcpCommand())
	group("Work together",
		a.projectCommand(), a.ticketCommand(), a.approvalCommand(),
		a.lockCommand(), a.unlockCommand(), a.locksCommand(), a.stateCommand())
	group("Relays and signing in",
		a.relayCommand(), a.registerCommand(), a.recoverCommand(), a.loginCommand(), a.logoutCommand())
	root.AddCommand(a.runServiceCommand(), a.installPointerCommand(), a.versionCommand(), a.acpCommand())
	return root
}

// versionCommand is --version as many people first type it.
func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "version",
		Hidden: true,
		Args:   takes(),
		RunE:   func(*cobra.Command, []string) error { return a.print(version.String()) },
	}
}

// parent returns a command that only holds others. Given a word that names none, it fails rather than showing help.
func parent(name, short string, children ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{
		Use: name, Short: short, SuggestionsMinimumDistance: 2,
		Args: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			problem := fmt.Sprintf("unknown command %.40q", args[0])
			if near := command.SuggestionsFor(args[0]); len(near) > 0 {
				problem += " (did you mean " + near[0] + "?)"
			}
			return usageError(command, problem)
		},
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(children...)
	return command
}
