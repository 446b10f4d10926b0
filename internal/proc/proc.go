// Package proc runs a command so that nothing it starts outlives it, its budget, or this process.
//
// On Unix the program starts itself again as a supervisor, so every main that calls Run, a test's
// too, must call SuperviseIfAsked first. On Windows a job object does the same work.
package proc

import (
	"io"
	"time"
)

// Grace is how long a command has between being asked to stop and being killed.
const Grace = 5 * time.Second

// drainLimit bounds the wait for output pipes that a process beyond our reach still holds.
const drainLimit = time.Second

// Command is what to run, and for how long.
type Command struct {
	Script string   // run through the system's shell, untouched
	Argv   []string // used when Script is empty; Argv[0] is the program's path
	Dir    string
	Env    []string
	Stdin  string
	// A nil writer discards.
	Stdout, Stderr io.Writer
	Budget         time.Duration
	// Interrupt asks the command to stop with SIGINT to itself rather than SIGTERM to its tree.
	Interrupt bool
	// Lock, if set, is the absolute path of a file that stays locked until the last process is gone, even if this one is killed.
	Lock string
}

// Result is how a command ended. It describes the command itself, not what it left behind.
type Result struct {
	ExitCode int    // -1 if a signal ended it
	Signal   string // such as "killed"
	TimedOut bool   // its budget ended it
	Stopped  bool   // the context ended it
	Duration time.Duration
	// Survivors counts processes that could not be killed, such as another user's.
	Survivors int
}
