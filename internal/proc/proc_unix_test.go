//go:build unix

package proc

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/agentchat-go/agentchat/internal/testkit"
)

// The test binary is also the supervisor, a listener that gets killed, a program that replaces itself,
// and a stand-in for setsid(1), which macOS lacks.
func TestMain(m *testing.M) {
	SuperviseIfAsked()
	switch {
	case len(os.Args) > 2 && os.Args[1] == "setsid":
		_, _ = syscall.Setsid()
		_ = syscall.Exec("/bin/sh", []string{"sh", "-c", os.Args[2]}, os.Environ())
	case len(os.Args) > 2 && os.Args[1] == "listener":
		_, _ = Run(context.Background(), Command{Script: os.Args[2], Budget: time.Hour, Lock: os.Args[3]})
	case len(os.Args) > 2 && os.Args[1] == "exec":
		execFromAnotherThread(testkit.Must(strconv.Atoi(os.Args[2])))
	default:
		m.Run()
	}
}

// execFromAnotherThread becomes this program again so many times, and then sleep.
func execFromAnotherThread(times int) {
	argv := []string{testkit.Must(os.Executable()), "exec", strconv.Itoa(times - 1)}
	if times == 0 {
		argv = []string{"/bin/sleep", "1000"}
	}
	runtime.LockOSThread()
	failed := make(chan error)
	go func() { failed <- syscall.Exec(argv[0], argv, nil) }()
	panic(<-failed)
}

// unruly starts four processes that each escape something, notes their ids in "pids", and then creates "ready".
const unruly = `
leaf='trap "" TERM; echo $$ >> pids; exec sleep 1000'
sh -c "$leaf" &
"$SELF" setsid "$leaf" &
(sh -c "$leaf" &)
sh -c "\"\$SELF\" setsid '$leaf' & sleep 1" &
until [ "$(cat pids 2>/dev/null | wc -l)" -eq 4 ]; do sleep 0.02; done
sleep 0.6; : > ready
`

func script(t *testing.T, text string) Command {
	self, _ := os.Executable()
	return Command{Script: text, Dir: t.TempDir(), Env: append(os.Environ(), "SELF="+self), Budget: time.Hour}
}

func awaitReady(t *testing.T, command Command) {
	testkit.Eventually(t, "the command to be ready", func() bool {
		_, err := os.Stat(filepath.Join(command.Dir, "ready"))
		return err == nil
	})
}

func survivors(t *testing.T, command Command) []string {
	text, err := os.ReadFile(filepath.Join(command.Dir, "pids"))
	if err != nil {
		t.Fatal(err)
	}
	return slices.DeleteFunc(strings.Fields(string(text)), func(id string) bool {
		pid, _ := strconv.Atoi(id)
		return !Alive(pid)
	})
}

// stopWhenReady runs command and ends its context once it is ready.
func stopWhenReady(t *testing.T, command Command) Result {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	done := make(chan Result, 1)
	go func() {
		result, _ := Run(ctx, command)
		done <- result
	}()
	awaitReady(t, command)
	stop()
	return <-done
}

func TestLeftoversAreClearedAndDoNotChangeTheVerdict(t *testing.T) {
	t.Parallel()
	command := script(t, unruly+"echo done")
	var output strings.Builder
	command.Stdout, command.Stdin = &output, strings.Repeat("never read", 1<<17)
	result, err := Run(t.Context(), command)
	if result.Duration = 0; err != nil || result != (Result{}) || output.String() != "done\n" {
		t.Errorf("got %+v, %v, %q", result, err, output.String())
	}
	if left := survivors(t, command); len(left) > 0 {
		t.Errorf("%v survived", left)
	}
}

func TestAStopAsksEveryProcessAndThenKills(t *testing.T) {
	t.Parallel()
	command := script(t, `"$SELF" setsid 'trap "echo polite > heard; exit" TERM; while :; do sleep 0.1; done' &`+unruly+`trap "" TERM; sleep 1000`)
	if result := stopWhenReady(t, command); !result.Stopped || result.Signal != "killed" || result.Duration < Grace {
		t.Errorf("got %+v", result)
	}
	if heard, _ := os.ReadFile(filepath.Join(command.Dir, "heard")); string(heard) != "polite\n" {
		t.Error("a process in another session was not asked first")
	}
	if left := survivors(t, command); len(left) > 0 {
		t.Errorf("%v survived", left)
	}
}

