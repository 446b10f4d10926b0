package memory

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

func unmapProgram() {
	maps, _ := os.ReadFile("/proc/self/smaps")
	for _, r := range pristineRanges(string(maps)) {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, r.start, r.end-r.start, unix.MADV_DONTNEED)
	}
}

type span struct{ start, end uintptr }

// pristineRanges returns the read-only file mappings that hold no page of their own. Dropping a
// page that the loader or a debugger has changed would lose the change. See proc_pid_smaps(5).
func pristineRanges(smaps string) (ranges []span) {
	var current span
	for line := range strings.Lines(smaps) {
		switch fields := strings.Fields(line); {
		case len(fields) >= 5 && !strings.HasSuffix(fields[0], ":"):
			current = span{}
			if access, inode := fields[1], fields[4]; !strings.Contains(access, "w") && inode != "0" {
				_, _ = fmt.Sscanf(fields[0], "%x-%x", &current.start, &current.end)
			}
		case len(fields) == 3 && (fields[0] == "Anonymous:" || fields[0] == "Swap:") && fields[1] != "0":
			current = span{}
		case len(fields) > 0 && fields[0] == "VmFlags:" && current.end != 0:
			ranges = append(ranges, current)
		}
	}
	return ranges
}
