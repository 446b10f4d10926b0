package proc

import "os"

// Info describes a live process.
type Info struct {
	PID, Parent int
	Name        string // of its program; the system may have cut it short
	Started     int64  // tells it from a later one with the same id
}

// Alive reports whether that very process still runs.
func (p Info) Alive() bool {
	now, found := Find(p.PID)
	return found && now.Started == p.Started
}

// Kill ends the process, unless its id is another's by now.
func (p Info) Kill() {
	if process, err := os.FindProcess(p.PID); err == nil && p.Alive() {
		_ = process.Kill()
	}
}
