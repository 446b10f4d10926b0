package cmd

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/agentchat-go/agentchat/internal/paths"
)

func jsonFlag(command *cobra.Command) *bool { return command.Flags().Bool("json", false, "print JSON") }

func checkRange(flag string, value, least, most int) error {
	if value < least || value > most {
		return fmt.Errorf("--%s is %d; give %d to %d", flag, value, least, most)
	}
	return nil
}

// onlyFlags refuses any flag of the command's own but the ones named. The first is the one that rules the others out.
func onlyFlags(command *cobra.Command, allowed ...string) (err error) {
	command.Flags().Visit(func(flag *pflag.Flag) {
		if flag.Name != "home" && flag.Name != "as" && !slices.Contains(allowed, flag.Name) {
			err = usageError(command, fmt.Sprintf("--%s does not apply with --%s", flag.Name, allowed[0]))
		}
	})
	return err
}

// switchFlag declares a flag that is on, off, or nil if it was not given.
func switchFlag(flags *pflag.FlagSet, target **bool, name, usage string) {
	flags.VarPF(switchValue{target}, name, "", usage).NoOptDefVal = "true"
}

type switchValue struct{ target **bool }

func (s switchValue) Set(text string) error {
	on, err := strconv.ParseBool(text)
	if err != nil {
		return errors.New("give true or false")
	}
	*s.target = &on
	return nil
}

func (s switchValue) String() string   { return strconv.FormatBool(*s.target != nil && **s.target) }
func (s switchValue) Type() string     { return "bool" }
func (s switchValue) IsBoolFlag() bool { return true }

// pathValue is a flag that holds an absolute path, or nothing.
type pathValue string

func (p *pathValue) Set(text string) error {
	if text = strings.TrimSpace(text); text == "" {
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

// pathsValue is a flag that gathers absolute paths. It takes one at a time, since a path may have a comma in it.
type pathsValue []string

func (p *pathsValue) Set(text string) error {
	var path pathValue
	err := path.Set(text)
	if path != "" {
		*p = append(*p, string(path))
	}
	return err
}

func (p *pathsValue) Replace(list []string) error {
	*p = list
	return nil
}

func (p *pathsValue) Append(text string) error { return p.Set(text) }
func (p *pathsValue) GetSlice() []string       { return *p }
func (p *pathsValue) String() string           { return strings.Join(*p, ", ") }
func (p *pathsValue) Type() string             { return "path" }