func TestTheBudgetEndsACommandThatFloodsItsOutput(t *testing.T) {
	t.Parallel()
	command := script(t, "yes >&2")
	command.Budget, command.Stderr = 200*time.Millisecond, slowWriter{}
	if result, err := Run(t.Context(), command); err != nil || !result.TimedOut {
		t.Errorf("got %+v, %v", result, err)
	}
}

type slowWriter struct{}

func (slowWriter) Write(data []byte) (int, error) {
	time.Sleep(50 * time.Millisecond)
	return len(data), nil
}

func TestInterruptSendsSIGINT(t *testing.T) {
	t.Parallel()
	command := script(t, `trap "exit 42" INT; : > ready; while :; do sleep 0.05; done`)
	command.Interrupt = true
	if result := stopWhenReady(t, command); result.ExitCode != 42 || !result.Stopped {
		t.Errorf("got %+v", result)
	}
}

func TestTheLockOutlastsAKilledListenerUntilItsRunIsGone(t *testing.T) {
	t.Parallel()
	command := script(t, unruly+"sleep 1000")
	self, _ := os.Executable()
	cmd := exec.Command(self, "listener", command.Script, filepath.Join(command.Dir, "lock"))
	cmd.Dir, cmd.Env = command.Dir, command.Env
	listener := testkit.Start(t, cmd)
	awaitReady(t, command)
	if err := listener.Kill(); err != nil {
		t.Fatal(err)
	}
	lock := flock.New(filepath.Join(command.Dir, "lock"))
	defer lock.Close()
	testkit.Eventually(t, "the lock", func() bool {
		free, _ := lock.TryLock()
		return free
	})
	if left := survivors(t, command); len(left) > 0 {
		t.Errorf("%v outlived the lock", left)
	}
}

func TestACommandThatKillsItsSupervisorDiesToo(t *testing.T) {
	t.Parallel()
	command := script(t, `echo $$ > pids; sleep 0.5; kill -9 $PPID; exec sleep 1000`)
	if result, err := Run(t.Context(), command); err != nil || result.Signal != "killed" {
		t.Errorf("got %+v, %v", result, err)
	}
	testkit.Eventually(t, "the command's end", func() bool { return len(survivors(t, command)) == 0 })
}

// This is not parallel: the process has one spare, which any other test's Run would take.
func TestASpareTakesAnyCommandAndIsReplacedIfKilled(t *testing.T) {
	for _, killed := range []bool{false, true} {
		startSpare()
		if killed {
			_ = spare.waiting.process.Process.Kill()
			_, _ = io.ReadAll(spare.waiting.reports)
			testkit.Eventually(t, "the pipe to break", func() bool { return spare.waiting.orders.Encode(orders{}) != nil })
		}
		var output strings.Builder
		command := script(t, `printf '%s %s' "$(cat)" "$VALUE"`)
		command.Stdin, command.Stdout, command.Env = "in", &output, append(command.Env, "VALUE=first", "VALUE=\xff")
		if _, err := Run(t.Context(), command); err != nil || output.String() != "in \xff" {
			t.Errorf("killed %v: got %q, %v", killed, output.String(), err)
		}
	}
}

func TestExitCodesAndStartFailures(t *testing.T) {
	t.Parallel()
	if result, err := Run(t.Context(), script(t, `[ "$(cat)" = "" ] && ! (: <&3) 2>/dev/null && exit 3`)); err != nil || result.ExitCode != 3 {
		t.Errorf("got %+v, %v; want a closed stdin and none of our descriptors", result, err)
	}
	if _, err := Run(t.Context(), Command{Argv: []string{"/no/such/program"}, Budget: time.Hour}); err == nil || !strings.Contains(err.Error(), "cannot start /no/such/program") {
		t.Errorf("got %v", err)
	}
}

// This is all that macOS has to go on.
func TestTheTreeRemembersOrphansButNotReusedIDs(t *testing.T) {
	tree := tree{leader: 11}
	tree.among([]process{{11, 10, 11, 1, false}, {12, 11, 12, 2, false}, {13, 11, 13, 3, false}, {99, 1, 99, 0, false}}, 10)
	got := tree.among([]process{{12, 1, 12, 2, false}, {14, 12, 12, 4, false}, {13, 1, 13, 50, false}, {15, 1, 11, 5, false}, {99, 1, 99, 0, false}}, 10)
	if slices.Sort(got); !slices.Equal(got, []int{12, 14, 15}) {
		t.Errorf("members are %v", got)
	}
}
