//go:build unix

package proc

import (
	"os"
	"syscall"
	"time"
)

// censusEvery is how often the tree is noted where an orphan would otherwise be lost from it.
const censusEvery = 250 * time.Millisecond

// process is one live row of the system's process table.
type process struct {
	pid, parent, group int
	started            int64 // tells a process from a later one with the same id
	hasTerminal        bool
}

// tree is the processes that descend from this one.
type tree struct {
	leader int
	known  map[int]int64 // start times of the members last seen
}

func (t *tree) members() []int { return t.among(processTable(), os.Getpid()) }

// among finds the members: the children of root, the leader's group, those seen before, and all their descendants.
func (t *tree) among(table []process, root int) []int {
	children := map[int][]process{}
	var queue []process
	for _, p := range table {
		children[p.parent] = append(children[p.parent], p)
		if started, seen := t.known[p.pid]; p.parent == root || p.group == t.leader || seen && started == p.started {
			queue = append(queue, p)
		}
	}
	t.known = map[int]int64{}
	var pids []int
	for ; len(queue) > 0; queue = queue[1:] {
		p := queue[0]
		if _, seen := t.known[p.pid]; !seen {
			t.known[p.pid] = p.started
			pids = append(pids, p.pid)
			queue = append(queue, children[p.pid]...)
		}
	}
	return pids
}

func (t *tree) signal(signals ...syscall.Signal) {
	for _, pid := range t.members() {
		for _, signal := range signals {
			_ = syscall.Kill(pid, signal)
		}
	}
}

func (t *tree) kill() {
	t.signal(syscall.SIGKILL)
	// One call reaches the whole group, however fast it forks.
	_ = syscall.Kill(-t.leader, syscall.SIGKILL)
}
