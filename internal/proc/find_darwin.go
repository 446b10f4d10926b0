package proc

import "golang.org/x/sys/unix"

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
