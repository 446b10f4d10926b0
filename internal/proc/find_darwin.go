package proc

import (
	"encoding/binary"
	"strings"

	"golang.org/x/sys/unix"
)

// Find describes the live process with this id.
func Find(pid int) (Info, bool) {
	row, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || int(row.Proc.P_pid) != pid || row.Proc.P_stat == zombie {
		return Info{}, false
	}
	return Info{PID: pid, Parent: int(row.Eproc.Ppid), Name: unix.ByteSliceToString(row.Proc.P_comm[:]), Started: row.Proc.P_starttime.Nano()}, true
}

// Dir returns "", since macOS tells a process's current folder only through cgo.
func Dir(int) string { return "" }

// Args returns a process's command line, or nil if that is not known.
func Args(pid int) []string {
	// It has their number, the program's path, the arguments and then the environment.
	raw, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(raw) < 4 {
		return nil
	}
	words := strings.FieldsFunc(string(raw[4:]), func(r rune) bool { return r == 0 })
	return words[min(1, len(words)):min(1+int(binary.NativeEndian.Uint32(raw)), len(words))]
}
