//go:build unix

package proc

import "time"

// A supervisor is started with no arguments and two more descriptors, which carry gob:
//
//	lifeline: empty orders, which warm the codec; the real ones; empty ones again to ask for a polite stop.
//	          Its end means that the process that started the supervisor has died.
//	reports:  one when the command has started, and one when its tree is gone.
const (
	supervisorName = "agentchat-run"
	lifelineFD     = 3
	reportsFD      = 4
)

type orders struct {
	Argv, Env []string
	Dir       string
	Budget    time.Duration
	Interrupt bool
	Lock      string
	// Discard says, for stdout and stderr, that nobody wants it.
	Discard [2]bool
}

type report struct {
	Leader int
	Error  string
	Done   bool
	Result Result
}
