package proc

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// Detached returns the attributes of a process that outlives its parent, and its parent's terminal.
func Detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP}
}
