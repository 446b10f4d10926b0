package proc

import (
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Find describes the live process with this id.
func Find(pid int) (Info, bool) {
	handle, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION|windows.SYNCHRONIZE, false, uint32(pid))
	if err != nil {
		return Info{}, false
	}
	defer windows.CloseHandle(handle) //nolint:errcheck // only read from
	var created, unused windows.Filetime
	var basic windows.PROCESS_BASIC_INFORMATION
	if event, _ := windows.WaitForSingleObject(handle, 0); event == windows.WAIT_OBJECT_0 ||
		windows.GetProcessTimes(handle, &created, &unused, &unused, &unused) != nil ||
		windows.NtQueryInformationProcess(handle, windows.ProcessBasicInformation, unsafe.Pointer(&basic), uint32(unsafe.Sizeof(basic)), nil) != nil {
		return Info{}, false
	}
	name := make([]uint16, windows.MAX_LONG_PATH)
	size := uint32(len(name))
	_ = windows.QueryFullProcessImageName(handle, 0, &name[0], &size)
	return Info{PID: pid, Parent: int(basic.InheritedFromUniqueProcessId), Name: filepath.Base(windows.UTF16ToString(name)), Started: created.Nanoseconds()}, true
}

// AtTerminals lists nothing, since Windows has no controlling terminals.
func AtTerminals(string) []Info { return nil }

// Dir returns "", since Windows does not tell a process's current folder.
func Dir(int) string { return "" }

// Args returns a process's command line, or nil if that is not known.
func Args(pid int) []string {
	handle, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid))
	if err != nil {
		return nil
	}
	defer windows.CloseHandle(handle) //nolint:errcheck // it was only read
	answer := new(struct {
		line windows.NTUnicodeString
		_    [1 << 15]uint16 // its text, at the longest
	})
	size := uint32(unsafe.Sizeof(*answer))
	if windows.NtQueryInformationProcess(handle, windows.ProcessCommandLineInformation, unsafe.Pointer(answer), size, nil) != nil {
		return nil
	}
	args, _ := windows.DecomposeCommandLine(answer.line.String())
	return args
}
