package proc

import (
	"os"
	"strconv"
	"strings"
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
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		// The name in parentheses may hold anything.
		// After it: state, parent, group, session, terminal, ..., start time. See proc_pid_stat(5).
		fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		if len(fields) < 20 {
			continue
		}
		p := process{pid: pid, hasTerminal: fields[4] != "0"}
		p.parent, _ = strconv.Atoi(fields[1])
		p.group, _ = strconv.Atoi(fields[2])
		p.started, _ = strconv.ParseInt(fields[19], 10, 64)
		table = append(table, p)
	}
	return table
}

// Uptime returns how long ago the system booted.
func Uptime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now)
	return time.Duration(now.Nano())
}
