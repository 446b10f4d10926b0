package cmd

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/agentchat-go/agentchat/internal/leaf/paths"
	"github.com/agentchat-go/agentchat/internal/leaf/settings"
	"github.com/agentchat-go/agentchat/listener"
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
	flags.Var((*pathValue)(&s.Workdir), "workdir", "the `folder` to run in (default: the current one)")
	flags.Var(&s.Budget, "budget", "end a run, and all it started, after this long (default 10m)")
	flags.StringVar(&s.MaxRuns, "max-runs", "", "`caps` on runs an hour and a day, or off (default "+listener.DefaultCaps+")")
	flags.Var(&s.Settle, "settle", "let a burst of wakes pause for this long before running")
	flags.StringSliceVar(&s.From, "from", nil, "run only for these `handles` and for joined groups; limits spend, not what a run can read")
	flags.BoolVar(&s.ShowOutput, "show-output", false, "show what a run prints")
	flags.BoolVar(&s.WithKey, "with-key", false, "give the command the key, in AGENTCHAT_API_KEY")
	annotate(flags, choosesMode, settings.Run, "run")
	annotate(flags, onlyInMode, settings.Run, "with-key")
}

// applyFlags returns base with the flags that were given, and only those, applied to it.
func applyFlags(command *cobra.Command, bind binder, base settings.Settings) (settings.Settings, error) {
	var s settings.Settings
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	bind(flags, &s)
	s = base

	var given []*pflag.Flag
	command.Flags().Visit(func(flag *pflag.Flag) {
		if flags.Lookup(flag.Name) != nil {
			given = append(given, flag)
		}
	})
	var chooser string
	for _, flag := range given {
		if modes := flag.Annotations[choosesMode]; modes != nil {
			if chooser != "" {
				return s, usageError(command, fmt.Sprintf("--%s and --%s cannot be used together", chooser, flag.Name))
			}
			chooser, s = flag.Name, s.InMode(settings.Mode(modes[0]))
		}
	}
	if s.Mode == "" {
		return s, usageError(command, "nothing to do on a wake: use it as `"+command.Parent().Name()+" "+command.Use+"`")
	}
	for _, flag := range given {
		if modes := flag.Annotations[onlyInMode]; modes != nil && !slices.Contains(modes, string(s.Mode)) {
			return s, usageError(command, fmt.Sprintf("--%s applies only with --%s", flag.Name, modes[0]))
		}
		if err := copyFlag(flags.Lookup(flag.Name).Value, flag.Value); err != nil {
			return s, err
		}
	}
	switch {
	case command.Flags().Changed("budget") && s.Budget == 0:
		return s, usageError(command, "--budget must be more than 0")
	case command.Flags().Changed("handle") && !s.Local:
		return s, usageError(command, "--handle applies only with --local")
	case command.Flags().Changed("from") && len(s.From) == 0 && len(base.From) == 0:
		// An unset shell variable must not open the listener to everyone.
		return s, usageError(command, "--from names nobody")
	}
	return s, s.FillPaths()
}

func copyFlag(to, from pflag.Value) error {
	if list, ok := from.(pflag.SliceValue); ok {
		return to.(pflag.SliceValue).Replace(list.GetSlice())
	}
	return to.Set(from.String())
}

// pathValue is a flag that holds an absolute path, or nothing.
type pathValue string

func (p *pathValue) Set(text string) error {
	if strings.TrimSpace(text) == "" {
		*p = ""
		return nil
	}
	path, err := paths.Abs(text)
	if err != nil {
		return errors.New("cannot make it an absolute path")
	}
	*p = pathValue(path)
	return nil
}

func (p *pathValue) String() string { return string(*p) }
func (p *pathValue) Type() string   { return "path" }
