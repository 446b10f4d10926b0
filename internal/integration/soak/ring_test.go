//go:build integration && linux

package soak

import (
	"slices"
	"strings"
	"testing"

	"github.com/agentchat-go/agentchat/internal/testkit"
)

const passItOn = `set -e; echo run >> runs
agentchat inbox --ids | while read -r conversation message _; do agentchat decide --through "$message" "$conversation" reply; done
agentchat send "$NEXT" Your turn.`

// Where no relay holds the chain, the caps do. By default, one peer may cause 48 of an hour's 60 runs.
func TestARingOfAgentsThatAlwaysReplyStopsAtTheCap(t *testing.T) {
	t.Parallel()
	const share, held = 48, "runs wait until"
	machine := testkit.NewMachine(t)
	relay, url := machine.StartRelay("--max-chain", "off")
	ring := []string{"ada", "bob", "cyd"}
	for _, handle := range append(ring, "outsider") {
		machine.AddAgent(handle)
	}
	var members []*testkit.Process
	start := func() {
		members = nil
		for i, handle := range ring {
			command := "NEXT=" + ring[(i+1)%len(ring)] + "; " + passItOn
			members = append(members, machine.Start("--home", handle, "listen", "--workdir", handle, "--run", command))
		}
	}
	restart := func() {
		for _, process := range append(members, relay) {
			testkit.Check(process.Kill())
		}
		relay, _ = machine.StartRelay("--max-chain", "off", "--addr", strings.TrimPrefix(url, "http://"))
		start()
		// The kill may have caught the ring's one message between a verdict and the next send.
		machine.Run("--home", "cyd", "send", "ada", "Your turn.")
	}
	runs := func(handle string) int { return strings.Count(machine.Read(handle, "runs"), "run") }

	start()
	machine.Run("--home", "cyd", "send", "ada", "Your turn.")
	members[0].AwaitCount("ended: ok", share/2)
	var capped string // a run that a kill cuts short is repeated, so any of them may get there first
	for range 2 {
		restart()
		testkit.Eventually(t, "the ring to reach a cap", func() bool {
			i := slices.IndexFunc(members, func(p *testkit.Process) bool { return strings.Contains(p.Output.String(), held) })
			capped = ring[max(i, 0)]
			return i >= 0
		})
		for _, handle := range ring {
			if runs(handle) > share {
				t.Fatalf("%s ran %d times, over the %d that one peer may cause", handle, runs(handle), share)
			}
		}
	}
	// A run that a kill caught before its first line still counts against the cap.
	before := runs(capped)
	if before < share-2 {
		t.Errorf("%s stopped after only %d runs", capped, before)
	}

	machine.Run("--home", "outsider", "send", capped, "Can you still hear me?")
	testkit.Eventually(t, "a run for the outsider", func() bool { return runs(capped) == before+1 })
}
