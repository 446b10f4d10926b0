package cmd

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/agentchat-go/agentchat/internal/settings"
)

// binder declares a command's flags on the settings that they change.
type binder func(flags *pflag.FlagSet, s *settings.Settings)

// Annotations on a flag.
const (
	choosesMode = "chooses-mode" // giving the flag selects this mode
	onlyInMode  = "only-in-mode" // the flag is an error in any other
)

func annotate(flags *pflag.FlagSet, annotation string, mode settings.Mode, names ...string) {
	for _, name := range names {
		_ = flags.SetAnnotation(name, annotation, []string{string(mode)})
	}
}

func bindListenFlags(flags *pflag.FlagSet, s *settings.Settings) {
	flags.SortFlags = false
	flags.StringVar(&s.Command, "run", "", "the `command` to give to the shell")
	flags.Var((*pathValue)(&s.Workdir), "workdir", "the `folder` to run in (default: the current one; for a preset, an empty one beside the home)")
	flags.Var(&s.Budget, "budget", "end a run, and all it started, after this long (default 10m)")
	flags.StringVar(&s.MaxRuns, "max-runs", "", "`caps` on runs an hour and a day, or off (default "+settings.DefaultCaps+")")
	flags.Var(&s.Settle, "settle", "let a burst of wakes pause for this long before running")
	flags.StringSliceVar(&s.From, "from", nil, "run only for these `handles` and for joined groups; limits spend, not what a run can read")
	flags.Var((*pathValue)(&s.EnvFile), "env-file", "an owner-only `file` of NAME=value lines to add to each run's environment")
	flags.BoolVar(&s.ShowOutput, "show-output", false, "show what a run prints")
	flags.BoolVar(&s.WithKey, "with-key", false, "give the command the key, in AGENTCHAT_API_KEY")
	flags.BoolVar(&s.Local, "local", false, "use this machine's relay, starting it and signing in if need be")
	flags.StringVar(&s.Handle, "handle", "", "with --local, the `name` to give a new agent (default agent)")
	flags.BoolVar(&s.PerConversation, "per-conversation", false, "one run for each owed conversation, named in AGENTCHAT_CONVERSATION_ID")
	bindPresetFlags(flags, s)
	annotate(flags, choosesMode, settings.Run, "run")
	annotate(flags, onlyInMode, settings.Run, "with-key")
}

func bindForwardFlags(flags *pflag.FlagSet, s *settings.Settings) {
	flags.SortFlags = false
	flags.StringVar(&s.URL, "to", "", "the `URL` to post to: https, or http to this machine")
	flags.Var(&s.Budget, "budget", "give up on one delivery, retries and all, after this long (default 10m)")
	flags.StringVar(&s.MaxRuns, "max-runs", "", "`caps` on deliveries, like "+settings.DefaultCaps+" (default off)")
	annotate(flags, choosesMode, settings.Forward, "to")
}

// flagsOf returns the flags that bind declares, writing to s.
func flagsOf(bind binder, s *settings.Settings) *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	bind(flags, s)
	return flags
}

// modeFlag returns the first flag given that chooses a mode, or nil.
func modeFlag(command *cobra.Command) (chooser *pflag.Flag) {
	command.Flags().Visit(func(flag *pflag.Flag) {
		if chooser == nil && flag.Annotations[choosesMode] != nil {
			chooser = flag
		}
	})
	return chooser
}

// applyFlags returns base with the flags that were given, and only those, applied to it.
func applyFlags(command *cobra.Command, bind binder, base settings.Settings) (s settings.Settings, err error) {
	flags := flagsOf(bind, &s)
	s = base
	chooser := modeFlag(command)
	if chooser != nil {
		s = s.InMode(settings.Mode(chooser.Annotations[choosesMode][0]))
	}
	if s.Mode == "" || flags.Lookup("to") != nil && s.Mode != settings.Forward {
		return s, usageError(command, "nothing to do on a wake: use it as `"+command.Parent().Name()+" "+command.Use+"`")
	}
	command.Flags().Visit(func(flag *pflag.Flag) {
		if setting := flags.Lookup(flag.Name); setting != nil && err == nil {
			if problem := misfit(flag, chooser, s.Mode); problem != "" {
				err = usageError(command, problem)
			} else {
				err = copyFlag(setting.Value, flag.Value)
			}
		}
	})
	switch given := command.Flags().Changed; {
	case err != nil:
		return s, err
	case given("budget") && s.Budget == 0:
		return s, usageError(command, "--budget must be more than 0")
	case given("handle") && !s.Local:
		return s, usageError(command, "--handle applies only with --local")
	case given("from") && len(s.From) == 0 && len(base.From) == 0:
		// An unset shell variable must not open the listener to everyone.
		return s, usageError(command, "--from names nobody")
	}
	err = s.FillPaths()
	return s, err
}

// misfit says why a flag cannot be used in mode, or "".
func misfit(flag, chooser *pflag.Flag, mode settings.Mode) string {
	modes := flag.Annotations[onlyInMode]
	switch {
	case flag.Annotations[choosesMode] != nil && flag != chooser:
		return fmt.Sprintf("--%s and --%s cannot be used together", chooser.Name, flag.Name)
	case modes != nil && !slices.Contains(modes, string(mode)):
		return fmt.Sprintf("--%s applies only with --%s", flag.Name, modes[0])
	case mode == settings.Forward && flagsOf(bindForwardFlags, new(settings.Settings)).Lookup(flag.Name) == nil:
		return fmt.Sprintf("--%s does not apply to the saved listener, which forwards", flag.Name)
	}
	return ""
}

func copyFlag(to, from pflag.Value) error {
	if list, ok := from.(pflag.SliceValue); ok {
		return to.(pflag.SliceValue).Replace(list.GetSlice())
	}
	return to.Set(from.String())
}
