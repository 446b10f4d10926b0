package proc

import (
	"os"
	"strconv"
	"strings"
)

// Find describes the live process with this id.
func Find(pid int) (Info, bool) {
	s, found := readStat(pid)
	if found && s.threads == 0 {
		// The first thread was released during the read. After an exec, another has taken its place.
		s, found = readStat(pid)
	}
	// The other threads of a killed process still hold its locks and sockets, and one that calls exec goes on.
	if !found || s.firstThreadEnded && s.threads <= 1 {
		return Info{}, false
	}
	return Info{PID: pid, Parent: s.parent, Name: s.name, Started: s.started}, true
}

// Dir returns a process's current folder, or "" if that is not known.
func Dir(pid int) string {
	dir, _ := os.Readlink("/proc/" + strconv.Itoa(pid) + "/cwd")
	return dir
}

// Args returns a process's command line, or nil if that is not known.
func Args(pid int) []string {
	line, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cmdline")
	return strings.FieldsFunc(string(line), func(r rune) bool { return r == 0 })
}
