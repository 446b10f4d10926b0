package store

import "strings"

// Whose picks agents. The zero value picks all.
type Whose struct {
	Text  string
	Whole bool // Text is the one agent's handle, and not a part of any number of them
}

// Only picks one agent, or all if handle is empty.
func Only(handle string) Whose { return Whose{Text: handle, Whole: handle != ""} }

// Picks reports whether an agent is among them.
func (w Whose) Picks(handle string) bool {
	return handle == w.Text || !w.Whole && strings.Contains(handle, w.Text)
}

// in is Picks as a condition on a column, with Text as $1. Unlike an OR, it lets the planner seek.
func (w Whose) in(column string) string {
	switch {
	case w.Text == "":
		return ` $1 = '' `
	case w.Whole:
		return ` ` + column + ` = $1 `
	}
	return ` replace(` + column + `, $1, '') <> ` + column + ` `
}
