// Package memory keeps a process that mostly waits small.
package memory

import "runtime/debug"

// Trim gives back what a resting process does not need: its free heap, and on Linux the pages
// of its own program, most of which only start-up touched. Those come back from the page cache when used.
func Trim() {
	debug.FreeOSMemory()
	unmapProgram()
}
