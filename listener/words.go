package listener

import (
	"fmt"
	"strings"
	"time"
)

// Span writes a duration as a person would: 40ms, 1.2s, 10m, 1h30m.
func Span(d time.Duration) string {
	switch {
	case d < time.Second:
		d = d.Round(time.Millisecond)
	case d < 10*time.Second:
		d = d.Round(100 * time.Millisecond)
	case d < time.Hour:
		d = d.Round(time.Second)
	default:
		d = d.Round(time.Minute)
	}
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}

// Count writes a number with its noun: "1 run", "2 runs".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Logf receives one line per event, without a final newline.
type Logf func(format string, args ...any)

// notice says a lasting condition once rather than each time that it is met.
type notice struct{ said string }

// isNew reports whether condition differs from the one last seen. Pass "" when it is over.
func (n *notice) isNew(condition string) bool {
	changed := condition != n.said
	n.said = condition
	return changed
}
