//go:build unix

package proc

import "syscall"

// Detached returns the attributes of a process that outlives its parent, and its parent's terminal.
func Detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
