package proc

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/agentchat-go/agentchat/internal/paths"
)

// On macOS an orphan goes to launchd, so only one that was seen in the tree earlier can be found.
const orphansAreAdopted = false

// zombie is SZOMB in <sys/proc.h>.
const zombie = 5

// noDevice is NODEV in <sys/param.h>.
const noDevice = -1

func adoptOrphans() error { return nil }

func selfPath() (string, error) { return paths.Self() }

func processTable() []process {
	rows, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	var table []process
	for _, row := range rows {
		if row.Proc.P_stat != zombie {
			table = append(table, process{
				pid: int(row.Proc.P_pid), parent: int(row.Eproc.Ppid), group: int(row.Eproc.Pgid), started: row.Proc.P_starttime.Nano(),
				hasTerminal: row.Eproc.Tdev != noDevice,
			})
		}
	}
	return table
}

// Uptime returns how long ago the system booted.
func Uptime() time.Duration {
	booted, err := unix.SysctlTimeval("kern.boottime")
	if err != nil {
		booted = &unix.Timeval{}
	}
	return time.Since(time.Unix(booted.Unix()))
}
