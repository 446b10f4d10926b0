//go:build unix

package proc

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

const (
	// briefGrace is for processes that nobody waits for: leftovers, and a run whose listener died.
	briefGrace = time.Second
	// killLimit ends the attempts on a process that SIGKILL does not end.
	killLimit = 5 * time.Second
	pollEvery = 10 * time.Millisecond
)

// SuperviseIfAsked does not return if Run started this process.
func SuperviseIfAsked() {
	if len(os.Args) != 1 || os.Args[0] != supervisorName {
		return
	}
	syscall.CloseOnExec(lifelineFD)
	syscall.CloseOnExec(reportsFD)
	s := &supervisor{reports: gob.NewEncoder(os.NewFile(reportsFD, "reports")), exited: make(chan struct{})}
	if !s.awaitOrders() {
		os.Exit(0)
	}
	if result, err := s.run(); err != nil {
		s.send(report{Error: err.Error()})
	} else {
		s.send(report{Done: true, Result: result})
	}
	os.Exit(0)
}

// supervisor is the parent of one command. It is a process of its own so that it outlives
// a listener that is killed, and so that every child it has belongs to that command.
type supervisor struct {
	orders
	reports  *gob.Encoder
	stopped  context.Context // ends when a stop is asked for, in any way
	orphaned context.Context // ends when the process that started us is gone
	tree     tree

	exited chan struct{} // closed once status and ended are set
	status syscall.WaitStatus
	ended  time.Time
}

// send ignores errors: the reader may be dead, and the clean-up must go on.
func (s *supervisor) send(r report) { _ = s.reports.Encode(r) }

func (s *supervisor) run() (Result, error) {
	if err := adoptOrphans(); err != nil {
		return Result{}, err
	}
	if s.Lock != "" {
		lock := flock.New(s.Lock)
		if _, err := lock.TryLockContext(s.stopped, pollEvery); errors.Is(err, context.Canceled) {
			return Result{ExitCode: -1, Stopped: true}, nil
		} else if err != nil {
			return Result{}, err
		}
		defer lock.Close()
	}

	started := time.Now()
	leader, err := s.start()
	if err != nil {
		return Result{}, fmt.Errorf("cannot start %s: %w", s.Argv[0], err)
	}
	s.tree = tree{leader: leader}
	s.send(report{Leader: leader})
	go s.reapUntilLeaderExits()

	result := s.awaitEnd()
	result.Survivors = s.clear(result.TimedOut || result.Stopped)
	result.ExitCode, result.Duration = -1, time.Since(started)
	if s.leaderExited() {
		result.ExitCode, result.Duration = s.status.ExitStatus(), s.ended.Sub(started)
		if s.status.Signaled() {
			result.Signal = s.status.Signal().String()
		}
	}
	return result, nil
}

// awaitOrders reports false if the supervisor is dismissed without any.
func (s *supervisor) awaitOrders() bool {
	var stop, orphan context.CancelFunc
	s.orphaned, orphan = context.WithCancel(context.Background())
	s.stopped, stop = context.WithCancel(s.orphaned)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	go func() {
		<-signals
		stop()
	}()

	ordered := make(chan orders, 1)
	go func() {
		defer orphan()
		lifeline := gob.NewDecoder(os.NewFile(lifelineFD, "lifeline"))
		var given orders
		if lifeline.Decode(new(orders)) != nil || lifeline.Decode(&given) != nil {
			return
		}
		ordered <- given
		for lifeline.Decode(new(orders)) == nil {
			stop()
		}
	}()
	select {
	case s.orders = <-ordered:
		return true
	case <-s.stopped.Done():
		// Orders and a stop can come together. The stop is then for that run to report.
		select {
		case s.orders = <-ordered:
			return true
		default:
			return false
		}
	}
}

func (s *supervisor) start() (leader int, err error) {
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return 0, err
	}
	defer null.Close()
	files := []uintptr{0, 1, 2}
	for i, discard := range s.Discard {
		if discard {
			files[1+i] = null.Fd()
		}
	}
	return syscall.ForkExec(s.Argv[0], s.Argv, &syscall.ProcAttr{
		Dir: s.Dir, Env: s.Env, Files: files, Sys: &syscall.SysProcAttr{Setpgid: true},
	})
}

func (s *supervisor) reapUntilLeaderExits() {
	defer close(s.exited)
	for {
		pid, err := syscall.Wait4(-1, &s.status, 0, nil)
		if pid == s.tree.leader || err != nil && !errors.Is(err, syscall.EINTR) {
			s.ended = time.Now()
			return
		}
	}
}

func (s *supervisor) leaderExited() bool {
	select {
	case <-s.exited:
		return true
	default:
		return false
	}
}

func (s *supervisor) awaitEnd() Result {
	budget := time.After(s.Budget)
	var census <-chan time.Time
	if !orphansAreAdopted {
		census = time.Tick(censusEvery)
	}
	for {
		select {
		case <-s.exited:
			return Result{}
		case <-budget:
			return Result{TimedOut: true}
		case <-s.stopped.Done():
			return Result{Stopped: true}
		case <-census:
			s.tree.members()
		}
	}
}

// clear ends whatever is left of the tree, and returns how many processes it could not end.
func (s *supervisor) clear(leaderRunning bool) int {
	if s.empty() {
		return 0
	}
	grace, impatient := briefGrace, context.Background()
	if leaderRunning && s.orphaned.Err() == nil {
		// If the listener dies during this wait, as on a second Ctrl-C, the wait ends.
		grace, impatient = Grace, s.orphaned
	}
	if leaderRunning && s.Interrupt {
		s.tree.members()
		_ = syscall.Kill(s.tree.leader, syscall.SIGINT)
	} else {
		s.tree.signal(syscall.SIGTERM, syscall.SIGCONT)
	}
	for deadline := time.Now().Add(grace); !s.empty() && impatient.Err() == nil && time.Now().Before(deadline); {
		time.Sleep(pollEvery)
	}
	for deadline := time.Now().Add(killLimit); !s.empty(); time.Sleep(pollEvery) {
		if time.Now().After(deadline) {
			return len(s.tree.members())
		}
		s.tree.kill()
	}
	return 0
}

// empty reaps what has ended and reports whether that was everything.
func (s *supervisor) empty() bool {
	if !s.leaderExited() {
		return false
	}
	for {
		pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
		if errors.Is(err, syscall.ECHILD) {
			return orphansAreAdopted || len(s.tree.members()) == 0
		}
		if pid <= 0 {
			return false
		}
	}
}
