//go:build bench && linux

package listener

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/internal/testkit"
	"github.com/agentchat-go/agentchat/internal/testkit/hosted"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// subject is a listener whose command says that it has started by writing to a pipe.
type subject struct {
	*testkit.Process
	server  *hosted.Server
	started *os.File
}

func newSubject(b *testing.B, start func(m *testkit.Machine, server *hosted.Server, command string) *testkit.Process) subject {
	machine, server := testkit.NewMachine(b), hosted.Start(b)
	if err := syscall.Mkfifo(machine.Path("started"), 0o600); err != nil {
		b.Fatal(err)
	}
	started, err := os.OpenFile(machine.Path("started"), os.O_RDWR, 0)
	if err != nil {
		b.Fatal(err)
	}
	process := start(machine, server, "echo > "+machine.Path("started"))
	process.Await("connected")
	return subject{process, server, started}
}

func agentchat(b *testing.B) subject {
	s := newSubject(b, func(m *testkit.Machine, server *hosted.Server, command string) *testkit.Process {
		m.Write(".agentchat/credentials", server.Credentials(hosted.Key))
		return m.Start("listen", "--run", command, "--max-runs", "10000/h,10000/d")
	})
	s.Await("nothing owed")
	return s
}

func bareLoop(b *testing.B) subject {
	return newSubject(b, func(m *testkit.Machine, server *hosted.Server, command string) *testkit.Process {
		if output, err := exec.Command("go", "build", "-o", m.Path("bare"), "./testdata/bare").CombinedOutput(); err != nil {
			b.Fatalf("%v: %s", err, output)
		}
		return testkit.Start(b, exec.Command(m.Path("bare"), server.URL, hosted.Key, command))
	})
}

// wake returns the time from a message's frame to its command, and then lets the listener come to rest.
func (s subject) wake(b *testing.B) time.Duration {
	sent := time.Now()
	s.server.Deliver(hosted.Card{ID: "conv_1", From: "bob"}, "")
	if _, err := s.started.Read(make([]byte, 1)); err != nil {
		b.Fatal(err)
	}
	took := time.Since(sent)
	s.server.Clear()
	time.Sleep(100 * time.Millisecond)
	return took
}

func medianMS(samples []time.Duration) float64 {
	slices.Sort(samples)
	return samples[len(samples)/2].Seconds() * 1000
}

// BenchmarkFrameToCommand alternates between the two, so that both meet the same load.
func BenchmarkFrameToCommand(b *testing.B) {
	ours, bare := agentchat(b), bareLoop(b)
	var ourTimes, bareTimes []time.Duration
	for range 41 {
		// Most wakes find a listener that has been at rest, which is the slower case.
		time.Sleep(2200 * time.Millisecond)
		ourTimes, bareTimes = append(ourTimes, ours.wake(b)), append(bareTimes, bare.wake(b))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(medianMS(ourTimes), "ms")
	b.ReportMetric(medianMS(bareTimes), "bare-ms")
	b.ReportMetric(medianMS(ourTimes)/medianMS(bareTimes), "x-bare")
}

// memoryMB adds up a field of /proc/PID/status over a process and all its descendants.
func memoryMB(b *testing.B, field string, pid int) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		b.Fatal(err)
	}
	kibibytes, _ := strconv.ParseFloat(string(regexp.MustCompile(field + `:\s+(\d+)`).FindSubmatch(status)[1]), 64)
	total := kibibytes * 1024 / 1e6
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, thread := range threads {
		children, _ := os.ReadFile(thread)
		for child := range strings.FieldsSeq(string(children)) {
			id, _ := strconv.Atoi(child)
			total += memoryMB(b, field, id)
		}
	}
	return total
}

func BenchmarkIdleMemory(b *testing.B) {
	const rest = 3 * time.Second
	ours, bare := agentchat(b), bareLoop(b)
	time.Sleep(rest)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(memoryMB(b, "VmRSS", ours.Pid), "MB-fresh")
	for range 100 {
		ours.wake(b)
		bare.wake(b)
	}
	time.Sleep(rest)
	b.ReportMetric(memoryMB(b, "VmRSS", ours.Pid), "MB-after-100-wakes")
	b.ReportMetric(memoryMB(b, "RssAnon", ours.Pid), "MB-private")
	b.ReportMetric(memoryMB(b, "VmHWM", ours.Pid), "MB-peaks-added")
	b.ReportMetric(memoryMB(b, "VmRSS", bare.Pid), "bare-MB-after-100-wakes")
}
