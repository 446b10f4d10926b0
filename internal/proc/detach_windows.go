package proc

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// Detached returns the attributes of a process that outlives its parent, and its parent's terminal.
func Detached() *syscall.SysProcAttr {
	// With a hidden console to inherit, the process's own children open no windows.
	var console uint32 = windows.CREATE_NO_WINDOW
	if underWine() {
		// Wine's console host would inherit the process's pipes, so that their reader never saw them close.
		console = windows.DETACHED_PROCESS
	}
	return &syscall.SysProcAttr{CreationFlags: console | windows.CREATE_NEW_PROCESS_GROUP}
}

func underWine() bool {
	return windows.NewLazySystemDLL("ntdll.dll").NewProc("wine_get_version").Find() == nil
}
