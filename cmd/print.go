package cmd

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/agentchat-go/agentchat/internal/leaf/termtext"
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

// printJSONLine writes one item of a stream.
func (a *app) printJSONLine(value any) error { return a.printIndented(value, "") }

func (a *app) printIndented(value any, indent string) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	return a.print(text.String())
}

// say writes one line that is not a result.
func (a *app) say(format string, args ...any) {
	fmt.Fprintln(a.stderr, termtext.Line(fmt.Sprintf(format, args...)))
}
