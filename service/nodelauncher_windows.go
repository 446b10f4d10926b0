package service

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/agentchat-go/agentchat/internal/safefile"
)

// The Node CLI's launcher is a VBScript loop in the Startup folder, with a master copy elsewhere.
func (s startup) nodeScripts(label string) (inStartup, master string) {
	name := label + ".vbs"
	return filepath.Join(s.shortcuts, name), filepath.Join(s.userHome, ".agentchat", "daemon", name)
}

func (s startup) inspectNodeLauncher(d Definition) (state State, found bool) {
	path, _ := s.nodeScripts(d.Label)
	script, err := safefile.Read(path)
	if err != nil {
		return State{}, false
	}
	// Each path in its command stands between quotes, and cannot hold one.
	state = d.describe(path, strings.Split(string(script), `"`), false)
	if pids := nodeListeners(d); len(pids) > 0 {
		state.Running, state.PID = true, pids[0]
	}
	return state, true
}

// removeNodeLauncher ends the loop before the listener, which it would otherwise start again.
func (s startup) removeNodeLauncher(d Definition) error {
	inStartup, master := s.nodeScripts(d.Label)
	for _, pid := range processesRunning("wscript.exe", inStartup, master) {
		if err := endProcess(pid, 0); err != nil {
			return err
		}
	}
	for _, pid := range nodeListeners(d) {
		if err := endProcess(pid, 0); err != nil {
			return err
		}
	}
	return cmp.Or(safefile.Remove(inStartup), safefile.Remove(master))
}

func nodeListeners(d Definition) []int {
	return processesRunning("node.exe", filepath.Join(d.Home, "bin", nodeEntry))
}

// processesRunning finds the processes of one interpreter that were given one of the scripts.
func processesRunning(interpreter string, scripts ...string) (pids []int) {
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0)
	if err != nil {
		return nil
	}
	defer windows.Close(snapshot)
	isScript := func(word string) bool {
		return slices.ContainsFunc(scripts, func(script string) bool { return foldPath(script) == foldPath(word) })
	}
	entry := windows.ProcessEntry32{Size: uint32(unsafe.Sizeof(windows.ProcessEntry32{}))}
	for err := windows.Process32First(snapshot, &entry); err == nil; err = windows.Process32Next(snapshot, &entry) {
		if strings.EqualFold(windows.UTF16ToString(entry.ExeFile[:]), interpreter) &&
			slices.ContainsFunc(commandLine(entry.ProcessID), isScript) {
			pids = append(pids, int(entry.ProcessID))
		}
	}
	return pids
}

// commandLine returns a process's arguments, or nil if it is gone or another user's.
func commandLine(pid uint32) []string {
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_INFORMATION|windows.PROCESS_VM_READ, false, pid)
	if err != nil {
		return nil
	}
	defer windows.Close(process)

	// Addresses in the other process are kept as integers, out of the garbage collector's sight.
	var (
		basic      struct{ _, peb, _, _, _, _ uintptr } // PROCESS_BASIC_INFORMATION
		parameters uintptr
		text       struct { // UNICODE_STRING
			bytes, _ uint16
			address  uintptr
		}
	)
	read := func(address uintptr, into unsafe.Pointer, size uintptr) bool {
		return windows.ReadProcessMemory(process, address, (*byte)(into), size, nil) == nil
	}
	if windows.NtQueryInformationProcess(process, windows.ProcessBasicInformation, unsafe.Pointer(&basic), uint32(unsafe.Sizeof(basic)), nil) != nil ||
		!read(basic.peb+unsafe.Offsetof(windows.PEB{}.ProcessParameters), unsafe.Pointer(&parameters), unsafe.Sizeof(parameters)) ||
		!read(parameters+unsafe.Offsetof(windows.RTL_USER_PROCESS_PARAMETERS{}.CommandLine), unsafe.Pointer(&text), unsafe.Sizeof(text)) {
		return nil
	}
	line := make([]uint16, text.bytes/2+1)
	if !read(text.address, unsafe.Pointer(&line[0]), uintptr(text.bytes)) {
		return nil
	}
	words, _ := windows.DecomposeCommandLine(windows.UTF16ToString(line))
	return words
}
