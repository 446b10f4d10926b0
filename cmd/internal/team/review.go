package team

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/agentchat-go/agentchat/cmd/internal/teamfile"
)

// Differs reports whether a team file, or one of its role files, is not the copy that was approved.
func Differs(now, approved teamfile.Source) bool {
	return now.Path != approved.Path || now.Text != approved.Text || !maps.Equal(now.Roles, approved.Roles)
}

// Review says what a team would run. Of what was approved before, it shows only the parts that have changed,
// each in full. Before is zero the first time.
func Review(now, before teamfile.Team) string {
	if now.Path != before.Path {
		before = teamfile.Team{}
	}
	earlier, later := partsOf(before), partsOf(now)
	var text strings.Builder
	for _, p := range later {
		if i := slices.IndexFunc(earlier, p.sameTitle); i < 0 {
			p.write(&text, p.lines, "")
		} else if !slices.Equal(p.lines, earlier[i].lines) {
			p.write(&text, earlier[i].lines, " (changed)")
		}
	}
	for _, p := range earlier {
		if !slices.ContainsFunc(later, p.sameTitle) {
			fmt.Fprintf(&text, "%s is no longer in the file\n", p.title)
		}
	}
	if text.Len() == 0 {
		return "Only comments or the layout have changed.\n"
	}
	return text.String()
}

// part is the team's own keys, an agent or a trigger.
type part struct {
	title string
	lines []string
}

func (p part) sameTitle(other part) bool { return p.title == other.title }

// write marks the lines that have come and gone.
func (p part) write(text *strings.Builder, before []string, note string) {
	text.WriteString(p.title + note + "\n")
	had, has := setOf(before), setOf(p.lines)
	for _, line := range p.lines {
		mark := "+"
		if had[line] {
			mark = " "
		}
		fmt.Fprintf(text, "  %s %s\n", mark, line)
	}
	for _, line := range before {
		if !has[line] {
			fmt.Fprintf(text, "  - %s\n", line)
		}
	}
}

func setOf(lines []string) map[string]bool {
	set := map[string]bool{}
	for _, line := range lines {
		set[line] = true
	}
	return set
}

func partsOf(t teamfile.Team) []part {
	if t.Path == "" {
		return nil
	}
	parts := []part{{"The team, in " + visible(t.Folder()), t.Keys}}
	for _, a := range t.Agents {
		lines := slices.Clone(a.Keys)
		for line := range strings.Lines(a.Role) {
			lines = append(lines, "| "+visible(strings.TrimSuffix(line, "\n")))
		}
		parts = append(parts, part{a.Handle.At(), lines})
	}
	for _, trigger := range t.Triggers {
		parts = append(parts, part{"The trigger " + trigger.Name, trigger.Keys})
	}
	return parts
}

// visible spells out the characters that a model reads and a terminal does not show.
func visible(text string) string {
	var shown strings.Builder
	for _, r := range text {
		if r == '\t' || unicode.IsPrint(r) && !unicode.Is(unicode.Variation_Selector, r) {
			shown.WriteRune(r)
		} else {
			fmt.Fprintf(&shown, "<%U>", r)
		}
	}
	return shown.String()
}
