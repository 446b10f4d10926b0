//go:build integration && linux

// Package soak checks the promises from outside, on real processes that it mistreats.
package soak

import (
	"context"
	"flag"
	"math/rand/v2"
	"sync"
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

func TestFaultsLoseNothingAndOverlapNothing(t *testing.T) { on(t, weatherAStorm, sqlite, postgres) }

func weatherAStorm(tm *team) {
	tm.assemble()
	tm.work(listeners)
	rounds := size(1, 15)
	for i, m := range tm.members {
		tm.schedule(m, time.Duration(2+i*rounds/2)*time.Second) // a round takes about 12 s
	}

	ctx, stop := context.WithCancel(tm.Context())
	var traffic sync.WaitGroup
	defer traffic.Wait()
	defer stop()
	for _, m := range tm.members {
		traffic.Go(func() {
			for n := 0; backoff.Sleep(ctx, time.Second); n++ {
				if err := tm.give(ctx, m, n); err != nil && ctx.Err() == nil {
					tm.Error(err)
				}
			}
		})
	}
	faults := tm.storm(rounds)
	stop()
	traffic.Wait()

	done := tm.checkAllDone()
	for _, m := range tm.members {
		tm.end(m.listener, syscall.SIGKILL)
	}
	testkit.Eventually(tm, "every process of the killed listeners to end", func() bool { return len(tm.processes()) == 1 })
	tm.Logf("seed %d: %d faults, %s", *seed, faults, done)
}

// storm plays rounds of faults, each in a new order, and returns how many there were. A fault is undone a few faults later.
func (tm *team) storm(rounds int) (faults int) {
	random := rand.New(rand.NewPCG(*seed, 0))
	freeze := func(process *testkit.Process) func() {
		tm.signal(process, syscall.SIGSTOP)
		return func() { tm.signal(process, syscall.SIGCONT) }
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
