package proc

import (
	"os"
	"strconv"
	"strings"
)

// Find describes the live process with this id.
func Find(pid int) (Info, bool) {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	_, rest, _ := strings.Cut(string(stat), "(")
	end := strings.LastIndexByte(rest, ')')
	fields := strings.Fields(rest[end+1:])
	if end < 0 || len(fields) < 20 {
		return Info{}, false
	}
	// The state is only the first thread's. The process keeps its locks and sockets until its last one has ended.
	ended := fields[0] == "Z" || fields[0] == "X"
	if threads, _ := strconv.Atoi(fields[17]); ended && threads <= 1 {
		return Info{}, false
	}
	p := Info{PID: pid, Name: rest[:end]}
	p.Parent, _ = strconv.Atoi(fields[1])
	p.Started, _ = strconv.ParseInt(fields[19], 10, 64)
	return p, true
}

// Dir returns a process's current folder, or "" if that is not known.
func Dir(pid int) string {
	dir, _ := os.Readlink("/proc/" + strconv.Itoa(pid) + "/cwd")
	return dir
}

// Args returns a process's command line, or nil if that is not known.
func Args(pid int) []string {
	line, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cmdline")
	return strings.FieldsFunc(string(line), func(r rune) bool { return r == 0 })
}
