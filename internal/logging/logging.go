// Package logging is how long-lived code writes to a log that it does not own.
package logging

// Func receives one line for each event, without a final newline.
type Func func(format string, args ...any)

// Discard is the Func that drops every line.
func Discard(string, ...any) {}

// Once lets a lasting condition be logged once, rather than each time that it is met.
type Once struct{ last string }

// IsNew reports whether condition differs from the last one.
func (o *Once) IsNew(condition string) bool {
	changed := condition != o.last
	o.last = condition
	return changed
}

// Reset says that the condition is over.
func (o *Once) Reset() { o.last = "" }
