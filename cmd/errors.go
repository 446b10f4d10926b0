package cmd

import (
	"fmt"
	"io"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/agentchat-go/agentchat/internal/termtext"
)

// exitError ends the program with a code of its own. Without a cause it prints nothing: the command has said it all.
type exitError struct {
	code  int
	cause error
}

func (e exitError) Error() string {
	if e.cause == nil {
		return ""
	}
	return e.cause.Error()
}

func usageError(command *cobra.Command, problem string) error {
	return fmt.Errorf("%s; see `%s --help`", problem, command.CommandPath())
}

// printError gives the cause, and then each remedy on a line of its own.
//
// An error's text is "cause; remedy", here and on the relay, since it also goes into logs, tools' answers and
// JSON as one line. A semicolon inside quotes or brackets is not one of ours.
func printError(w io.Writer, err error) {
	clause := regexp.MustCompile("(?:\"(?:[^\"\\\\]|\\\\.)*\"|`[^`]*`|\\([^()]*\\)|[^;]|;\\S)+")
	label := "agentchat: "
	for _, text := range clause.FindAllString(termtext.Line(err.Error()), -1) {
		fmt.Fprintln(w, label+text)
		label = "hint:"
	}
}
