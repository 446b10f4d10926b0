//go:build soak

package listener

import (
	"flag"
	"fmt"
	"testing"
)

var (
	wantedWakes = flag.Int("wakes", 1_000_000, "how many faulted wakes to play")
	soakSeed    = flag.Uint64("seed", 1, "picks the series of seeds")
)

// twinsEvery is how many seeds there are for each that has two machines. Their real relay makes those dear.
const twinsEvery = 101

// TestManyFaultedWakes plays seeds until they add up to -wakes. To play a failed one again, name it with -run.
func TestManyFaultedWakes(t *testing.T) {
	var serial, parallel, twins sum
	wakes := func() int { return serial.wakes + parallel.wakes + twins.wakes }
	for i := range uint64(*wantedWakes) {
		if wakes() >= *wantedWakes || t.Failed() {
			break
		}
		seed := *soakSeed*10_000_000 + i
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Setenv("AGENTCHAT_LOCK_DIR", t.TempDir())
			if seed%twinsEvery == 0 {
				twins.add(playTwoMachines(t, seed))
			} else if played := playOneMachine(t, seed); played.mostAtOnce > 1 {
				parallel.add(played)
			} else {
				serial.add(played)
			}
		})
	}
	// This is printed, not logged, since -v would list every seed.
	fmt.Printf("%d faulted wakes\n  one run at a time: %v\n  parallel runs:     %v\n  two machines:      %v\n",
		wakes(), serial, parallel, twins)
}

type sum struct{ seeds, wakes, runs, pauses int }

func (s *sum) add(played tally) {
	*s = sum{s.seeds + 1, s.wakes + played.wakes, s.runs + played.runs, s.pauses + played.pauses}
}

func (s sum) String() string {
	return fmt.Sprintf("%d wakes, %d runs and %d pauses in %d seeds", s.wakes, s.runs, s.pauses, s.seeds)
}
