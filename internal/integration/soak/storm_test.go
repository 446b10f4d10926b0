//go:build integration && linux

// Package soak checks the promises from outside, on real processes that it mistreats.
package soak

import (
	"context"
	"flag"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/agentchat-go/agentchat/internal/backoff"
	"github.com/agentchat-go/agentchat/internal/testkit"
)

var (
	full = flag.Bool("full", false, "soak at full length")
	seed = flag.Uint64("seed", 1, "picks the faults' order and victims")
)

// size picks between the short form and the full one.
func size(short, long int) int {
	if *full {
		return long
	}
	return short
}

func TestFaultsLoseNothingAndOverlapNothing(t *testing.T) {
	t.Parallel()
	tm := newTeam(t)
	tm.work(listeners)

	ctx, stop := context.WithCancel(t.Context())
	var traffic sync.WaitGroup
	var sent atomic.Int64
	for _, peer := range tm.peers {
		traffic.Go(func() {
			for i := 0; backoff.Sleep(ctx, 100*time.Millisecond); i++ {
				if tm.members[i%listeners].send(ctx, peer) == nil {
					sent.Add(1)
				}
			}
		})
	}
	faults := tm.storm(size(1, 15))
	stop()
	traffic.Wait()

	tm.each(func(m *member) { tm.awaitHandled(m) })
	if overlaps := tm.total(overlapsFile); overlaps > 0 || sent.Load() == 0 {
		t.Errorf("%d runs overlapped another, and %d messages were acknowledged", overlaps, sent.Load())
	}
	for _, m := range tm.members {
		tm.end(m.listener, syscall.SIGKILL)
	}
	testkit.Eventually(t, "every process of the killed listeners to end", func() bool { return len(tm.processes()) == 1 })
	t.Logf("seed %d: %d faults, %d runs, %d acknowledged messages, all handled", *seed, faults, tm.total(runsFile), sent.Load())
}

// storm plays rounds of faults, each in a new order, and returns how many there were. A fault is undone a few faults later.
func (tm *team) storm(rounds int) (faults int) {
	random := rand.New(rand.NewPCG(*seed, 0))
	freeze := func(process *testkit.Process) func() {
		check(process.Signal(syscall.SIGSTOP))
		return func() { check(process.Signal(syscall.SIGCONT)) }
	}
	onMember := []func(m *member) (undo func()){
		func(m *member) func() { tm.end(m.listener, syscall.SIGKILL); return func() { tm.start(m) } },
		func(m *member) func() { tm.end(m.listener, syscall.SIGKILL); tm.start(m); return func() {} },
		func(m *member) func() { return freeze(m.listener) },
		func(m *member) func() { m.link.cut(); return func() {} },
		func(m *member) func() { return m.link.blackHole() },
	}
	onRelay := []func() (undo func()){
		func() func() { tm.end(tm.relay, syscall.SIGKILL); return tm.startRelay },
		func() func() { return freeze(tm.relay) },
	}
	pause := func(most time.Duration) { time.Sleep(time.Duration(random.Int64N(int64(most)))) }

	for range rounds {
		for _, fault := range random.Perm(len(onRelay)) {
			undo := onRelay[fault]()
			pause(2 * time.Second)
			undo()

			var pending []func()
			for i, victim := range random.Perm(listeners) {
				pause(500 * time.Millisecond)
				if pending = append(pending, onMember[i%len(onMember)](tm.members[victim])); len(pending) > 4 {
					pending[0]()
					pending = pending[1:]
				}
			}
			for _, undo := range pending {
				undo()
			}
			faults += 1 + listeners
		}
	}
	return faults
}
