// Package termtext makes other people's text safe to print on a terminal.
package termtext

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

// Clean removes escape sequences, control characters other than newline and tab,
// and the overrides that make text display in another order than it has.
func Clean(text string) string {
	// Line by line, so that a sequence left open cannot swallow the lines after it.
	lines := strings.Split(strings.ToValidUTF8(text, "\uFFFD"), "\n")
	for i, line := range lines {
		lines[i] = strings.Map(dropControl, ansi.Strip(line))
	}
	return strings.Join(lines, "\n")
}

// Line is Clean for text that must stay on one line.
func Line(text string) string {
	return strings.NewReplacer("\n", " ", "\t", " ").Replace(strings.TrimSpace(Clean(text)))
}

// JSON makes encoded JSON as safe without changing its value: what Clean would remove is escaped.
func JSON(encoded string) string {
	var safe strings.Builder
	for _, r := range encoded {
		if r > ' ' && dropControl(r) < 0 { // JSON has the lower ones only as white space
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

func dropControl(r rune) rune {
	reorders := r >= '\u202A' && r <= '\u202E' || r >= '\u2066' && r <= '\u2069'
	if reorders || unicode.IsControl(r) && r != '\t' {
		return -1
	}
	return r
}
