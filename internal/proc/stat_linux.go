package proc

import (
	"os"
	"strconv"
	"strings"
)

// stat is what we need of /proc/PID/stat. See proc_pid_stat(5).
type stat struct {
	process
	name             string
	firstThreadEnded bool
	threads          int
}

func readStat(pid int) (stat, bool) {
	line, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	// The name in parentheses may hold anything.
	_, rest, _ := strings.Cut(string(line), "(")
	end := strings.LastIndexByte(rest, ')')
	fields := strings.Fields(rest[end+1:])
	if end < 0 || len(fields) < 20 {
		return stat{}, false
	}
	s := stat{process: process{pid: pid}, name: rest[:end]}
	s.firstThreadEnded = fields[0] == "Z" || fields[0] == "X"
	s.parent, _ = strconv.Atoi(fields[1])
	s.group, _ = strconv.Atoi(fields[2])
	s.hasTerminal = fields[4] != "0"
	s.threads, _ = strconv.Atoi(fields[17])
	s.started, _ = strconv.ParseInt(fields[19], 10, 64)
	return s, true
}
