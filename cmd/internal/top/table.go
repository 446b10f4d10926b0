package top

import "slices"

const (
	gap = 2
	// narrowWidth is a table's on 80 columns.
	narrowWidth = 80 - gutter - 1
)

// column is as wide as its widest cell, up to most. The one with no most takes what is left.
type column struct {
	title string
	most  int
}

// row is one thing in a list. Its key follows it as the list changes.
type row struct {
	key   string
	cells []line
}

// table is what a view has to show.
type table struct {
	columns []column
	rows    []row
	next    string // the page that follows
	total   int    // on all pages, if that is known
	empty   []string
}

func (t table) widths(total int) []int {
	widths := make([]int, len(t.columns))
	for i, c := range t.columns {
		widths[i] = len(c.title)
		for _, r := range t.rows {
			widths[i] = max(widths[i], r.cells[i].width())
		}
		// Limits are for 80 columns, and grow with the terminal.
		widths[i] = min(widths[i], c.most*total/narrowWidth)
	}
	rest := total - gap*(len(widths)-1)
	for _, width := range widths {
		rest -= width
	}
	widths[slices.IndexFunc(t.columns, func(c column) bool { return c.most == 0 })] = max(rest, 0)
	return widths
}

func join(cells []line, widths []int) (joined line) {
	for i, cell := range cells {
		joined = append(append(joined, cell.fit(widths[i])...), span{"  ", ""})
	}
	return joined[:len(joined)-1]
}
