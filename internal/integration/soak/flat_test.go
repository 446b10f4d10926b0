//go:build integration && linux

package soak

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/internal/testkit"
)

// usage is what the team holds while it rests. A listener's figures are the worst one's.
type usage struct {
	processes                          int
	listenerFiles, listenerKB          int
	relayFiles, relayKB, relayRoutines int
}

// within allows for connection pools, which fill and empty, and for caches, which fill once. A leak of one
// descriptor or goroutine for each run is far outside it, even in the short form.
func (u usage) within(before usage) bool {
	memory := u.listenerKB <= before.listenerKB+2048 && u.relayKB <= before.relayKB+3072
	return u.processes <= before.processes && u.listenerFiles <= before.listenerFiles+3 &&
		u.relayFiles <= before.relayFiles+3*listeners && u.relayRoutines <= before.relayRoutines+3*listeners && (memory || !*full)
}

func TestResourcesStayFlat(t *testing.T) { on(t, stayFlat, sqlite) }

func stayFlat(tm *team) {
	tm.assemble()
	tm.work(listeners)
	freshRoutines := tm.lastGoroutines(tm.members[0])
	tm.start(tm.members[0])

	tm.work(size(100, 2000))
	before, runsBefore := tm.atRest(), tm.total(runsFile)
	for range size(1, 10) {
		tm.each(func(m *member) { m.link.cut() })
		tm.work(size(300, 1000))
		tm.Logf("the relay has %d KB, %d of them Go's", privateKB(tm.relay.Pid), tm.relayMetric("memory_bytes")>>10)
	}
	done := tm.checkAllDone()
	after := tm.atRest()
	for deadline := time.Now().Add(time.Minute); !after.within(before) && time.Now().Before(deadline); {
		after = tm.atRest()
	}

	routines := 0
	for _, m := range tm.members {
		routines = max(routines, tm.lastGoroutines(m))
	}
	tm.Logf("before: %+v, a listener's goroutines: %d", before, freshRoutines)
	tm.Logf("after %d more runs: %+v, a listener's goroutines: %d", tm.total(runsFile)-runsBefore, after, routines)
	if !after.within(before) || freshRoutines == 0 || routines > freshRoutines+8 {
		tm.Error("resources grew")
	}
	tm.Log(done)
}

func (tm *team) atRest() usage {
	testkit.Eventually(tm, "only the relay, the listeners and a waiting supervisor each", func() bool {
		return len(tm.processes()) == 1+2*listeners
	})
	time.Sleep(3 * time.Second) // a listener gives memory back once it has rested
	u := usage{processes: len(tm.processes()), relayFiles: openFiles(tm.relay.Pid), relayKB: privateKB(tm.relay.Pid), relayRoutines: tm.relayMetric("goroutines")}
	for _, m := range tm.members {
		u.listenerFiles, u.listenerKB = max(u.listenerFiles, openFiles(m.listener.Pid)), max(u.listenerKB, privateKB(m.listener.Pid))
	}
	return u
}

// processes finds all that the team has started, orphans included, by their program or their folder.
func (tm *team) processes() (found []string) {
	for _, process := range testkit.Must(filepath.Glob("/proc/[0-9]*")) {
		program, _ := os.Readlink(process + "/exe")
		folder, _ := os.Readlink(process + "/cwd")
		if strings.HasPrefix(program, tm.machine.Dir) || strings.HasPrefix(folder, tm.machine.Dir) {
			found = append(found, process)
		}
	}
	return found
}

func openFiles(pid int) int { return len(testkit.Must(os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid)))) }

func privateKB(pid int) int {
	return numberAfter(`RssAnon:\s+`, testkit.Must(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))))
}

func (tm *team) relayMetric(name string) int {
	request := testkit.Must(http.NewRequest(http.MethodGet, tm.url+"/metrics", nil))
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(tm.machine.Read(".agentchat-relay", "metrics.key")))
	response, err := http.DefaultClient.Do(request)
	testkit.Check(err)
	defer response.Body.Close()
	return numberAfter(`\nagentchat_relay_`+name+" ", testkit.Must(io.ReadAll(response.Body)))
}

// lastGoroutines ends a listener with the signal that makes Go list them, and counts all but the runtime's own.
func (tm *team) lastGoroutines(m *member) int {
	tm.end(m.listener, syscall.SIGQUIT)
	dump := m.listener.Output.String()
	return strings.Count(dump, "\ncreated by ") - strings.Count(dump, "\ncreated by runtime.")
}

func numberAfter(pattern string, text []byte) int {
	return testkit.Must(strconv.Atoi(string(regexp.MustCompile(pattern + `(\d+)`).FindSubmatch(text)[1])))
}
