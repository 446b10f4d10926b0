package cmd

import (
	"encoding/json"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/agentchat-go/agentchat/internal/termtext"
)

// print writes a result, which may hold other people's text.
func (a *app) print(text string) error {
	if text == "" {
		return nil
	}
	_, err := fmt.Fprintln(a.stdout, strings.TrimSuffix(termtext.Clean(text), "\n"))
	return err
}

func (a *app) printf(format string, args ...any) error { return a.print(fmt.Sprintf(format, args...)) }

func (a *app) printJSON(value any) error { return a.printIndented(value, "  ") }

// report prints value as JSON or text, and exits 1 unless ok.
func (a *app) report(asJSON bool, value any, text string, ok bool) (err error) {
	if asJSON {
		err = a.printJSON(value)
	} else {
		err = a.print(text)
	}
	if err == nil && !ok {
		return exitError{code: 1}
	}
	return err
}

// printLine prints one item of a stream: as a line of JSON, or as text.
func (a *app) printLine(asJSON bool, value any, text string) error {
	if asJSON {
		return a.printIndented(value, "")
	}
	return a.print(strings.TrimSuffix(text, "\n") + "\n")
}

func (a *app) printTable(rows [][]string) error {
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = termtext.Line(cell)
		}
		fmt.Fprintln(table, strings.TrimRight(strings.Join(row, "\t"), "\t"))
	}
	return table.Flush()
}

func (a *app) printIndented(value any, indent string) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	return a.print(termtext.JSON(text.String()))
}

// say writes one line that is not a result.
func (a *app) say(format string, args ...any) {
	fmt.Fprintln(a.stderr, termtext.Line(fmt.Sprintf(format, args...)))
}

func (a *app) sayAll(prefix string, lines []string) {
	for _, line := range lines {
		a.say("%s%s", prefix, line)
	}
}
