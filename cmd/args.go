package cmd

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/internal/safefile"
)

// takes accepts exactly the named arguments. A last name that ends in "..." may repeat.
func takes(names ...string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) < len(names) {
			return usageError(command, "missing "+strings.TrimSuffix(names[len(args)], "..."))
		}
		if len(args) > len(names) && (len(names) == 0 || !strings.HasSuffix(names[len(names)-1], "...")) {
			return usageError(command,
				fmt.Sprintf("unexpected argument %.40q (a value with spaces needs quotes)", args[len(names)]))
		}
		return nil
	}
}

// takesUpTo accepts the named arguments, or fewer.
func takesUpTo(names ...string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		return takes(names[:min(len(names), len(args))]...)(command, args)
	}
}

func (a *app) readStdin() (string, error) {
	text, err := safefile.Text(a.stdin)
	if err != nil {
		return "", fmt.Errorf("cannot read standard input: %w", err)
	}
	return string(text), nil
}

// orStdin returns text, or standard input if that is "-".
func (a *app) orStdin(text string) (string, error) {
	if text == "-" {
		return a.readStdin()
	}
	return text, nil
}
