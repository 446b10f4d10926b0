// Package dialogue puts questions to the person at the terminal.
package dialogue

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// Dialogue reads answers from one stream and writes questions to another.
type Dialogue struct {
	// Interactive is false when nobody is there to answer, as in a script.
	Interactive bool
	in          *bufio.Reader
	out         io.Writer
	terminal    *os.File
}

// New returns a dialogue that is interactive if in is a terminal.
func New(in io.Reader, out io.Writer) *Dialogue {
	d := &Dialogue{in: bufio.NewReader(in), out: out}
	if file, ok := in.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		d.Interactive, d.terminal = true, file
	}
	return d
}

// Say writes a line that needs no answer.
func (d *Dialogue) Say(format string, args ...any) { fmt.Fprintf(d.out, format+"\n", args...) }

// Line asks for one line.
func (d *Dialogue) Line(question string) (string, error) {
	fmt.Fprint(d.out, question+": ")
	answer, err := d.in.ReadString('\n')
	if d.terminal == nil {
		fmt.Fprintln(d.out)
	}
	if err != nil && answer == "" {
		return "", errors.New("the input ended without an answer")
	}
	return strings.TrimSpace(answer), nil
}

// Secret asks for one line without showing it.
func (d *Dialogue) Secret(question string) (string, error) {
	if d.terminal == nil {
		return d.Line(question)
	}
	fmt.Fprint(d.out, question+": ")
	answer, err := term.ReadPassword(int(d.terminal.Fd()))
	fmt.Fprintln(d.out)
	return strings.TrimSpace(string(answer)), err
}

// Confirm returns nil only if a person agrees to the consequence. A script must have said --yes.
func (d *Dialogue) Confirm(consequence string) error {
	if !d.Interactive {
		return fmt.Errorf("%s; add --yes if that is what you want", consequence)
	}
	answer, _ := d.Line(strings.ToUpper(consequence[:1]) + consequence[1:] + ". Go on? [y/N]")
	if answer = strings.ToLower(answer); answer != "y" && answer != "yes" {
		return errors.New("nothing was changed")
	}
	return nil
}
