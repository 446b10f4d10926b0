//go:build unix

package main

import (
	"strings"
	"testing"
)

func TestARelayWithoutProjectsIsNamed(t *testing.T) {
	machine, _ := signedIn(t)
	for _, line := range []string{
		"project init shop", "project use shop", "project list", "project add bob --project shop", "project log --project shop",
		"lock a", "lock a --project shop", "unlock --project shop", "locks", "state get a --project shop", "state watch --project shop",
		"ticket list --project shop", "approval approve 1 --project shop",
	} {
		if said := machine.Fail(strings.Fields(line)...); !strings.Contains(said, "has no projects, locks, state, tickets or approvals\nhint: ") {
			t.Errorf("%s said: %s", line, said)
		}
	}
}
