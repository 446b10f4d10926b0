package top

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/agentchat-go/agentchat/api"
	"github.com/agentchat-go/agentchat/internal/termtext"
)

// Looks of top's own, beside the feed's tones.
const (
	faint    api.Tone = "faint"
	bold     api.Tone = "bold"
	selected api.Tone = "selected"
)

// span is text with one look. It may be anyone's: render is the only way to the screen, and cleans it.
type span struct {
	text string
	tone api.Tone
}

// line is what one row of the screen, or one cell, holds.
type line []span

func plain(text string) line                { return line{{text, ""}} }
func toned(tone api.Tone, text string) line { return line{{text, tone}} }

// fit returns l cleaned, and cut or padded to a width.
func (l line) fit(width int) (fitted line) {
	for _, s := range l {
		if width <= 0 {
			break
		}
		s.text = strings.NewReplacer("\n", " ", "\t", " ").Replace(termtext.Clean(s.text))
		s.text = ansi.Truncate(s.text, width, "…")
		fitted, width = append(fitted, s), width-ansi.StringWidth(s.text)
	}
	return append(fitted, span{strings.Repeat(" ", max(width, 0)), ""})
}

func (l line) width() (width int) {
	for _, s := range l {
		width += ansi.StringWidth(s.text)
	}
	return width
}

// render uses the terminal's own sixteen colours, which suit its background whichever that is.
func (l line) render(width int, colour bool) string {
	looks := map[api.Tone]string{faint: "2", bold: "1", selected: "1;7", api.ToneBad: "1"}
	if colour {
		looks[api.ToneGood], looks[api.ToneBusy], looks[api.ToneWarning], looks[api.ToneBad] = "32", "36", "33", "1;31"
	}
	var out strings.Builder
	for _, s := range l.fit(width) {
		if look := looks[s.tone]; look != "" {
			s.text = "\x1b[" + look + "m" + s.text + ansi.ResetStyle
		}
		out.WriteString(s.text)
	}
	return out.String()
}

// paragraph wraps text under an indent, so that nothing in it can pass for a line of top's own.
func paragraph(text string, width int) (lines []line) {
	text = strings.ReplaceAll(termtext.Clean(text), "\t", "    ")
	for one := range strings.SplitSeq(ansi.Wrap(text, max(width-4, 10), ""), "\n") {
		lines = append(lines, plain("  "+one))
	}
	return lines
}

// brief writes a length of time in its largest unit, or below ten of those in two.
func brief(d time.Duration) string {
	units := []struct {
		size time.Duration
		name string
	}{{24 * time.Hour, "d"}, {time.Hour, "h"}, {time.Minute, "m"}, {time.Second, "s"}}
	for i, unit := range units[:3] {
		if whole, rest := d/unit.size, d%unit.size/units[i+1].size; whole >= 10 || whole > 0 && rest == 0 {
			return fmt.Sprintf("%d%s", whole, unit.name)
		} else if whole > 0 {
			return fmt.Sprintf("%d%s%d%s", whole, unit.name, rest, units[i+1].name)
		}
	}
	return fmt.Sprintf("%ds", max(d/time.Second, 0))
}

func clock(t api.Time, now time.Time) string {
	if local := t.Local(); local.Format(time.DateOnly) != now.Local().Format(time.DateOnly) {
		return local.Format("Mon 15:04")
	}
	return t.Local().Format(time.TimeOnly)
}

func handles(names []string) string { return "@" + strings.Join(names, " @") }

func numbers(list []int64) string {
	var text strings.Builder
	for _, n := range list {
		fmt.Fprintf(&text, "#%d ", n)
	}
	return strings.TrimSpace(text.String())
}

// blankIfZero keeps a column quiet unless it has something to say.
func blankIfZero[N int | int64](n *N) string {
	if *cmp.Or(n, new(N)) == 0 {
		return ""
	}
	return fmt.Sprint(*n)
}
