package proc

import (
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// orphansAreAdopted means that the tree is empty exactly when the supervisor has no child.
const orphansAreAdopted = true

func adoptOrphans() error {
	return os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
}

// selfPath names the running binary even after an upgrade has replaced its file.
func selfPath() (string, error) { return "/proc/self/exe", nil }

func processTable() []process {
	entries, _ := os.ReadDir("/proc")
	var table []process
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if s, found := readStat(pid); found {
			table = append(table, s.process)
		}
	}
	return table
}

// Uptime returns how long ago the system booted.
func Uptime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now)
	return time.Duration(now.Nano())
}
